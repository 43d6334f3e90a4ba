// Joins the menu, the editor and the controls to the runs.

import { Controls } from "./controls.js";
import { byId, download, element, fileName, patiently, showView } from "./dom.js";
import { onFiles, place } from "./drops.js";
import { onEdit, report, showText } from "./editor.js";
import { preview, showShaders } from "./graph.js";
import { iterate, onZoom } from "./iterate.js";
import { search } from "./search.js";
import { ask, menu } from "./server.js";
import { notify, showFacts, showState } from "./status.js";
import { recall, remember } from "./work.js";

const VIEWS = { search, iterate, graph: preview };
const CHECK_DELAY = 250;

let [works, work] = recall(menu.entries ?? []);
/** The run under way, or the last one, and the text that it is of. */
let [job, textOfJob] = [];
/** The view of the text, once that has passed a check. */
let view;
let [checks, runs] = [0, 0];

function keep() {
  remember(works, work);
  byId("revert").disabled = !work.isEdited;
}

async function check() {
  checkSoon(Infinity);
  const turn = ++checks;
  const found = await ask("check", work.source());
  if (turn !== checks) return found;
  view = found.view;
  if (found.inputs) work.declare(found.inputs);
  if (found.shaders) showShaders(found.shaders);
  controls.refresh(work);
  report(found.error ? [found.error] : (found.warnings ?? []));
  return found;
}

function fail({ message }) {
  showState("failed", "Failed");
  notify(message.split("\n")[0], "error");
}

/** What every view does with its news. */
function overhear(troubles, { warnings = [], error, end, heading }) {
  troubles.push(...warnings, ...(error ? [error] : []));
  if ((heading || error || warnings.length) && textOfJob === work.text) report(troubles);
  if (error) fail(error);
  if (end) showState(end.isPartial ? "stopped" : "done", end.isPartial ? "Stopped" : "Done");
}

async function run() {
  const turn = ++runs;
  adjustSoon(Infinity);
  job?.abandon();
  job = undefined;
  notify();
  showFacts([]);
  if (!view) {
    showView("");
    showState("running", "Checking");
  }
  const found = view ? { view } : await check();
  if (turn !== runs) return;
  keep();
  for (const field of document.querySelectorAll("#toolbar :invalid")) {
    notify(`${field.parentElement.textContent.trim()} is back at ${field.defaultValue}. ${field.validationMessage}`);
    field.value = field.defaultValue;
  }
  if (found.error) return fail(found.error);
  textOfJob = work.text;
  job = VIEWS[found.view](work, overhear.bind(null, []));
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
  const group = (label, isExample) => {
    const options = works.flatMap((it, at) =>
      it.isExample === isExample ? [new Option(it.name, at, false, it === work)] : [],
    );
    return options.length ? [element("optgroup", { label }, ...options)] : [];
  };
  byId("menu").replaceChildren(...group("Yours", false), ...group("Examples", true));
  document.title = `${fileName(work.name)} · Trommel`;
  showText(work.text);
  controls.show(work);
  return run();
}

function rerun() {
  controls.show(work);
  run();
}

function edit(text) {
  [work.text, view] = [text, undefined];
  checks++;
  keep();
  checkSoon(CHECK_DELAY);
  notify(text === textOfJob ? "" : "The source has changed since this run. Ctrl+Enter runs it again.");
}

/** Models come first, so that tables dropped with them find their place. */
async function take(files, wanted) {
  try {
    for (const file of files.toSorted((a, b) => /\.trm$/i.test(b.name) - /\.trm$/i.test(a.name))) {
      const placed = await place(works, work, file, wanted);
      if (placed === work) rerun();
      else await open(placed);
    }
  } catch (error) {
    notify(error.message, "error");
  }
}

function save() {
  download(fileName(work.name), (work.saved = work.text));
  keep();
}

const checkSoon = patiently(check);
const adjustSoon = patiently(() => (view && textOfJob === work.text && job?.adjust?.() ? keep() : run()));
const choose = onFiles(take);
const controls = new Controls((delay) => adjustSoon(view === "graph" && delay < 100 ? 0 : delay), choose);

onEdit(edit);
onZoom(rerun);
for (const id of ["top", "steps", "precision", "color", "size"]) byId(id).onchange = run;
byId("menu").onchange = ({ target }) => open(works[target.value]);
byId("open").onclick = () => choose();
byId("run").onclick = run;
byId("stop").onclick = stop;
byId("save").onclick = save;
byId("reset").onclick = () => {
  [work.values, work.files, work.images].forEach((settings) => settings.clear());
  rerun();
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
addEventListener("beforeunload", (event) => works.some((it) => it.isUnsaved) && event.preventDefault());
addEventListener("pagehide", () => job?.abandon());
addEventListener("pageshow", (event) => event.persisted && run());

if (menu.error) fail(menu.error);
else open(work);
