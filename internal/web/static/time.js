// Times are shown in the viewer's zone, or in UTC if they have switched to that.

const inUTC = () => localStorage.getItem("zone") === "UTC";

export function switchZone() {
  localStorage.setItem("zone", inUTC() ? "" : "UTC");
}

export function zoneName() {
  return inUTC() ? "UTC" : new Intl.DateTimeFormat().resolvedOptions().timeZone;
}

// localize rewrites each element that has a datetime. An axis label shows only the weekday and the time.
export function localize(root) {
  const format = (options) => new Intl.DateTimeFormat(undefined, { timeZone: zoneName(), hourCycle: "h23", hour: "2-digit", minute: "2-digit", ...options });
  const day = { month: "short", day: "numeric", second: "2-digit" };
  const [thisYear, otherYear, onAxis] = [format(day), format({ ...day, year: "numeric" }), format({ weekday: "short" })];
  const year = new Date().getFullYear();
  for (const element of root.querySelectorAll("[datetime]")) {
    const written = element.getAttribute("datetime");
    const time = new Date(written);
    const formatter = element.closest(".axis") ? onAxis : time.getFullYear() === year ? thisYear : otherYear;
    element.textContent = formatter.format(time) + (element.dataset.after ?? "");
    element.setAttribute("title", written.replace("T", " ").replace("Z", " UTC"));
  }
}
