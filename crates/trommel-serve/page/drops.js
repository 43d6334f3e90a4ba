// Finds the place of each file that is dropped or chosen.

import { byId, fileName, stem } from "./dom.js";
import { decode } from "./images.js";
import { MEMBERS, loadMembers } from "./members.js";
import { ask, upload } from "./server.js";
import { alert } from "./status.js";
import { Work, isFile } from "./work.js";

/** More misread items would fill the page. */
const MOST_MISREADS = 20;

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

async function kept(file) {
  const { error, ...answer } = await upload(file);
  if (error) throw new Error(error.message.replace(/^error: /, ""));
  return { ...answer, name: file.name };
}

async function placeImage(work, file, wanted) {
  const input = wanted === undefined ? work.inputs.find(isFile) : work.input(wanted);
  if (!input) throw new Error(`${work.name} has no texture input for ${file.name}`);
  const { width, height } = await decode(file, file.name);
  work.give(input, { ...(await kept(file)), size: [width, height] });
  return work;
}

const fitOf = (work, { id }) => ask("fit", { source: work.source(), upload: id });

/** Why a file has no place in a model, given what the server has said of it. */
function misfit(work, { name }, { error, unreadable, lacks }) {
  const advice = "drop it on the one that it should replace";
  if (error) return `${name} cannot be placed while ${work.name} has an error; mend that, or ${advice}`;
  if (!work.inputs.some(isFile))
    return `${name} fits no table of ${work.name}; declare one, as in: table items = "${name}"`;
  if (unreadable) return `${name} cannot be read as a table: ${unreadable}. To choose a sheet or a list, ${advice}`;
  const nearest = lacks.toSorted((a, b) => a.columns.length - b.columns.length)[0];
  const lack = nearest ? `for ${nearest.name} it lacks the columns ${nearest.columns.join(", ")}` : advice;
  return `${name} fits no table of ${work.name}; ${lack}`;
}

/** It replaces the only file, or else the one of its name, or else the one that it fits best and that is not replaced. */
async function placeTable(work, data) {
  const inputs = work.isDocument ? [] : work.inputs.filter(isFile);
  const isNamesake = ({ name, written }) =>
    name === stem(data.name) || fileName(written.replaceAll('"', "")) === data.name;
  const fit = inputs.length > 1 ? await fitOf(work, data) : {};
  const fits = (fit.fits ?? []).flatMap(({ name }) => work.input(name) ?? []);
  const choices = [fits.find(isNamesake), inputs.find(isNamesake), fits.find((it) => !work.given(it)), fits[0]];
  const input = inputs.length === 1 ? inputs[0] : choices.find(Boolean);
  if (!input) throw new Error(misfit(work, data, fit));
  work.give(input, data);
  return work;
}

/** An inventory has columns of its own, so it may need another model. All the examples that it fits get it too. */
async function placeInventory(works, current, data) {
  const models = [...new Set([current, ...works])].filter((work) => !work.isDocument);
  const fits = await Promise.all(models.map((work) => fitOf(work, data)));
  const placed = models.map((work, at) => [work, fits[at].fits?.[0]]).filter(([, input]) => input);
  if (!placed.length) throw new Error(misfit(current, data, fits[0]));
  for (const [work, input] of placed) if (work === placed[0][0] || work.origin === "example") work.give(input, data);
  return placed[0][0];
}

function warnOfMisreads(name, misreads = []) {
  const more = misreads.length > MOST_MISREADS ? `; and ${misreads.length - MOST_MISREADS} more` : "";
  const listed = misreads.slice(0, MOST_MISREADS).join("; ");
  alert("misreads", listed && `In ${name}, what looks misread is kept as it is: ${listed}${more}.`);
}

/** Gives the work that the file has become or has joined. A model or a document is added to `works`. */
export async function place(works, current, file, wanted) {
  if (current.isDocument && (wanted !== undefined || file.type.startsWith("image/")))
    return placeImage(current, file, wanted);
  const { text, misreads, ...data } = await kept(file);
  if (text !== undefined) return works[works.push(new Work({ name: file.name, text })) - 1];
  if (data.isInventory) warnOfMisreads(file.name, misreads);
  if (wanted === undefined) return data.isInventory ? placeInventory(works, current, data) : placeTable(current, data);
  if (wanted === MEMBERS) await loadMembers(current, data.id);
  else current.give(current.input(wanted), data);
  return current;
}
