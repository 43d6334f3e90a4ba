// The way to the server. Paths are relative to the page, whose own holds the token.
// The static site has another file of this name, which leads to a worker.

const UNREACHABLE = "the workbench does not answer; is `trommel serve` still running?";

async function request(path, options) {
  const response = await fetch(path, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const menu = () => request("menu");

export const ask = (name, body) =>
  request(name, { method: "POST", headers: { "content-type": "application/json" }, body });

export const upload = (name, body) => request(`upload?${new URLSearchParams({ name })}`, { method: "POST", body });

export const uploaded = async (id) => (await fetch(`upload/${id}`)).blob();

/** Opens a job's line. `hear` gets each text or buffer, and `fail` the error that ends it. */
export function connect(hear, fail) {
  const socket = new WebSocket(new URL("job", location.href.replace(/^http/, "ws")));
  const unsent = [];
  socket.binaryType = "arraybuffer";
  socket.onopen = () => unsent.splice(0).forEach((message) => socket.send(message));
  socket.onmessage = ({ data }) => hear(data);
  socket.onclose = () => fail(new Error(UNREACHABLE));
  return {
    send(message) {
      if (socket.readyState === WebSocket.CONNECTING) unsent.push(message);
      if (socket.readyState === WebSocket.OPEN) socket.send(message);
    },
    close() {
      socket.onmessage = socket.onclose = null;
      socket.onopen = () => socket.close();
      if (socket.readyState === WebSocket.OPEN) socket.close();
    },
  };
}
