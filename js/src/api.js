// What the package offers. `index.d.ts` describes it.

export { ModelError, RunError } from "./errors.js";
export { closeIdleWorkers } from "./crew.js";
export { compile, importInventory, Members, Model } from "./model.js";
