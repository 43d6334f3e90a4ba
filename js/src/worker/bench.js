// The requests of the static workbench.

import { Brake, Workbench } from "../../wasm/engine.js";

let workbench;
const bench = () => (workbench ??= Workbench.open());
/** Those of the jobs under way, by their ids. */
const brakes = new Map();

export const benchMenu = () => bench().menu();
export const benchAsk = (name, question) => bench().ask(name, question);
export const benchUpload = (name, buffer, after) => bench().upload(name, new Uint8Array(buffer), after);
export const benchUploaded = (id) => bench().uploaded(id);

export async function benchRun(id, order, tell) {
  brakes.set(id, new Brake());
  await bench().run(order, tell, brakes.get(id));
  brakes.get(id).free();
  brakes.delete(id);
}

export const benchStop = (id) => brakes.get(id)?.pull();
