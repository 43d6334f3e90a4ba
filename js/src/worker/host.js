// What the WebAssembly asks of its worker.

const { port1, port2 } = new MessageChannel();
const waiting = [];
port1.onmessage = () => waiting.shift()();

/** It comes after other messages have been heard. A timer would be held back by milliseconds. */
export const nextTurn = () =>
  new Promise((resolve) => {
    waiting.push(resolve);
    port2.postMessage(null);
  });

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** `onPanic` hears of the cause before the trap that follows. */
export const host = {};

export const notePanic = (message) => host.onPanic(message);
