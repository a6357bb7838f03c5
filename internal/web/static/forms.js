// A form with data-api, as in "POST /api/v1/pools/{name}", calls that route. Its fields go into the path where that
// names them, into the query with data-in="query", and else into the JSON of data-body. It then goes to data-then, or
// says data-done and shows the answer's data-show. A form with data-auto applies its fields as they change.
// One with data-outdates removes that element then.

const paramPrefix = "param.";

function requestOf(form, submitter) {
  let [method, url] = (submitter?.dataset.api ?? form.dataset.api).split(" ");
  const query = new URLSearchParams();
  const body = JSON.parse(form.dataset.body ?? "{}");
  let file;
  for (const field of form.querySelectorAll("[name]")) {
    const { name, value, type } = field;
    if ((type === "submit" && field !== submitter) || (type === "checkbox" && !field.checked)) continue;
    if (type === "file") file = field.files[0];
    else if (name.startsWith(paramPrefix)) body.params = { ...body.params, [name.slice(paramPrefix.length)]: value };
    else if (url.includes(`{${name}}`)) url = url.replace(`{${name}}`, () => encodeURIComponent(value.trim()));
    else if (value === "") continue;
    else if (field.dataset.in === "query") query.set(name, value.trim());
    else if (field.dataset.type === "list") body[name] = [...(body[name] ?? []), ...value.split(/[\s,]+/).filter(Boolean)];
    else body[name] = type === "number" ? Number(value) : value;
  }
  if (query.size) url += (url.includes("?") ? "&" : "?") + query;
  return [url, { method, body: file ?? JSON.stringify(body) }];
}

let toastTimer;

// tell puts lines into the form's output, or else into a toast.
function tell(form, lines, failed) {
  const own = document.getElementById(form.dataset.output) ?? form.querySelector("output");
  const output = own ?? document.querySelector("#toast");
  output.className = failed ? "error" : "done";
  output.textContent = lines.filter(Boolean).join("\n");
  output.hidden = !output.textContent;
  if (!own) {
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => (output.hidden = true), failed ? 15_000 : 4000);
  }
}

const places = (problems, prefix) => (problems ?? []).filter((p) => p.file).map((p) => `${p.file}${p.line ? ":" + p.line : ""}: ${prefix}${p.message}`);

// send reports whether the form may be sent again.
async function send(form, submitter, refresh) {
  let response, answer;
  try {
    response = await fetch(...requestOf(form, submitter));
    answer = await response.json();
  } catch {
    tell(form, ["The server did not answer, so it is not known whether this was done."], true);
    return true;
  }
  if (!response.ok) {
    tell(form, [answer.detail, ...places(answer.errors, "")], true);
    return true;
  }
  if (form.dataset.then) {
    location.assign(form.dataset.then.replace(/\{(\w+)\}/, (_, name) => encodeURIComponent(answer[name])));
    return false;
  }
  tell(form, [submitter?.dataset.done ?? form.dataset.done, answer[form.dataset.show], ...places(answer.warnings, "warning: ")], false);
  if (!submitter?.name) form.reset();
  const holder = form.parentElement;
  await refresh();
  // The control that had the focus may have made way for its opposite.
  if (document.activeElement === document.body && holder.matches("td, .row")) holder.querySelector("a, button")?.focus();
  return true;
}

// A form with data-query was made for those options, which the viewer may have changed since.
function outdated(form) {
  const sorted = (query) => [...new URLSearchParams(query)].sort().join();
  return "query" in form.dataset && sorted(form.dataset.query) !== sorted(location.search);
}

export function watchForms(refresh) {
  let sending = new WeakSet();
  // The back button may bring a page back as it was left.
  addEventListener("pageshow", () => (sending = new WeakSet()));

  const apply = (form) => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
    history.replaceState(null, "", location.pathname + (query.size ? `?${query}` : ""));
    refresh();
  };
  let typing;
  document.addEventListener("input", ({ target }) => {
    document.getElementById(target.form?.dataset.outdates)?.remove();
    if (!target.form?.hasAttribute("data-auto")) return;
    clearTimeout(typing);
    if (target.tagName === "SELECT") apply(target.form);
    else typing = setTimeout(apply, 200, target.form);
  });

  document.addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    if (!form.matches("[data-api], [data-auto]")) return;
    event.preventDefault();
    if (!form.dataset.api) return apply(form);
    if (outdated(form)) return tell(form, ["The list does not show these options yet, so nothing was done. Look at it, and try again."], true);
    if (sending.has(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
    sending.add(form);
    if (await send(form, submitter, refresh)) sending.delete(form);
  });
}
