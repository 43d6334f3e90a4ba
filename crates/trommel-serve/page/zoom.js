// Zooms, one after another, and taking them back.

import { byId } from "./dom.js";
import { ask } from "./server.js";
import { notify } from "./status.js";

/** Each zoom starts from the params that the one before it has found. */
let queue = Promise.resolve();
let zoomed;

/** `listener(work)` follows each change of a work's params. */
export function onZoom(listener) {
  zoomed = listener;
}

export function offerUndo(work) {
  byId("undo-zoom").disabled = work.zooms.length === 0;
}

/** `click` has the pixel that stays, whether that only stands for the middle, and the direction. */
export function zoom(work, click) {
  queue = queue.then(async () => {
    const { error, params } = await ask("zoom", { source: work.source(), ...click });
    if (error) return notify(error.message.replace(/^error: /, "Cannot zoom: "));
    const inputs = Object.keys(params).flatMap((name) => work.input(name) ?? []);
    work.zooms.push(inputs.map((input) => [input.name, work.given(input) ?? null]));
    inputs.forEach((input) => work.give(input, { text: params[input.name] }));
    zoomed(work);
  });
}

export function undoZoom(work) {
  queue = queue.then(() => {
    if (!work.zooms.length) return;
    for (const [name, given] of work.zooms.pop()) if (work.input(name)) work.give(work.input(name), given);
    zoomed(work);
  });
}
