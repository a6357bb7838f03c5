import { watchForms } from "./forms.js";
import { watchKeys } from "./keys.js";
import { keepLive, refresh } from "./live.js";
import { showLogs } from "./log.js";
import { localize, switchZone, zoneName } from "./time.js";

// prepare adapts a page from the server to the viewer: it localizes the times and marks the current link.
function prepare(root) {
  localize(root);
  for (const link of root.querySelectorAll("nav:not(#tries, .pager) > a")) {
    if (link.pathname === location.pathname) link.ariaCurrent = "page";
  }
}

const zone = document.querySelector("#zone");
zone.textContent = zoneName();
zone.addEventListener("click", () => {
  switchZone();
  zone.textContent = zoneName();
  localize(document);
});

document.querySelector("#theme").addEventListener("click", () => {
  const chosen = document.documentElement.dataset.theme;
  const dark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (document.documentElement.dataset.theme = dark ? "light" : "dark"));
});

prepare(document);
showLogs();
watchForms(refresh);
watchKeys();
keepLive(prepare, showLogs);

// Scroll a large graph to its focused, failed or running task, and the grid to its newest run.
for (const frame of document.querySelectorAll(".picture")) {
  const box = (frame.querySelector(".focus") ?? frame.querySelector(".failed, .running"))?.getBoundingClientRect();
  const { left, top, width, height } = frame.getBoundingClientRect();
  if (box) frame.scrollTo(box.left - left - (width - box.width) / 2, box.top - top - (height - box.height) / 2);
}
document.querySelector(".grid")?.scrollTo(Number.MAX_SAFE_INTEGER, 0);
document.documentElement.dataset.ready = "";
