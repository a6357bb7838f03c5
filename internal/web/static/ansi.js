// Turns a task's output into DOM nodes, with its ANSI colours as CSS classes. The output is never parsed as HTML.

const maxLineLength = 10_000;
// Matches colours and other control sequences, including those that set a window title or a link.
const escapes = /\x1b\[([0-9;:?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[()][0-9A-Z]/g;

// Consumes the codes of a 256-colour or RGB colour, and returns the nearest of the eight basic colours.
function nearestBasicColour(codes) {
  if (codes.shift() === 2) return codes.splice(0, 3).reduce((colour, level, i) => colour | ((level > 127) << i), 0);
  const index = codes.shift();
  if (index < 16) return index % 8;
  return index > 231 ? 7 : [36, 6, 1].reduce((colour, unit, i) => colour | ((Math.floor((index - 16) / unit) % 6 > 2) << i), 0);
}

function restyle(style, parameters) {
  for (const codes = parameters.split(/[;:]/).map(Number); codes.length; ) {
    const code = codes.shift();
    if (code === 0) style.colour = style.weight = "";
    else if (code === 1 || code === 2 || code === 22) style.weight = { 1: "bold", 2: "faint", 22: "" }[code];
    else if (code === 39) style.colour = "";
    else if (code === 38) style.colour = `c${nearestBasicColour(codes)}`;
    else if (code === 48) nearestBasicColour(codes);
    else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) style.colour = `c${code % 10}`;
  }
}

// A progress bar redraws its line after each carriage return, so only the text after the last one is kept.
function visiblePart(line) {
  line = line.replace(/\r+$/, "");
  line = line.slice(line.lastIndexOf("\r") + 1);
  return line.length > maxLineLength ? `${line.slice(0, maxLineLength)}… (download the log for the rest of this line)` : line;
}

// style carries the colour from one piece of output to the next.
export function render(text, style) {
  const nodes = document.createDocumentFragment();
  const append = (piece) => {
    if (!piece) return;
    const className = `${style.colour ?? ""} ${style.weight ?? ""}`.trim();
    nodes.append(className ? Object.assign(document.createElement("span"), { className, textContent: piece }) : piece);
  };
  text = text.split("\n").map(visiblePart).join("\n");
  let at = 0;
  for (const found of text.matchAll(escapes)) {
    append(text.slice(at, found.index));
    if (found[2] === "m") restyle(style, found[1]);
    at = found.index + found[0].length;
  }
  append(text.slice(at));
  return nodes;
}
