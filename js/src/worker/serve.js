// The worker's end of a `Link`.

import { initSync } from "../../wasm/engine.js";
import * as bench from "./bench.js";
import { host } from "./host.js";
import * as requests from "./requests.js";

const REQUESTS = { ...requests, ...bench };

let post;

/** After a trap the engine's memory is in an unknown state, so the worker is ended. */
export function crash(cause) {
  const isAbort = cause instanceof WebAssembly.RuntimeError;
  post({ crash: isAbort ? `${cause.message}; it may have run out of memory` : String(cause) });
}

/** Gives what hears each message. A request that tells of its work gets a function for that, after its arguments. */
export function serve(postMessage) {
  post = postMessage;
  host.onPanic = crash;
  return async ({ module, id, request, args }) => {
    try {
      if (module) initSync({ module });
      else post({ id, answer: await REQUESTS[request](...args, (told) => post({ id, told })) });
    } catch (thrown) {
      // The engine throws its failures as JSON, and so does what reads its input.
      if (typeof thrown === "string") post({ id, failure: JSON.parse(thrown) });
      else crash(thrown);
    }
  };
}
