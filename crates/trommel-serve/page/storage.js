// Keeps the user's work across a reload, and carries a view in a link.

import { stem } from "./dom.js";
import { alert } from "./status.js";
import { Work } from "./work.js";

const KEY = `work ${location.pathname}`;
const FULL =
  "The tab's storage is full, so your latest changes would not outlast a reload. Download the source to keep it.";

const entryOf = ({ name, path, isExample, origin, label }) => ({ name, path, isExample, origin, label });
const servedAs = (works, { origin, name }) =>
  origin === "own" ? undefined : works.find((work) => work.origin === origin && work.name === name);

/** Says whether it could. */
export function remember(works, current) {
  const kept = works.filter((it) => it === current || it.origin !== "example" || it.isEdited || it.hasSettings);
  const record = (work) => {
    const { original, text, saved, settings } = work;
    const texts = work.isEdited ? { original, text, isSaved: saved === text } : { original };
    return { entry: entryOf(work), ...texts, settings };
  };
  try {
    sessionStorage.setItem(KEY, JSON.stringify({ records: kept.map(record), place: kept.indexOf(current) }));
    alert("storage");
    return true;
  } catch {
    alert("storage", FULL);
    return false;
  }
}

/** Gives a record its work, and adds that if it is new. An edit never hides a file that has changed under it. */
function restore(works, { entry, original, text = original, isSaved, settings }) {
  const add = (changes) => works[works.push(new Work({ ...entry, text: original, ...changes })) - 1];
  const shown = servedAs(works, entry) ?? add();
  shown.settings = settings;
  if (text === original || text === shown.original) return shown;
  const label = `${stem(entry.name)} (your edit)`;
  const edited = original === shown.original ? shown : add({ origin: "own", path: undefined, label });
  Object.assign(edited, { text, saved: isSaved ? text : original, settings });
  if (edited !== shown)
    alert("newer", `${entry.name} has changed on disk, and is shown as it is now. The menu has "${label}".`);
  return shown;
}

/** The works, and the one that was open. */
export function recall(entries) {
  const works = entries.map((entry) => new Work(entry));
  const { records = [], place } = JSON.parse(sessionStorage.getItem(KEY)) ?? {};
  return [works, records.map((record) => restore(works, record))[place] ?? works[0]];
}

export function linkTo(work) {
  const text = work.isEdited || work.origin === "own" ? work.text : undefined;
  const view = { entry: entryOf(work), text, settings: { ...work.settings, zooms: [] } };
  return new URL(`#${encodeURIComponent(JSON.stringify(view))}`, location.href).href;
}

/** The work that the page's address links to, if any. Another text than the tab has becomes a work of its own. */
export function followLink(works) {
  if (!location.hash) return undefined;
  const fragment = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  try {
    const { entry, text: linked, settings } = JSON.parse(decodeURIComponent(fragment));
    const text = linked ?? servedAs(works, entry).original;
    const own = { ...entry, text, origin: "own", path: undefined, label: `${stem(entry.name)} (from a link)` };
    const work = works.find((it) => it.name === entry.name && it.text === text) ?? works[works.push(new Work(own)) - 1];
    return Object.assign(work, { settings });
  } catch {
    alert("link", "The link is cut short, or is to a file that is not served here.");
  }
}
