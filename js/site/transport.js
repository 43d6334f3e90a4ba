// The way to the workbench's engine in the static site: a worker of the page itself.

import "./src/browser.js";
import { Link } from "./src/link.js";
import { keep, kept } from "./uploads.js";

/** A worker that has not heard a stop by then is in a long loop of the model's, and is replaced. */
const PATIENCE_MILLISECONDS = 1000;
const REPLACED = new Error("the worker has been replaced");

/** What a new worker must be given again. */
const uploads = await kept();
let link;
let lastJob = 0;

function worker() {
  if (!link || link.hasEnded) {
    link = new Link();
    for (const { name, buffer, after } of uploads) link.call("benchUpload", [name, buffer, after]).catch(() => {});
  }
  return link;
}

/** What a replaced worker has not answered is asked again, while `isWanted`. */
async function call(request, args, hear, isWanted = () => true) {
  try {
    return await worker().call(request, args, hear);
  } catch (error) {
    if (error !== REPLACED) throw new Error(error.message.replace(/^error: /, ""), { cause: error });
    if (isWanted()) return call(request, args, hear, isWanted);
  }
}

export const menu = async () => JSON.parse(await call("benchMenu"));

export const ask = async (name, question) => JSON.parse(await call("benchAsk", [name, question]));

export async function upload(name, buffer) {
  // Ids go by the clock, so that one which an earlier page or a link remembers never names another file.
  const after = Math.max(2 * Date.now(), (uploads.at(-1)?.after ?? 0) + 2);
  const answer = JSON.parse(await call("benchUpload", [name, buffer, after]));
  if (answer.id) await keep(uploads, { name, buffer, after });
  return answer;
}

export const uploaded = async (id) => new Blob([await call("benchUploaded", [id])]);

/** Opens a job's line. `hear` gets each text or buffer, and `fail` the error that ends it. */
export function connect(hear, fail) {
  const id = ++lastJob;
  let [isOpen, isWanted, isRunning] = [true, true, false];
  function stop() {
    isWanted = false;
    if (!isRunning) return;
    const stopped = worker();
    const timer = setTimeout(() => stopped.end(REPLACED), PATIENCE_MILLISECONDS);
    const clear = () => clearTimeout(timer);
    stopped.call("benchStop", [id]).then(clear, clear);
  }
  async function run(order) {
    isRunning = true;
    const [tell, wanted] = [(data) => isOpen && hear(data), () => isWanted];
    await call("benchRun", [id, order], tell, wanted).catch((error) => isOpen && fail(error));
    isRunning = false;
  }
  return {
    send: (message) => (message === '"stop"' ? stop() : run(message)),
    close() {
      isOpen = false;
      stop();
    },
  };
}
