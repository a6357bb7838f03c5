// The log viewer opens at the log's end and follows it. The page keeps about maxLines lines: earlier ones are
// fetched on request, and the server does the searching.

import { render } from "./ansi.js";

const linesPerPage = 1000;
const maxLines = 20_000;
// If more than this many bytes arrive at once, the viewer skips to the log's end.
const maxBytesAtOnce = 1 << 20;
const maxMatches = 1000;
const pause = 500;

const bytesOf = (page) => Uint8Array.from(atob(page.content), (character) => character.charCodeAt(0));

class Log {
  constructor(section) {
    this.section = section;
    for (const name of ["screen", "lines", "earlier", "latest", "matches"]) this[name] = section.querySelector(`.${name}`);
    this.status = section.querySelector("[role=status]");
    this.field = section.querySelector("input");
    // Following stops when the reader scrolls up, and resumes when they return to the end.
    this.following = true;
    this.screen.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight, hidden } = this.screen;
      if (scrollHeight - scrollTop - clientHeight < 30) this.following = true;
      else if (!hidden && scrollTop < this.top) this.following = false;
      this.top = scrollTop;
      this.latest.hidden = this.following;
    });
    this.latest.addEventListener("click", () => this.toEnd());
    this.earlier.addEventListener("click", () => this.showEarlier());
    this.field.addEventListener("input", () => this.field.value || this.search());
    this.field.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.search();
    });
    if (this.field.value) this.search();
    this.follow();
  }

  async page(query) {
    const response = await fetch(`${this.section.dataset.pages}&${query}`).catch(() => null);
    return response?.ok ? response.json().catch(() => null) : null;
  }

  async follow() {
    for (let page, next; this.section.isConnected && !page?.ended; ) {
      const behind = next === undefined;
      page = await this.page(behind ? `tail=${linesPerPage}` : `from=${next}`);
      if (page && !behind && (page.more || page.next - page.start > maxBytesAtOnce) && this.atEnd()) {
        page = next = undefined;
        continue;
      }
      if (page && behind) this.restart();
      if (page && (this.atEnd() || this.count < maxLines)) {
        this.append(page);
        next = page.next;
      } else {
        // The request failed, or the page is full until the reader returns to the end. Ask again after the pause.
        page = null;
      }
      if (!page?.ended) await new Promise((resolve) => setTimeout(resolve, document.hidden ? 10 * pause : pause));
    }
  }

  atEnd() {
    const selection = getSelection();
    return this.following && (selection.isCollapsed || !this.lines.contains(selection.anchorNode));
  }

  toEnd() {
    this.screen.scrollTop = this.screen.scrollHeight;
    this.top = this.screen.scrollTop;
  }

  restart() {
    this.decoder = new TextDecoder();
    this.style = {};
    this.count = 0;
    // The unfinished last line is kept apart, and is redrawn as it grows.
    this.rest = "";
    this.open = document.createElement("span");
    this.lines.replaceChildren(this.open);
  }

  block(text, start, style) {
    const block = document.createElement("span");
    block.append(render(text, style));
    Object.assign(block.dataset, { start, count: text.split("\n").length - 1 });
    this.count += Number(block.dataset.count);
    return block;
  }

  append(page) {
    const following = this.atEnd();
    const text = this.rest + this.decoder.decode(bytesOf(page), { stream: !page.ended });
    const whole = text.length - text.lastIndexOf("\n") > maxBytesAtOnce ? text.length : text.lastIndexOf("\n") + 1;
    if (whole || this.open === this.lines.firstChild) this.open.before(this.block(text.slice(0, whole), page.start, this.style));
    if (text !== this.rest) this.open.replaceChildren(render(text.slice(whole), { ...this.style }));
    this.rest = text.slice(whole);
    while (following && this.count > maxLines && this.lines.childElementCount > 2) {
      this.count -= Number(this.lines.firstChild.dataset.count);
      this.lines.firstChild.remove();
    }
    this.earlier.hidden = this.lines.firstChild.dataset.start === "0";
    this.lines.dataset.state = page.next > 0 ? "shown" : page.ended ? "silent" : "waiting";
    if (following) this.toEnd();
  }

  async showEarlier() {
    const first = this.lines.firstChild;
    const page = await this.page(`tail=${linesPerPage}&before=${first.dataset.start}`);
    if (!page || first !== this.lines.firstChild) return;
    const fromEnd = this.screen.scrollHeight - this.screen.scrollTop;
    first.before(this.block(new TextDecoder().decode(bytesOf(page)), page.start, {}));
    this.earlier.hidden = page.start === 0;
    this.screen.scrollTop = this.screen.scrollHeight - fromEnd;
  }

  async search() {
    const wanted = this.field.value;
    const address = new URL(location);
    if (wanted) address.searchParams.set("find", wanted);
    else address.searchParams.delete("find");
    history.replaceState(null, "", address);
    this.screen.hidden = Boolean(wanted);
    this.matches.hidden = !wanted;
    this.matches.replaceChildren();
    this.status.textContent = wanted && "Searching…";
    if (!wanted) return this.following && this.toEnd();
    const response = await fetch(`${this.section.dataset.text}&search=${encodeURIComponent(wanted)}`).catch(() => null);
    const text = response?.ok ? await response.text().catch(() => null) : null;
    if (wanted !== this.field.value) return;
    const lines = (text ?? "").split("\n").slice(0, -1);
    const pattern = new RegExp(`(${wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
    const element = (name, textContent) => Object.assign(document.createElement(name), { textContent });
    for (const line of lines) {
      const colon = line.indexOf(":");
      const pieces = line.slice(colon + 1).split(pattern);
      this.matches.append(element("small", line.slice(0, colon)), ...pieces.map((piece, i) => (i % 2 ? element("mark", piece) : piece)), "\n");
    }
    const count = lines.length === 1 ? "1 line matches" : `${lines.length === maxMatches ? "The first " : ""}${lines.length} lines match`;
    this.status.textContent = text === null ? "The search failed: try again" : count;
  }
}

const shown = new WeakSet();

// showLogs starts a viewer for each log section that has none yet.
export function showLogs() {
  for (const section of document.querySelectorAll(".log")) {
    if (!shown.has(section)) {
      shown.add(section);
      new Log(section);
    }
  }
}
