// The files that have been dropped on the static site. The browser keeps the latest, so that they outlast a reload.

/** Enough for the tables of a few models. A new worker reads them all before it answers. */
const MOST_FILES = 16;
const MOST_BYTES = 128 << 20;

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function store(mode) {
  const request = indexedDB.open(`trommel ${location.pathname}`);
  request.onupgradeneeded = () => request.result.createObjectStore("uploads", { keyPath: "after" });
  return (await outcome(request)).transaction("uploads", mode).objectStore("uploads");
}

/** The oldest first. Where the browser keeps nothing, the page asks for a file to be dropped again. */
export const kept = () =>
  store("readonly")
    .then((uploads) => outcome(uploads.getAll()))
    .catch(() => []);

/** Adds one to a list, and to the browser's store. Both then forget their oldest. */
export async function keep(uploads, upload) {
  uploads.push(upload);
  const bytes = () => uploads.reduce((sum, { buffer }) => sum + buffer.byteLength, 0);
  while (uploads.length > MOST_FILES || bytes() > MOST_BYTES) uploads.shift();
  const write = (stored) => {
    stored.delete(IDBKeyRange.upperBound(uploads[0].after, true));
    return outcome(stored.put(upload));
  };
  await store("readwrite")
    .then(write)
    .catch(() => {});
}
