// The rows of the selected units, in a report that includes them.

const MAX_LISTED_ROWS = 100;

function getRowHeadings() {
  const { names } = data.rows;
  const makeUnique = (name) => (names.includes(name) ? makeUnique(`som_${name}`) : name);
  return [...["row_number", "unit", "cluster"].map(makeUnique), ...names];
}

function getRowCells(index) {
  const unit = data.rows.units[index];
  const added = [data.rows.numbers[index], unit, data.clusters[unit] ?? -1];
  return [...added.map(String), ...data.rows.columns.map((cells) => cells[index])];
}

// Cells that a spreadsheet would run as formulas already start with an apostrophe.
function downloadRows(indices) {
  const quote = (cell) => (/[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = [getRowHeadings(), ...indices.map(getRowCells)].map((cells) => `${cells.map(quote)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  createElement("a", { href, download: "selection.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function showRows(selected) {
  const selectedUnits = new Set(selected);
  const indices = [...data.rows.units.keys()].filter((index) => !selected.length || selectedUnits.has(data.rows.units[index]));
  const createRow = (tag, cells) => createElement("tr", {}, ...cells.map((cell) => createElement(tag, {}, cell)));
  getElement("rows-name").replaceChildren(
    `${formatCount(indices.length, selected.length ? "selected row" : "row")} `,
    createElement("small", {}, indices.length > MAX_LISTED_ROWS ? `the first ${MAX_LISTED_ROWS} are listed` : ""),
  );
  getElement("row-table").replaceChildren(
    createElement("thead", {}, createRow("th", getRowHeadings())),
    createElement("tbody", {}, ...indices.slice(0, MAX_LISTED_ROWS).map((index) => createRow("td", getRowCells(index)))),
  );
  getElement("download-rows").onclick = () => downloadRows(indices);
}
