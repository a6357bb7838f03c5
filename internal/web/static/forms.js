// Forms call the REST API as their attributes say:
//
//   data-api       the route, as in "PUT /api/v1/pools/{name}". A field goes into the path if the path names it, into
//                  the query if it has data-in="query", and otherwise into the JSON body, which starts as data-body.
//   data-then      the page to go to after success. Without it, the form shows data-done and the reply's key data-show.
//   data-auto      calls no route, but copies the fields into the page's query as they change.
//   data-outdates  the id of an element to remove when a field changes.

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

// Shows lines in the form's <output>, or in a toast if it has none.
function showMessage(form, lines, failed) {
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

const fileProblems = (problems, prefix) => (problems ?? []).filter((p) => p.file).map((p) => `${p.file}${p.line ? ":" + p.line : ""}: ${prefix}${p.message}`);

// Sends the form, and returns false if the browser is leaving the page, so that the form is not sent twice.
async function send(form, submitter, refresh) {
  let response, answer;
  try {
    response = await fetch(...requestOf(form, submitter));
    answer = await response.json();
  } catch {
    showMessage(form, ["The server did not answer, so it is not known whether this was done."], true);
    return true;
  }
  if (!response.ok) {
    showMessage(form, [answer.detail, ...fileProblems(answer.errors, "")], true);
    return true;
  }
  if (form.dataset.then) {
    location.assign(form.dataset.then.replace(/\{(\w+)\}/, (_, name) => encodeURIComponent(answer[name])));
    return false;
  }
  showMessage(form, [submitter?.dataset.done ?? form.dataset.done, answer[form.dataset.show], ...fileProblems(answer.warnings, "warning: ")], false);
  if (!submitter?.name) form.reset();
  const holder = form.parentElement;
  await refresh();
  // The focused button may have been replaced, as Pause is by Unpause, so focus its replacement.
  if (document.activeElement === document.body && holder.matches("td, .row")) holder.querySelector("a, button")?.focus();
  return true;
}

// data-query is the query that a form was rendered for. If the URL's differs, the form's preview is out of date.
function outdated(form) {
  const sorted = (query) => [...new URLSearchParams(query)].sort().join();
  return "query" in form.dataset && sorted(form.dataset.query) !== sorted(location.search);
}

export function watchForms(refresh) {
  let sending = new WeakSet();
  // The back button may restore the page with its script state, so let its forms be sent again.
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
    if (outdated(form)) return showMessage(form, ["The list does not show these options yet, so nothing was done. Look at it, and try again."], true);
    if (sending.has(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
    sending.add(form);
    if (await send(form, submitter, refresh)) sending.delete(form);
  });
}
