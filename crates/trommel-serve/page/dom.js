// Elements are made only here, and text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

/** Fills a menu. Its choice stays if it is still there, and is otherwise the one at `usual`. */
export function offer(select, names, usual = 0) {
  if (names.length === select.length && names.every((name, place) => name === select[place].value)) return;
  const kept = names.indexOf(select.value);
  select.replaceChildren(...names.map((name) => new Option(name, name)));
  select.selectedIndex = kept < 0 ? usual : kept;
}

/** Shows the parts of the page that belong to `search`, `list`, `picture` or `graph`. */
export function showView(view) {
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(view);
  // A document's controls have room under its preview.
  const inputs = byId("inputs");
  const after = view === "graph" ? byId("code") : byId("output");
  if (inputs.nextElementSibling !== after) after.before(inputs);
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const fileName = (path) => path.split(/[\\/]/).at(-1);
export const stem = (path) => fileName(path).replace(/\.[^.]*$/, "");

/** Calls an action once a delay has passed with no further call. */
export function patiently(action) {
  let timer;
  return (delay) => {
    clearTimeout(timer);
    if (delay < Infinity) timer = setTimeout(action, delay);
  };
}
