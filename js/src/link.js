// One worker, and the calls to it.

import { errorOf, RunError } from "./errors.js";

/** The entry for browsers or for Node fills in `cores`, `compile` and `spawn`. */
export const platform = {};

/** All workers share one module, and so the machine code that is made of it. */
let compiling;

function compiledEngine() {
  compiling ??= platform.compile().catch((cause) => {
    compiling = undefined;
    throw cause;
  });
  return compiling;
}

export class Link {
  /** The recipe that its worker has compiled. */
  recipe;
  hasEnded = false;
  #reason;
  #calls = new Map();
  #lastId = 0;
  #worker = platform.spawn(
    (message) => this.#hear(message),
    (cause) => this.#crash(cause),
  );
  #ready = compiledEngine()
    .then((module) => this.#worker.post({ module }))
    .catch((cause) => this.#crash(cause));

  get isBusy() {
    return this.#calls.size > 0;
  }

  /** Calls a request of `worker/`. `hear` gets what that tells before it answers. */
  call(request, args = [], hear = undefined) {
    return new Promise((resolve, reject) => {
      if (this.hasEnded) throw this.#reason;
      const id = ++this.#lastId;
      this.#calls.set(id, { resolve, reject, hear });
      this.#worker.setBusy(true);
      this.#ready
        .then(() => this.#worker.post({ id, request, args }))
        // Not every value can be sent.
        .catch((cause) => this.#settle(id)?.reject(new TypeError(cause.message)));
    });
  }

  #settle(id) {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    this.#worker.setBusy(this.isBusy);
    return call;
  }

  #hear({ id, told, answer, failure, crash }) {
    if (crash) this.#crash(crash);
    else if (told) this.#calls.get(id)?.hear(told);
    else if (failure) this.#settle(id)?.reject(errorOf(failure));
    else this.#settle(id)?.resolve(answer);
  }

  #crash(cause) {
    this.end(new RunError(`error: the engine has failed: ${cause}`));
  }

  /** Ends the worker, whatever it is doing. Every call then fails for this reason. */
  end(reason) {
    if (this.hasEnded) return;
    [this.hasEnded, this.#reason] = [true, reason];
    this.#worker.end();
    for (const { reject } of this.#calls.values()) reject(reason);
    this.#calls.clear();
  }
}
