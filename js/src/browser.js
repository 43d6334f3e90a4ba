// The package in a browser. Bundlers find the worker and the WebAssembly by the way in which their URLs are written.

import { platform } from "./link.js";

platform.cores = navigator.hardwareConcurrency;

platform.compile = () => WebAssembly.compileStreaming(fetch(new URL("../wasm/engine_bg.wasm", import.meta.url)));

platform.spawn = (hear, fail) => {
  const worker = new Worker(new URL("./worker/browser.js", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }) => hear(data);
  worker.onerror = (event) => {
    event.preventDefault();
    fail(event.message ?? "its worker could not be loaded");
  };
  return { post: (message) => worker.postMessage(message), end: () => worker.terminate(), setBusy() {} };
};

export * from "./api.js";
