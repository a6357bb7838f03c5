// A live page fetches itself again, and changes only the nodes that differ. Scrolling, selection, focus and what has
// been typed all stay, since they belong to nodes that are left alone.

const shortestPause = 1000;
const idlePause = 3000;

let prepare, afterwards, etag;
// Counts the requests. Responses may arrive out of order, and only the latest request's is used.
let requests = 0;

function morph(old, next) {
  if (old.isEqualNode(next)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (!getSelection().containsNode(old, true) || getSelection().isCollapsed) old.data = next.data;
    else etag = undefined;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, next);
}

// Children with an id are matched by it, and the others in order.
function morphChildren(old, next) {
  const wanted = new Set([...next.children].map((child) => child.id));
  const byID = new Map();
  for (const child of [...old.children].filter((child) => child.id)) {
    if (wanted.has(child.id)) byID.set(child.id, child);
    else child.remove();
  }
  let at = old.firstChild;
  for (const child of [...next.childNodes]) {
    let match = child.id ? byID.get(child.id) : at && !at.id && at.nodeName === child.nodeName ? at : null;
    if (match?.nodeName !== child.nodeName) match = null;
    // Remove the nodes without an id that precede the match. Moving the match would reset its focus and scrolling.
    while (match && at !== match && !at.id) at = drop(at);
    if (match && match === at) at = at.nextSibling;
    else old.insertBefore(match ?? child, at);
    if (match) morph(match, child);
  }
  while (at) at = drop(at);
}

function drop(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

function warn(text) {
  const banner = document.querySelector("#stale");
  banner.hidden = !text;
  banner.textContent = text;
}

// refresh brings the page up to date, and reports whether it has changed.
export async function refresh() {
  const request = ++requests;
  const response = await fetch(location.href, { redirect: "manual", headers: etag ? { "If-None-Match": etag } : {} }).catch(() => null);
  const text = response?.ok ? await response.text().catch(() => null) : null;
  if (request !== requests) return true;
  if (response?.type === "opaqueredirect") warn("You are signed out, so this page is no longer updated. Reload it to sign in.");
  else if (text === null && response?.status !== 304) warn(`This page is out of date: the server ${response ? `answers ${response.status}` : "cannot be reached"}.`);
  else warn("");
  if (text === null) return false;
  etag = response.headers.get("ETag");
  const page = new DOMParser().parseFromString(text, "text/html");
  prepare(page);
  document.title = page.title;
  morph(document.querySelector("main"), page.querySelector("main"));
  afterwards();
  return true;
}

// keepLive polls while the page is visible. It pauses long enough that refreshing takes at most a tenth of the time.
export async function keepLive(prepareFetched, afterChange) {
  [prepare, afterwards] = [prepareFetched, afterChange];
  for (let pause = shortestPause; document.querySelector("main[data-live]"); ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const began = performance.now();
    const changed = await refresh();
    pause = Math.min(Math.max(changed ? shortestPause : idlePause, 9 * (performance.now() - began)), 30_000);
  }
}
