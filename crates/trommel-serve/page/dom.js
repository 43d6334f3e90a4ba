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

/** Calls a listener with what is pressed. A click needs its element to last until the release, which rows may not. */
export function onPress(parent, listener) {
  parent.onpointerdown = ({ target, button, pointerType }) =>
    button === 0 && pointerType === "mouse" && listener(target);
  parent.onclick = ({ target, pointerType }) => pointerType !== "mouse" && listener(target);
}

/** Shows the parts of the page whose `data-in` has one of some words. */
export function showView(...words) {
  for (const part of document.querySelectorAll("[data-in]"))
    part.hidden = !part.dataset.in.split(" ").some((word) => words.includes(word));
  // A document's controls have room under its preview.
  const inputs = byId("inputs");
  const after = words.includes("graph") ? byId("code") : byId("output");
  if (inputs.nextElementSibling !== after) after.before(inputs);
}

export function download(name, contents) {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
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
