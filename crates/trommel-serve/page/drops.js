// Finds the place of each file that is dropped or chosen.

import { byId, fileName, stem } from "./dom.js";
import { ask, upload } from "./server.js";
import { Work } from "./work.js";

/** A larger image is scaled down to this side. */
const LONGEST_SIDE = 2048;

/** Calls `take(files, name)`, with the name of the control that they are meant for, if any. Gives a way to ask for files. */
export function onFiles(take) {
  const chooser = byId("chooser");
  const hover = (isOver) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", isOver);
    if (event.type === "drop") take([...event.dataTransfer.files], event.target.closest?.("[data-file]")?.dataset.file);
  };
  Object.assign(document, { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) });
  let wanted;
  chooser.onchange = () => {
    take([...chooser.files], wanted);
    [chooser.value, wanted] = ["", undefined];
  };
  return (name) => {
    wanted = name;
    chooser.click();
  };
}

async function placeImage(work, file, wanted) {
  const id = wanted ?? work.inputs.find((input) => input.type === "texture2d")?.id;
  if (id === undefined) throw new Error(`${work.name} has no texture input for ${file.name}`);
  const bitmap = await createImageBitmap(file).catch(() => Promise.reject(new Error(`${file.name} is not an image`)));
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  const context = new OffscreenCanvas(width, height).getContext("2d");
  context.drawImage(bitmap, 0, 0, width, height);
  work.images.set(id, { name: file.name, pixels: context.getImageData(0, 0, width, height) });
  return work;
}

const dataInputs = (work) => work.inputs.filter((input) => input.kind && input.kind !== "param");

/** The first table of a model that compiles with this data in its place. */
async function fitting(work, data) {
  if (work.isDocument) return undefined;
  work.declare((await ask("check", work.source())).inputs ?? work.inputs);
  for (const { name } of dataInputs(work)) {
    if (!(await ask("check", work.source(new Map([...work.files, [name, data]])))).error) return name;
  }
}

async function placeData(works, current, data, wanted) {
  const inputs = dataInputs(current);
  const isNamesake = ({ name, written }) =>
    name === stem(data.name) || fileName(written.replaceAll('"', "")) === data.name;
  const obvious = data.isInventory ? undefined : inputs.length === 1 ? inputs[0] : inputs.find(isNamesake);
  // An inventory has columns of its own, so it may need another model than the open one.
  for (const work of data.isInventory ? new Set([current, ...works]) : [current]) {
    const name = wanted ?? obvious?.name ?? (await fitting(work, data));
    if (name === undefined) continue;
    work.files.set(name, data);
    return work;
  }
  const advice = inputs.length
    ? "drop it on the one that it should replace"
    : `declare one, as in: table items = "${data.name}"`;
  throw new Error(`${data.name} fits no table of ${current.name}; ${advice}`);
}

/** Gives the work that the file has become or has joined. A model or a document is added to `works`. */
export async function place(works, current, file, wanted) {
  if (current.isDocument && (wanted !== undefined || file.type.startsWith("image/")))
    return placeImage(current, file, wanted);
  const { error, text, ...kept } = await upload(file);
  if (error) throw new Error(error.message.replace(/^error: /, ""));
  if (text === undefined) return placeData(works, current, { ...kept, name: file.name }, wanted);
  works.push(new Work({ name: file.name, text }));
  return works.at(-1);
}
