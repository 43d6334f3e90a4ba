// Requests. One that fails gives an answer with an `error`, as bad input does.

import * as transport from "./transport.js";

const failure = ({ message }) => ({ error: { message: `error: ${message}`, places: [] } });

export const menu = await transport.menu().catch(failure);

export const ask = (name, question) => transport.ask(name, JSON.stringify(question)).catch(failure);

export async function upload(file) {
  if (file.size > menu.largestUpload) {
    return failure({ message: `${file.name} is larger than the limit of ${menu.largestUpload >> 20} MiB` });
  }
  const body = await file.arrayBuffer().catch(() => null);
  if (!body) return failure({ message: `${file.name} is not a file that can be read` });
  return transport.upload(file.name, body).catch(failure);
}

/** It is empty if the server no longer has it. */
export const uploaded = (id) => transport.uploaded(id).catch(() => new Blob());

/** The milliseconds that a run has to say how far it came. One that is still compiling cannot. */
const PATIENCE_AFTER_STOP = 2000;

/** A run on the server. Its news are objects, or `{bytes}`; the last has an `end` or an `error`. */
export class Job {
  #line = transport.connect(
    (data) => this.#tell(typeof data === "string" ? JSON.parse(data) : { bytes: data }),
    (error) => this.#tell(failure(error)),
  );
  #timer;

  constructor(order, hear) {
    this.hear = hear;
    this.send(order);
  }

  #tell(news) {
    if (news.end || news.error) this.abandon();
    this.hear(news);
  }

  send(wish) {
    this.#line.send(ArrayBuffer.isView(wish) ? wish : JSON.stringify(wish));
  }

  /** Asks for what has been found so far, and an end. */
  stop() {
    this.send("stop");
    this.#timer = setTimeout(() => this.#tell({ end: { isPartial: true } }), PATIENCE_AFTER_STOP);
  }

  /** Ends the run, and hears no more of it. */
  abandon() {
    clearTimeout(this.#timer);
    this.#line.close();
  }
}
