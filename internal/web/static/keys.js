// The slash goes to the search field, and the arrow keys move about the grid, whose cells are too many to tab through.

const moves = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

function moveInGrid(grid, from, [down, right]) {
  const rows = [...grid.querySelectorAll("[role=row]")];
  if (from === grid) return rows[0].lastElementChild.focus();
  let [row, column] = [rows.indexOf(from.parentElement), [...from.parentElement.children].indexOf(from)];
  for (let cell = from; cell; ) {
    cell = rows[(row += down)]?.children[(column += right)];
    if (cell?.href) return cell.focus();
  }
}

export function watchKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
    const grid = event.target.closest("[role=grid]");
    const search = document.querySelector("input[type=search]");
    if (event.key === "/" && search) search.focus();
    else if (grid && moves[event.key]) moveInGrid(grid, event.target, moves[event.key]);
    else return;
    event.preventDefault();
  });
}
