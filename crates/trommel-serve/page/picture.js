// The canvas of an iteration, and the ways to point at it.

import { byId } from "./dom.js";
import { STOPS } from "./stops.js";

const SHADES = 1 << 14;
const SAMPLES = 8192;
/** Where among the colours the median value lies. */
const MEDIAN_SHADE = 0.25;

/** A large picture is painted less often, so that the page keeps up with the run. */
const REST_TO_PAINT = 5;

const canvas = byId("picture");

/** Colours spread over the values that the picture has so far. */
function palette(values) {
  // A stride near the golden section follows no row or column.
  const stride = Math.floor(values.length * 0.618034) | 1;
  const sampled =
    values.length > SAMPLES
      ? Float32Array.from({ length: SAMPLES }, (_, at) => values[(at * stride) % values.length])
      : values;
  const sample = sampled.filter(Number.isFinite).sort();
  const [low = 0, median = 0, high = 0] = [0, 0.5, 0.998].map((part) => sample[Math.floor(part * sample.length)]);
  const bend = median > low && median < high ? Math.log(MEDIAN_SHADE) / Math.log((median - low) / (high - low)) : 0.5;
  const bytes = new Uint8ClampedArray(4 * SHADES).fill(255);
  for (let shade = 0; shade < SHADES; shade++) {
    const along = (shade / SHADES) ** Math.min(Math.max(bend, 0.2), 1) * (STOPS.length - 1);
    const [from, to] = [STOPS[Math.floor(along)], STOPS[Math.ceil(along)]];
    for (const channel of [0, 1, 2])
      bytes[4 * shade + channel] = from[channel] + (to[channel] - from[channel]) * (along % 1);
  }
  return { low, scale: SHADES / (high - low || 1), colors: new Uint32Array(bytes.buffer) };
}

export class Picture {
  /** By candidate number. It is a NaN for one that has not finished. */
  #values = new Float32Array(0);
  #image;
  #isDue = false;
  #restsUntil = 0;
  /** The place of the crosshair, as shares of the width and the height. */
  #aim = [0.5, 0.5];

  /** `zoom` takes a column and a row, and whether to go outward. */
  constructor(zoom) {
    const under = (event) => [event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight];
    canvas.onpointermove = (event) => this.#describe(under(event));
    canvas.onclick = (event) => zoom(this.#pixel(this.#aimAt(under(event))), event.shiftKey);
    canvas.onkeydown = (event) => {
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      const isOutward = { "+": false, "=": false, Enter: false, "-": true }[event.key];
      if (event.ctrlKey || event.metaKey || (!move && isOutward === undefined)) return;
      event.preventDefault();
      if (move) this.#aimAt(this.#aim.map((part, axis) => part + move[axis] / (event.shiftKey ? 200 : 25)));
      else zoom(this.#pixel(this.#aim), isOutward);
    };
    byId("zoom-in").onclick = () => zoom(this.#pixel([0.5, 0.5]), false);
    byId("zoom-out").onclick = () => zoom(this.#pixel([0.5, 0.5]), true);
    this.#aimAt(this.#aim);
  }

  #pixel(shares) {
    return [canvas.width, canvas.height].map((side, axis) =>
      Math.max(0, Math.min(Math.floor(shares[axis] * side), side - 1)),
    );
  }

  #aimAt(shares) {
    this.#aim = shares.map((part) => Math.max(0, Math.min(part, 1)));
    Object.assign(byId("crosshair").style, { left: `${100 * this.#aim[0]}%`, top: `${100 * this.#aim[1]}%` });
    this.#describe(this.#aim);
    return this.#aim;
  }

  #describe(shares) {
    const [column, row] = this.#pixel(shares);
    const value = this.#values[row * canvas.width + column];
    const told = Number.isNaN(value) ? "not finished" : `${byId("color").value} ${Number(value?.toPrecision(7))}`;
    byId("pixel").textContent = value === undefined ? "" : `row ${row}, column ${column}: ${told}`;
  }

  clear() {
    this.#values = new Float32Array(0);
    canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
    byId("pixel").textContent = "";
  }

  begin([width, height]) {
    Object.assign(canvas, { width, height });
    canvas.classList.toggle("coarse", Math.max(width, height) < 400);
    byId("frame").style.setProperty("--aspect", Math.min(Math.max(width / height, 1 / 16), 16));
    [this.#values, this.#image] = [new Float32Array(width * height).fill(NaN), new ImageData(width, height)];
  }

  /** Takes the pixels of some whole steps: for each its step, its number and its value. */
  receive(bytes) {
    const [words, singles, values] = [new Uint32Array(bytes), new Float32Array(bytes), this.#values];
    for (let at = 0; at < words.length; at += 3) values[words[at + 1]] = singles[at + 2];
    if (!this.#isDue) setTimeout(() => requestAnimationFrame(() => this.paint()), this.#restsUntil - performance.now());
    this.#isDue = true;
  }

  paint() {
    const [values, isDue] = [this.#values, this.#isDue];
    this.#isDue = false;
    if (!isDue || !values.length) return;
    const began = performance.now();
    const [{ low, scale, colors }, pixels] = [palette(values), new Uint32Array(this.#image.data.buffer)];
    for (let at = 0; at < values.length; at++) {
      const shade = (values[at] - low) * scale;
      if (!Number.isNaN(shade)) pixels[at] = colors[Math.max(0, Math.min(shade, SHADES - 1)) | 0];
    }
    canvas.getContext("2d").putImageData(this.#image, 0, 0);
    this.#restsUntil = performance.now() + REST_TO_PAINT * (performance.now() - began);
  }
}
