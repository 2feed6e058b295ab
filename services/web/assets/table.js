// A sortable table that can be filtered. Its order, filter and length are in the URL, under its name.

import { field, remember } from "./address.js";
import { allowWraps, fill, h, keepingFocus } from "./dom.js";
import { number } from "./format.js";

const FILTER_FROM = 13;
const MORE_ROWS = 200;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null | undefined} value What it sorts and filters by.
 * @property {(row: Row) => Content} [show] By default, the value.
 * @property {boolean} [isFigure] Aligned to the right, and sorted from the largest.
 * @property {boolean} [isAside] It holds only links, and nothing to sort by.
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string} name
 * @property {Column<Row>[]} columns One without any value is left out.
 * @property {Row[]} rows
 * @property {string} [order] A column's title, after `-` if it runs downward. By default, the order of `rows`.
 * @property {string} [empty] What to say in place of no rows.
 * @property {number} [shown] How many rows to show at first.
 * @property {(row: Row) => boolean} [isCurrent]
 * @property {(row: Row) => void} [choose] What a click on a row does, outside its links.
 */

/**
 * @template Row
 * @param {Options<Row>} options
 */
export function table({
  name,
  columns: all,
  rows,
  order: initial = "",
  empty = "None.",
  shown: least = 15,
  isCurrent,
  choose,
}) {
  if (rows.length === 0) return h("p", { class: "nothing" }, empty);
  const columns = all.filter((column) => rows.some((row) => !isBlank(column.value(row))));
  let order = field(`${name}.sort`) ?? initial;
  let shown = Math.max(least, Number(field(`${name}.rows`)) || 0);
  const filter = h("input", {
    type: "search",
    class: "filter",
    placeholder: `Filter ${number(rows.length)} rows`,
    "aria-label": `Filter ${name}`,
    "data-key": `${name}.filter`,
    value: field(`${name}.filter`),
    input() {
      remember({ [`${name}.filter`]: filter.value });
      draw();
    },
  });
  const body = h("div", { class: "rows" });

  /** @param {Column<Row>} column */
  function heading({ title, isFigure, isAside }) {
    if (isAside) return h("th", { scope: "col", class: "aside" }, title);
    const direction = { [title]: "ascending", [`-${title}`]: "descending" }[order];
    function click() {
      order = (direction ? direction === "ascending" : isFigure) ? `-${title}` : title;
      remember({ [`${name}.sort`]: order });
      keepingFocus(draw);
    }
    const button = h("button", { type: "button", "data-key": `${name}.${title}`, click }, title);
    return h("th", { scope: "col", class: isFigure && "figure", "aria-sort": direction }, button);
  }

  /** @param {Row} row */
  function line(row) {
    const cells = columns.map(({ title, value, show, isFigure, isAside }) => {
      const cell = h("td", { class: isFigure ? "figure" : isAside && "aside", "data-title": title });
      fill(cell, show ? show(row) : String(value(row) ?? ""));
      return isFigure ? cell : allowWraps(cell);
    });
    const click = (/** @type {{target: Element}} */ { target }) =>
      target.closest("a, button") || choose?.(row);
    return h(
      "tr",
      { class: choose && "choosable", "aria-current": isCurrent?.(row) && "true", click },
      cells,
    );
  }

  /** A table that is too wide first takes the whole page's width. Then each row becomes a block of labelled cells. */
  function fit() {
    const overflows = () => body.scrollWidth > body.clientWidth;
    body.classList.remove("stacked");
    if (overflows()) body.closest(".columns")?.classList.add("single");
    body.classList.toggle("stacked", overflows());
  }

  function draw() {
    const terms = filter.value.toLowerCase().split(/\s+/);
    const text = (/** @type {Row} */ row) =>
      columns.map((it) => (it.isFigure ? "" : it.value(row))).join(" ");
    const matching = rows.filter((row) => terms.every((term) => text(row).toLowerCase().includes(term)));
    const listed = sorted(matching, columns, order);
    if (isCurrent) shown = Math.max(shown, listed.findIndex(isCurrent) + 1);
    const rest = listed.length - shown;
    function click() {
      shown += MORE_ROWS;
      remember({ [`${name}.rows`]: String(shown) });
      keepingFocus(draw);
    }
    const more = rest > MORE_ROWS ? `Show ${MORE_ROWS} more of ${number(rest)}` : `Show ${rest} more`;
    fill(
      body,
      h(
        "table",
        { "aria-label": name },
        h("thead", {}, h("tr", {}, columns.map(heading))),
        h("tbody", {}, listed.slice(0, shown).map(line)),
      ),
      listed.length === 0 && h("p", { class: "nothing" }, "No row matches."),
      rest > 0 && h("button", { type: "button", class: "more", "data-key": `${name}.more`, click }, more),
    );
    fit();
  }

  draw();
  const element = h("div", { class: "table" }, (rows.length >= FILTER_FROM || filter.value) && filter, body);
  element.addEventListener("redraw", () => keepingFocus(draw));
  element.addEventListener("fit", fit);
  // Fitting resizes the table, which an observer may not do in its own turn.
  let width = 0;
  new ResizeObserver(() => {
    if (width !== element.clientWidth) requestAnimationFrame(fit);
    width = element.clientWidth;
  }).observe(element);
  return element;
}

/**
 * Fits the tables of a view that was just put in the page, before it is painted.
 * @param {Element} parent
 */
export function fitTables(parent) {
  for (const element of parent.querySelectorAll(".table")) element.dispatchEvent(new Event("fit"));
}

/**
 * Draws the tables under an element again, for when another row has become the current one.
 * @param {Element} parent
 */
export function redrawTables(parent) {
  for (const element of parent.querySelectorAll(".table")) element.dispatchEvent(new Event("redraw"));
}

/** @param {unknown} value */
function isBlank(value) {
  return (value ?? "") === "";
}

/**
 * Blanks come last in either direction.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {string} order
 */
function sorted(rows, columns, order) {
  const column = columns.find((it) => it.title === order.replace(/^-/, ""));
  if (!column) return rows;
  const sign = order.startsWith("-") ? -1 : 1;
  return rows.toSorted((one, other) => {
    const [a, b] = [column.value(one), column.value(other)];
    if (isBlank(a) || isBlank(b)) return Number(isBlank(a)) - Number(isBlank(b));
    return (
      sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b)))
    );
  });
}
