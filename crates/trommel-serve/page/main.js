// Joins the menu, the editor and the controls to the runs.

import { commandFor } from "./command.js";
import { Controls } from "./controls.js";
import { byId, download, element, fileName, patiently, showView, stem } from "./dom.js";
import { onFiles, place } from "./drops.js";
import { onEdit, report, showText } from "./editor.js";
import { preview, showShaders } from "./graph.js";
import { iterate } from "./iterate.js";
import { loadMembers, onMembers, showMembers } from "./members.js";
import { onOptions, optionsOf, showOptions } from "./options.js";
import { clearResults } from "./results.js";
import { search } from "./search.js";
import { ask, menu } from "./server.js";
import { hideShared, share } from "./share.js";
import { alert, caution, clearStatus, notify, showState } from "./status.js";
import { followLink, linkTo, recall, remember } from "./storage.js";
import { Work } from "./work.js";
import { onZoom } from "./zoom.js";

const VIEWS = { search, iterate, graph: preview };
const CHECK_DELAY = 250;
const NEW_MODEL = `# Say what to pick, what to require and what to rank by. Ctrl+Enter runs it.
param budget = 20

pick side[2] from 1..100
require sum(side) <= budget
maximize product(side)
`;

let [works, work] = recall(menu.entries ?? []);
/** The run under way, or the last one, with its view and the text that it is of. */
let [job, viewOfJob, textOfJob] = [];
/** The view of the text, once that has passed a check. */
let view;
let [checks, runs, isKept] = [0, 0, true];

function keep() {
  isKept = remember(works, work);
  byId("revert").disabled = !work.isEdited;
}

/** Brings the controls up to date. It gives nothing if the work has changed meanwhile. */
async function inspect() {
  const [turn, source] = [++checks, JSON.stringify(work.source())];
  const found = await ask("check", JSON.parse(source));
  if (turn !== checks) return undefined;
  const before = JSON.stringify(work.source());
  work.declare(found);
  // What it has found declared decides which settings count.
  if (before !== JSON.stringify(work.source())) return inspect();
  controls.refresh(work);
  return found;
}

async function check() {
  checkSoon(Infinity);
  const found = await inspect();
  if (!found) return undefined;
  view = found.view;
  if (found.shaders) showShaders(found.shaders);
  report(found.error ? [found.error] : (found.warnings ?? []));
  return found;
}

function fail({ message }) {
  showState("failed", "Failed");
  notify(message.split("\n")[0], "error");
}

/** What every view does with the news of a run. Its first news replaces the troubles of any earlier one. */
function overhearing() {
  let troubles;
  return ({ warnings = [], cautions = [], error, end }) => {
    const isNews = !troubles || error || warnings.length;
    troubles = [...(troubles ?? []), ...warnings, ...(error ? [error] : [])];
    if (isNews && textOfJob === work.text) report(troubles);
    caution(cautions);
    if (error) fail(error);
    if (end?.isPartial) showState("stopped", end.isOutOfTime ? "Out of time" : "Stopped");
    else if (end) showState("done", "Done");
  };
}

/** Gives the view of the work, once it is known to be ready. */
async function prepare(isCurrent) {
  while (!view && isCurrent()) {
    showState("running", "Checking");
    const found = await check();
    if (!found?.error || !isCurrent()) continue;
    showView();
    return fail(found.error);
  }
  if (!isCurrent()) return undefined;
  showOptions(work);
  if (view !== "search" || optionsOf(work).question !== "team") return view;
  if (!work.members) await loadMembers(work);
  if (isCurrent() && !byId("roster").contains(document.activeElement)) showMembers(work);
  return view;
}

async function run() {
  const turn = ++runs;
  const isCurrent = () => turn === runs;
  // A default such as another param's name may have changed with that param.
  const mayBeOutdated =
    view && work.inputs.some((it) => it.kind && it.default !== null && !/^("|true$|false$)/.test(it.written));
  adjustSoon(Infinity);
  job?.abandon();
  job = undefined;
  clearStatus();
  clearResults(work);
  hideShared();
  keep();
  const ready = await prepare(isCurrent);
  if (!ready || !isCurrent()) return;
  [viewOfJob, textOfJob] = [ready, work.text];
  job = VIEWS[ready](work, overhearing());
  if (mayBeOutdated) inspect();
}

function stop() {
  if (byId("stop").disabled) return;
  byId("stop").disabled = true;
  if (job) return job.stop();
  runs++;
  showState("stopped", "Stopped");
}

function open(chosen) {
  [work, view] = [chosen, undefined];
  const group = (label, areExamples) => {
    const options = works.flatMap((it, at) =>
      (it.origin === "example") === areExamples ? [new Option(it.label, at, false, it === work)] : [],
    );
    return options.length ? [element("optgroup", { label }, ...options)] : [];
  };
  byId("menu").replaceChildren(...group("Yours", false), ...group("Examples", true));
  document.title = `${fileName(work.name)} · Trommel`;
  showView();
  showText(work.text);
  return rerun();
}

function rerun() {
  controls.show(work);
  return run();
}

/** Runs the work after a change of its data, on which its controls' choices depend. */
function recheck() {
  view = undefined;
  return rerun();
}

function edit(text) {
  [work.text, view] = [text, undefined];
  checks++;
  keep();
  hideShared();
  checkSoon(CHECK_DELAY);
  notify(text === textOfJob ? "" : "The source has changed since this run. Ctrl+Enter runs it again.");
}

/** Models come first, so that tables dropped with them find their place. One that has none stops no other. */
async function take(files, wanted) {
  const refusals = [];
  for (const file of files.toSorted((a, b) => /\.trm$/i.test(b.name) - /\.trm$/i.test(a.name))) {
    try {
      if (!view) await check();
      const placed = await place(works, work, file, wanted);
      await (placed === work ? recheck() : open(placed));
    } catch (error) {
      refusals.push(error.message);
    }
  }
  if (refusals.length) notify(refusals.join("\n"), "error");
}

function save() {
  download(fileName(work.name), (work.saved = work.text));
  keep();
}

function addModel() {
  const number = works.filter(({ name }) => /^untitled(-\d+)?\.trm$/.test(name)).length + 1;
  works.push(new Work({ name: number === 1 ? "untitled.trm" : `untitled-${number}.trm`, text: NEW_MODEL }));
  open(works.at(-1));
}

function changed(delay) {
  keep();
  hideShared();
  adjustSoon(view === "graph" && delay < 100 ? 0 : delay);
}

const checkSoon = patiently(check);
const adjustSoon = patiently(() => (view && textOfJob === work.text && job?.adjust?.()) || run());
const choose = onFiles(take);
const controls = new Controls(changed, choose);

onEdit(edit);
onZoom((zoomed) => zoomed === work && rerun());
onOptions(() => work, run);
onMembers(changed, choose);
byId("menu").onchange = ({ target }) => open(works[target.value]);
byId("new").onclick = addModel;
byId("open").onclick = () => choose();
byId("run").onclick = run;
byId("stop").onclick = stop;
byId("save").onclick = save;
byId("copy-link").onclick = () => share(linkTo(work), "It works while this workbench runs.");
byId("copy-command").onclick = () => share(...commandFor(work, viewOfJob, job?.shown ?? {}));
byId("save-picture").onclick = () =>
  byId(viewOfJob === "graph" ? "preview" : "picture").toBlob((png) => download(`${stem(work.name)}.png`, png));
byId("reset").onclick = () => {
  work.reset();
  recheck();
};
byId("revert").onclick = () => {
  if (work.isUnsaved && !confirm(`Discard your changes to ${work.name}?`)) return;
  work.text = work.original;
  open(work);
};

const { style } = document.documentElement;
style.colorScheme = localStorage.getItem("theme") ?? "";
byId("theme").onclick = () => {
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (style.colorScheme = isDark ? "light" : "dark"));
};

document.onkeydown = (event) => {
  if (event.key === "Escape") stop();
  const action = (event.ctrlKey || event.metaKey) && { Enter: run, s: save }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};
addEventListener("beforeunload", (event) => (!isKept || works.some((it) => it.isUnsaved)) && event.preventDefault());
addEventListener("pagehide", () => job?.abandon());
addEventListener("pageshow", (event) => event.persisted && run());
addEventListener("hashchange", () => open(followLink(works) ?? work));

const hasCopy = works.some(({ origin }) => origin === "file");
alert("missing", menu.missing && `${menu.missing}.${hasCopy ? " This is the tab's own copy." : ""}`);
if (menu.error) fail(menu.error);
else open(followLink(works) ?? work);
