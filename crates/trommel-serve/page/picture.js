// The canvas of an iteration, and the ways to point at it.

import { byId } from "./dom.js";
import { menu } from "./server.js";

const STOPS = menu.stops;

/** A large picture is painted less often, so that the page keeps up with the run. */
const REST_TO_PAINT = 5;
/** The bytes of a pixel as it comes: its step, its number and a single, and then its value's own 64 bits. */
const [PIXEL_BYTES, NUMBER_AT, SINGLE_AT, WORD_AT] = [20, 4, 8, 12];
const [UNFINISHED, FINISHED, FAULT] = [0, 1, 2];
/** Opaque, as a canvas holds it. */
const BLACK = 0xff000000;

const canvas = byId("picture");

/** The colour of a value, by the same arithmetic as `trommel::Palette`, which has fitted the knots. */
function colorOf(value, knots) {
  let [above, end] = [0, knots.length];
  while (above < end) {
    const middle = (above + end) >> 1;
    if (knots[middle][0] < value) above = middle + 1;
    else end = middle;
  }
  const [low, high] = [knots[above - 1], knots[above]];
  const place = !high ? 1 : !low ? high[1] : low[1] + ((high[1] - low[1]) * (value - low[0])) / (high[0] - low[0]);
  const along = place * (STOPS.length - 1);
  const stop = Math.min(along | 0, STOPS.length - 2);
  const [from, to] = [STOPS[stop], STOPS[stop + 1]];
  let color = BLACK;
  for (let channel = 0; channel < 3; channel++)
    color |= Math.round(from[channel] + (to[channel] - from[channel]) * (along - stop)) << (8 * channel);
  return color;
}

export class Picture {
  /** By candidate number: how each stands, and the bits of its value. */
  #states = new Uint8Array(0);
  #words;
  /** Those bits as doubles or as big integers, how they are to be read, and what they are of. */
  #values;
  #kind;
  #name;
  #knots = [];
  #isDue = false;
  #restsUntil = 0;
  /** Where the user has aimed, as shares of the width and the height. Without that, zooms keep the middle. */
  #aim;

  /** `zoom` takes a click as the server does. */
  constructor(zoom, undo) {
    const under = (event) => [event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight];
    const zoomAtAim = (outward) => zoom({ pixel: this.#pixel(this.#aim), isMiddle: !this.#aim, outward });
    canvas.onpointermove = (event) => this.#describe(under(event));
    canvas.onclick = (event) => {
      this.#aimAt(under(event));
      zoomAtAim(event.shiftKey);
    };
    canvas.onkeydown = (event) => {
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      const isOutward = { "+": false, "=": false, Enter: false, "-": true }[event.key];
      if (event.key === "Backspace") return undo();
      if (event.ctrlKey || event.metaKey || (!move && isOutward === undefined)) return;
      event.preventDefault();
      if (!move) return zoomAtAim(isOutward);
      this.#aimAt((this.#aim ?? [0.5, 0.5]).map((part, axis) => part + move[axis] / (event.shiftKey ? 200 : 25)));
    };
    byId("zoom-in").onclick = () => zoomAtAim(false);
    byId("zoom-out").onclick = () => zoomAtAim(true);
    byId("undo-zoom").onclick = undo;
    byId("reset").addEventListener("click", () => this.aimAtMiddle());
  }

  #pixel(shares = [0.5, 0.5]) {
    return [canvas.width, canvas.height].map((side, axis) =>
      Math.max(0, Math.min(Math.floor(shares[axis] * side), side - 1)),
    );
  }

  #aimAt(shares) {
    this.#aim = shares?.map((part) => Math.max(0, Math.min(part, 1)));
    const [left, top] = (this.#aim ?? [0.5, 0.5]).map((part) => `${100 * part}%`);
    Object.assign(byId("crosshair").style, { left, top });
    byId("crosshair").classList.toggle("aimed", Boolean(this.#aim));
    this.#describe(this.#aim);
  }

  aimAtMiddle() {
    this.#aimAt(undefined);
  }

  #describe(shares) {
    const [column, row] = this.#pixel(shares);
    const at = row * canvas.width + column;
    if (at >= this.#states.length) return (byId("pixel").textContent = "");
    const value = this.#kind === "bool" ? Boolean(this.#values[at]) : this.#values[at];
    const told = ["not finished", `${this.#name} ${value}`, `${this.#name} is a fault`][this.#states[at]];
    byId("pixel").textContent = `row ${row}, column ${column}: ${told}`;
  }

  clear() {
    this.#states = new Uint8Array(0);
    canvas.getContext("2d").fillRect(0, 0, canvas.width, canvas.height);
    byId("pixel").textContent = "";
  }

  begin([width, height], kind, name) {
    Object.assign(canvas, { width, height }).getContext("2d").fillRect(0, 0, width, height);
    canvas.classList.toggle("coarse", Math.max(width, height) < 400);
    byId("frame").style.setProperty("--aspect", Math.min(Math.max(width / height, 1 / 16), 16));
    [this.#states, this.#words] = [new Uint8Array(width * height), new Uint32Array(2 * width * height)];
    this.#values = new ({ real: Float64Array, u64: BigUint64Array }[kind] ?? BigInt64Array)(this.#words.buffer);
    [this.#kind, this.#name, this.#knots] = [kind, name, []];
  }

  /** Takes the pixels of some whole steps. */
  receive(bytes) {
    const pixels = new DataView(bytes);
    for (let at = 0; at < bytes.byteLength; at += PIXEL_BYTES) {
      const number = pixels.getUint32(at + NUMBER_AT, true);
      const [low, high] = [pixels.getUint32(at + WORD_AT, true), pixels.getUint32(at + WORD_AT + 4, true)];
      this.#words[2 * number] = low;
      this.#words[2 * number + 1] = high;
      this.#states[number] = !low && !high && Number.isNaN(pixels.getFloat32(at + SINGLE_AT, true)) ? FAULT : FINISHED;
    }
    this.#paintSoon();
  }

  recolor(knots) {
    this.#knots = knots;
    this.#paintSoon();
  }

  #paintSoon() {
    if (!this.#isDue) setTimeout(() => requestAnimationFrame(() => this.paint()), this.#restsUntil - performance.now());
    this.#isDue = true;
  }

  paint() {
    const [states, isDue] = [this.#states, this.#isDue];
    this.#isDue = false;
    if (!isDue || !states.length) return;
    const [began, image] = [performance.now(), new ImageData(canvas.width, canvas.height)];
    const pixels = new Uint32Array(image.data.buffer).fill(BLACK);
    for (let at = 0; at < states.length; at++) {
      if (states[at] === UNFINISHED || states[at] === FAULT) continue;
      const value = Number(this.#values[at]);
      if (!Number.isNaN(value)) pixels[at] = colorOf(value, this.#knots);
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    this.#restsUntil = performance.now() + REST_TO_PAINT * (performance.now() - began);
  }
}
