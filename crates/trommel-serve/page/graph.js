// The view of a shader graph.

import { usualValue } from "./controls.js";
import { byId, offer, showView } from "./dom.js";
import { pixelsOf, viewportOf } from "./images.js";
import { Job } from "./server.js";
import { notify, showFacts, showState } from "./status.js";

const [canvas, pause, shaderMenu] = ["preview", "pause", "shader"].map(byId);

export function showShaders(shaders) {
  const names = shaders.map((shader, place) => `${place + 1}. ${shader.slice(3, shader.indexOf("\n"))}`);
  // The document's own shaders have their ids in quotes, unlike those that fill or copy.
  const firstOwn = names.findIndex((name) => name.includes('"'));
  offer(shaderMenu, names, Math.max(firstOwn, 0));
  shaderMenu.onchange = () =>
    (byId("wgsl").textContent = shaders[shaderMenu.selectedIndex] ?? "This document has no shaders.");
  shaderMenu.onchange();
}

/** The values of the inputs. There are none if one is not JSON. */
function inputsOf(work) {
  const valued = work.inputs.filter(({ type }) => type !== "texture2d");
  const inputs = new Map(valued.map((input) => [input.id, usualValue(input)]).filter(([, value]) => value !== null));
  for (const [id, text] of work.values) {
    try {
      inputs.set(id, JSON.parse(text));
    } catch {
      return notify(`The input ${id} cannot be ${text || "empty"}.`, "error");
    }
  }
  return Object.fromEntries(inputs);
}

function draw(bytes, { size, result }) {
  canvas.hidden = !size;
  byId("returned").textContent = size ? "" : `It returns ${JSON.stringify(result)}`;
  if (!size) return;
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  canvas.style.setProperty("--aspect", size[0] / size[1]);
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(bytes), ...size), 0, 0);
}

/** A running document. It asks for a frame when the last has been drawn. */
class Preview {
  #job;
  #time = 0;
  /** The time of the frame on the canvas, and whether there is one. */
  shown = { isPicture: true };
  /** When the recent frames were asked for. */
  #moments = [];
  #isWaiting = true;
  #isOutdated = false;
  #isPaused = matchMedia("(prefers-reduced-motion)").matches;

  constructor(work, overhear) {
    Object.assign(this, { work, inputs: inputsOf(work) ?? {} });
    const [viewport, images] = [viewportOf(work), work.files];
    let [bytes, device] = [];
    this.#job = new Job({ graph: { source: work.source(), inputs: this.inputs, viewport } }, (news) => {
      [bytes, device] = [news.bytes ?? bytes, news.device ?? device];
      if (news.frame) this.#show(bytes, news.frame, device);
      else if (news.error) this.#end();
      else if (!news.bytes) this.#load(images.pop()).catch(({ message }) => this.#fail(message, overhear));
      overhear(news);
    });
    pause.onclick = () => this.#pause(!this.#isPaused);
    pause.disabled = false;
    this.#pause(this.#isPaused);
  }

  async #load([id, file] = []) {
    if (!file) return this.#ask();
    const { width, height, data } = await pixelsOf(file);
    this.#job?.send({ texture: { id, width, height } });
    this.#job?.send(data);
  }

  #fail(message, overhear) {
    if (!this.#job) return;
    this.abandon();
    overhear({ error: { message: `error: ${message}`, places: [] } });
  }

  #ask() {
    if (!this.#job) return;
    const now = performance.now();
    // Time waits for a page that is hidden.
    this.#time += Math.min(now - (this.#moments.at(-1) ?? now), 1000) / 1000;
    this.#moments = this.#isPaused ? [] : [...this.#moments.slice(-20), now];
    [this.#isWaiting, this.#isOutdated] = [true, false];
    this.#job.send({ frame: { time: this.#time, inputs: this.inputs } });
  }

  #show(bytes, frame, device) {
    draw(bytes, frame);
    this.shown = { time: this.#time, isPicture: Boolean(frame.size) };
    const rate = (1000 * this.#moments.length) / (performance.now() - this.#moments[0]);
    showFacts(
      [
        `time ${this.#time.toFixed(1)} s`,
        this.#moments.length > 2 && `${rate.toFixed(rate < 10 ? 1 : 0)} frames a second`,
      ],
      1,
      device,
    );
    this.#isWaiting = !this.#isPaused || this.#isOutdated;
    if (this.#isWaiting) requestAnimationFrame(() => this.#ask());
  }

  #pause(isPaused) {
    [this.#isPaused, this.#moments] = [isPaused, []];
    pause.textContent = isPaused ? "Play" : "Pause";
    showState("running", isPaused ? "Paused" : "Playing");
    if (!this.#isWaiting && !isPaused) this.#ask();
  }

  #end() {
    this.#job = undefined;
    pause.disabled = true;
  }

  /** Takes the controls' values from the next frame on, and says whether it could. A list may change its length only at the start. */
  adjust() {
    const inputs = inputsOf(this.work);
    const isResized = ({ id }) => inputs[id]?.length !== this.inputs[id]?.length;
    if (!inputs) return true;
    if (!this.#job || this.work.inputs.some(isResized)) return false;
    notify();
    [this.inputs, this.#isOutdated] = [inputs, true];
    if (!this.#isWaiting) this.#ask();
    return true;
  }

  stop() {
    this.abandon();
    showState("stopped", "Stopped");
  }

  abandon() {
    this.#job?.abandon();
    this.#end();
  }
}

export function preview(work, overhear) {
  showView("graph");
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  byId("returned").textContent = "";
  return new Preview(work, overhear);
}
