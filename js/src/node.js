// The package in Node.

import { readFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";

import { platform } from "./link.js";

platform.cores = availableParallelism();

platform.compile = async () => WebAssembly.compile(await readFile(new URL("../wasm/engine_bg.wasm", import.meta.url)));

platform.spawn = (hear, fail) => {
  // The program's own flags, such as `--input-type`, may not suit a worker.
  const worker = new Worker(new URL("./worker/node.js", import.meta.url), { execArgv: [] });
  worker.on("message", hear).on("error", fail);
  return {
    post: (message) => worker.postMessage(message),
    end: () => worker.terminate(),
    // Only a worker that is being waited for keeps the program from ending.
    setBusy: (isBusy) => (isBusy ? worker.ref() : worker.unref()),
  };
};

export * from "./api.js";
