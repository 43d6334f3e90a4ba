// Requests. Paths are relative to the page, whose own holds the token.

const UNREACHABLE = "error: the workbench does not answer; is `trommel serve` still running?";
const failure = (message) => ({ error: { message, places: [] } });

async function request(path, options) {
  try {
    const response = await fetch(path, options);
    return response.ok ? await response.json() : failure(`error: ${await response.text()}`);
  } catch {
    return failure(UNREACHABLE);
  }
}

export const menu = await request("menu");

export const ask = (path, question) =>
  request(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(question) });

export async function upload(file) {
  if (file.size > menu.largestUpload) {
    return failure(`error: ${file.name} is larger than the limit of ${menu.largestUpload >> 20} MiB`);
  }
  const body = await file.arrayBuffer().catch(() => null);
  if (!body) return failure(`error: ${file.name} is not a file that can be read`);
  return request(`upload?${new URLSearchParams({ name: file.name })}`, { method: "POST", body });
}

/** A run on the server. Its news are objects, or `{bytes}`; the last has an `end` or an `error`. */
export class Job {
  #socket = new WebSocket(new URL("job", location.href.replace(/^http/, "ws")));
  #unsent = [];

  constructor(order, hear) {
    const tell = (news) => {
      if (news.end || news.error) this.abandon();
      hear(news);
    };
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#unsent.splice(0).forEach((message) => this.#socket.send(message));
    this.#socket.onmessage = ({ data }) => tell(typeof data === "string" ? JSON.parse(data) : { bytes: data });
    this.#socket.onclose = () => tell(failure(UNREACHABLE));
    this.send(order);
  }

  send(wish) {
    const message = ArrayBuffer.isView(wish) ? wish : JSON.stringify(wish);
    if (this.#socket.readyState === WebSocket.CONNECTING) this.#unsent.push(message);
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  /** Asks for what has been found so far, and an end. */
  stop() {
    this.send("stop");
  }

  /** Ends the run, and hears no more of it. */
  abandon() {
    const socket = this.#socket;
    socket.onmessage = socket.onclose = null;
    socket.onopen = () => socket.close();
    if (socket.readyState === WebSocket.OPEN) socket.close();
  }
}
