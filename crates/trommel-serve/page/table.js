// The sortable table of results.

import { byId, element, onPress } from "./dom.js";
import { aligned } from "./numbers.js";

/** More rows are made when the last comes near. */
const ROWS_AT_ONCE = 200;
/** The height of the window for each row that fits the table, at least. */
const PIXELS_A_ROW = 40;
/** A longer cell is wrapped. */
const LONG_CELL = 48;
const BY_RANK = { name: "#", isDescending: false };
const collator = new Intl.Collator(undefined, { numeric: true });

const [sheet, table] = [byId("sheet"), byId("sheet").querySelector("table")];
const body = table.tBodies[0];

export class Table {
  #columns = [];
  /** The rows in the order shown, and the text of each column in that order. */
  rows = [];
  #texts = [];
  #sort = BY_RANK;
  #chosen;

  constructor(choose) {
    onPress(body, (target) => choose(this.rows[target.closest("tr")?.sectionRowIndex]));
    body.onkeydown = (event) => {
      const move = {
        ArrowDown: 1,
        ArrowUp: -1,
        PageDown: 10,
        PageUp: -10,
        Home: -Infinity,
        End: Infinity,
        Enter: 0,
        " ": 0,
      }[event.key];
      if (move === undefined || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      choose(this.rows[Math.max(0, Math.min(event.target.sectionRowIndex + move, this.rows.length - 1))]);
    };
    sheet.onscroll = () => {
      if (sheet.scrollTop + 2 * sheet.clientHeight > sheet.scrollHeight) this.#extend(body.rows.length + ROWS_AT_ONCE);
    };
  }

  showColumns(columns) {
    this.#columns = columns;
    if (!columns.some(({ name }) => name === this.#sort.name)) this.#sort = BY_RANK;
    const heading = ({ name, isNumber }) => {
      const onclick = () => {
        this.#sort = { name, isDescending: name === this.#sort.name && !this.#sort.isDescending };
        body.replaceChildren();
        sheet.scrollTop = 0;
        this.showRows(this.rows);
      };
      return element(
        "th",
        { scope: "col", className: isNumber ? "numeric" : "" },
        element("button", { onclick }, name),
      );
    };
    table.tHead.replaceChildren(element("tr", {}, ...columns.map(heading)));
  }

  showRows(rows) {
    const by = this.#columns.findIndex(({ name }) => name === this.#sort.name);
    const sign = this.#sort.isDescending ? -1 : 1;
    // Integers that round to one double differ in their text, and what is no number comes last.
    const order = (a, b) =>
      Number.isNaN(a.values[by]) - Number.isNaN(b.values[by]) ||
      sign *
        (a.values[by] - b.values[by] || (a.values[by] < 0 ? -1 : 1) * collator.compare(a.cells[by], b.cells[by])) ||
      a.values[0] - b.values[0];
    const [length, hadFocus] = [body.rows.length, body.contains(document.activeElement)];
    this.rows = rows.toSorted(order);
    this.#texts = this.#columns.map(({ isNumber }, at) =>
      (isNumber ? aligned : Array.from)(this.rows.map((row) => row.cells[at])),
    );
    table.tHead
      .querySelectorAll("th")
      .forEach((th, at) => (th.ariaSort = at === by ? (sign < 0 ? "descending" : "ascending") : null));
    body.replaceChildren();
    // What can be seen is drawn first, since laying out the rest takes as long as a quick search.
    this.#extend(Math.max(length, innerHeight / PIXELS_A_ROW));
    requestAnimationFrame(() => setTimeout(() => this.#extend(ROWS_AT_ONCE), 50));
    const current = this.#mark();
    if (hadFocus) current?.focus({ preventScroll: true });
  }

  showCaption(text) {
    if (text) table.createCaption().textContent = text;
    else table.deleteCaption();
  }

  #extend(length) {
    for (let place = body.rows.length; place < Math.min(length, this.rows.length); place++) {
      const line = body.appendChild(element("tr", { tabIndex: -1 }));
      this.#columns.forEach(({ isNumber }, at) => {
        const [cell, text, whole] = [line.insertCell(), this.#texts[at][place], this.rows[place].cells[at]];
        cell.textContent = text;
        if (isNumber || text.length > LONG_CELL) cell.className = isNumber ? "numeric" : "long";
        if (cell.textContent !== whole) cell.title = whole;
      });
    }
  }

  /** Marks the chosen row. Gives the one that Tab reaches: that, or else the first. */
  #mark() {
    const chosen = body.rows[this.rows.findIndex((row) => row.key === this.#chosen)];
    body.querySelectorAll("[tabindex='0']").forEach((row) => Object.assign(row, { tabIndex: -1, ariaCurrent: null }));
    const reached = chosen ?? body.rows[0];
    return reached && Object.assign(reached, { tabIndex: 0, ariaCurrent: chosen ? "true" : null });
  }

  choose(key, takesFocus) {
    this.#chosen = key;
    this.#extend(this.rows.findIndex((row) => row.key === key) + 1);
    const row = this.#mark();
    if (takesFocus) row.focus();
  }

  clear(forgetsSort) {
    this.#chosen = undefined;
    if (!forgetsSort) return;
    this.#sort = BY_RANK;
    this.showColumns([]);
  }
}
