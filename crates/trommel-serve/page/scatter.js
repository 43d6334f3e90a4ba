// The scatter plot of two columns.

import { byId, offer, onPress, shape } from "./dom.js";

const MARGIN = { top: 14, right: 24, bottom: 24 };
const LETTER_WIDTH = 7;

const [area, menus] = [byId("plot-area"), ["x-axis", "y-axis"].map(byId)];
const svg = area.firstElementChild;

/** Round values that span these, about so many, with their labels and each value's share of the way. */
function axis(values, wanted) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (high - low <= Math.abs(high) * 1e-12)
    [low, high] = [low - (Math.abs(low) / 10 || 1), high + (Math.abs(high) / 10 || 1)];
  const rough = Math.max(high / wanted - low / wanted, values.every(Number.isInteger) ? 1 : 0);
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rough)))
    .find((step) => step >= rough);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const ticks = Array.from({ length: last - first + 1 }, (_, place) =>
    Number(((first + place) * step).toPrecision(14)),
  );
  const label = (tick) =>
    tick && (Math.abs(tick) >= 1e7 || Math.abs(tick) < 1e-4) ? tick.toExponential().replace("+", "") : String(tick);
  return { ticks: ticks.map((tick) => [tick, label(tick)]), share: (value) => (value / step - first) / (last - first) };
}

export class Scatter {
  #columns = [];
  #rows = [];
  #chosen;
  #isFront;
  #size = {};

  constructor(choose) {
    onPress(svg, (target) => choose(this.#rows[target.dataset.place]));
    menus.forEach((menu) => (menu.onchange = () => this.#draw()));
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = contentRect;
      this.#draw();
    }).observe(area);
  }

  /** But for a front, shown values are plotted first, then the score, then picks, and last the rank. */
  showColumns(columns, isFront) {
    this.#columns = columns;
    const numeric = columns.filter((column) => column.isNumber);
    const roles = isFront ? ["score"] : ["show", "score", "step", "pick", "rank"];
    const [x, y = x] = roles.flatMap((role) => numeric.filter((it) => it.role === role));
    const names = numeric.map(({ name }) => name);
    if (isFront !== this.#isFront || names.join() !== [...menus[0]].map(({ value }) => value).join())
      menus.forEach((menu) => menu.replaceChildren());
    this.#isFront = isFront;
    (x.role === "show" ? [x, y] : [y, x]).forEach((column, at) => offer(menus[at], names, numeric.indexOf(column)));
  }

  show(rows, chosen) {
    [this.#rows, this.#chosen] = [rows, chosen];
    this.#draw();
  }

  #draw() {
    const [across, up] = menus.map((menu) =>
      this.#columns.findIndex(({ name, isNumber }) => isNumber && name === menu.value),
    );
    const points = this.#rows
      .map((row, place) => ({ row, place, x: row.values[across], y: row.values[up] }))
      .filter(({ x, y }) => Number.isFinite(x) && Number.isFinite(y));
    const { width, height } = this.#size;
    if (!points.length || !width) return svg.replaceChildren();
    const ys = axis(
      points.map(({ y }) => y),
      Math.max(height / 45, 2),
    );
    const xs = axis(
      points.map(({ x }) => x),
      Math.max(width / 90, 2),
    );
    const left = 16 + LETTER_WIDTH * Math.max(...ys.ticks.map(([, label]) => label.length));
    const [right, top, bottom] = [width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
    const [toX, toY] = [(x) => left + xs.share(x) * (right - left), (y) => bottom - ys.share(y) * (bottom - top)];
    const dot = ({ row, place, x, y }) => {
      const look = row.key === this.#chosen ? { r: 6, class: "chosen" } : { r: points.length > 1000 ? 2 : 4 };
      const title = shape("title", {}, `#${row.cells[0]}: ${row.cells[across]}, ${row.cells[up]}`);
      return shape("circle", { cx: toX(x), cy: toY(y), "data-place": place, ...look }, title);
    };
    svg.replaceChildren(
      ...xs.ticks.flatMap(([x, label]) => [
        shape("line", { x1: toX(x), x2: toX(x), y1: top, y2: bottom }),
        shape("text", { x: toX(x), y: bottom + 16, "text-anchor": "middle" }, label),
      ]),
      ...ys.ticks.flatMap(([y, label]) => [
        shape("line", { x1: left, x2: right, y1: toY(y), y2: toY(y) }),
        shape("text", { x: left - 8, y: toY(y) + 4, "text-anchor": "end" }, label),
      ]),
      ...points.sort((a, b) => (a.row.key === this.#chosen) - (b.row.key === this.#chosen)).map(dot),
    );
  }
}
