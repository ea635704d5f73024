// A table that sorts and searches all its rows, but draws only the first few.
"use strict";

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

// A column has a title, value(row) to sort by, and format(value, row) or cell(row) to show it.
// Optional: text (searched, and sorted from A), wide, background(row), searched(row).
const figureColumn = (title, value, format = time) => ({ title, value, format });
const textColumn = (title, value, more = {}) => ({ title, value, format: String, text: true, ...more });

function shareColumn(title, value) {
  const background = (row) =>
    `linear-gradient(to right, rgb(var(--cold) / .25) ${100 * (value(row) ?? 0)}%, transparent 0)`;
  return { title, value, format: percent, background };
}

function compareRows(column, descending) {
  const collator = new Intl.Collator("en", { numeric: true });
  return (left, right) => {
    const [a, b] = [column.value(left), column.value(right)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (column.text ? collator.compare(a, b) : a - b) * (descending ? -1 : 1);
  };
}

function tableRow(columns, row) {
  return element("tr", {}, columns.map((column) => element(
    "td",
    {
      className: column.wide ? "text wide" : column.text ? "text" : "",
      style: { background: column.background?.(row) ?? "" },
    },
    column.cell ? column.cell(row) : column.format(column.value(row), row))));
}

function table(noun, allRows, allColumns, sortedBy, descending = true) {
  const columns = allColumns.filter((column) => allRows.some((row) => column.value(row) != null));
  const searchable = new Map(allRows.map((row) => [row, columns
    .filter((column) => column.text)
    .map((column) => visible((column.searched ?? column.value)(row) ?? "").toLowerCase())
    .join("\n")]));
  let sorted = columns.find((column) => column.title === sortedBy)
    ?? columns.find((column) => !column.text);
  let query = "";
  let limit = FIRST_ROWS;

  const body = element("tbody");
  const status = element("span", { className: "faint status" });
  const more = element("button", { className: "plain more", onclick: showMore }, "Show more");
  const headings = columns.map((column) => element(
    "th",
    { className: column.text ? "text" : "", scope: "col" },
    element("button", { title: visible(column.title), onclick: () => sortBy(column) }, column.title)));

  function showMore() {
    limit += Math.max(limit, MORE_ROWS);
    draw();
  }

  function sortBy(column) {
    descending = column === sorted ? !descending : !column.text;
    sorted = column;
    draw();
  }

  function search(text) {
    query = text;
    limit = FIRST_ROWS;
    draw();
  }

  function draw() {
    const rows = allRows.filter((row) => searchable.get(row).includes(query));
    const shown = rows.sort(compareRows(sorted, descending)).slice(0, limit);
    body.replaceChildren(...shown.map((row) => tableRow(columns, row)));
    headings.forEach((heading, index) => {
      heading.ariaSort = columns[index] !== sorted ? null : descending ? "descending" : "ascending";
    });
    more.hidden = shown.length === rows.length;
    status.hidden = more.hidden && !query;
    status.textContent =
      `${count(shown.length)} of ${plural(rows.length, query ? `matching ${noun}` : noun)}`;
  }

  draw();
  return [
    allRows.length > 1 && element("div", { className: "controls" }, searchBox(`Search ${noun}s`, search)),
    element("div", { className: "scroll" },
      element("table", {}, element("thead", {}, element("tr", {}, headings)), body)),
    element("div", { className: "controls" }, more, status),
  ];
}
