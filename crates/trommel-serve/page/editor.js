// The source, with its colours and with errors in their places.

import { byId, element } from "./dom.js";

const KEYWORDS =
  "param table matrix keys pick from ordered repeating where let var fn require maximize minimize distinct show " +
  "state step until if else while for in break continue return and or not true false null";
const TOKEN = new RegExp(
  String.raw`(#.*)|("(?:[^"\\]|\\.)*")|(?<![\w.])(${KEYWORDS.replaceAll(" ", "|")})\b|\b(\d\w*(?:\.\d\w*)?)`,
  "g",
);
const TOKEN_KINDS = ["comment", "string", "keyword", "numeral"];
/** A longer text is not coloured. */
const LONGEST_COLOURED = 200_000;

const [area, painted, list] = ["text", "painted", "troubles"].map(byId);
/** Each has a `start`, an `end` and a `level`. */
let marks = [];
/** What each painted line was painted from. */
let recipes = [];

function paintLine({ line, marked, isColoured }) {
  const tokens = [...(isColoured ? line.matchAll(TOKEN) : [])].map((match) => ({
    start: match.index,
    end: match.index + match[0].length,
    level: TOKEN_KINDS[match.slice(1).findIndex(Boolean)],
  }));
  const spans = [...tokens, ...marked.map((mark) => ({ ...mark, level: "culprit" }))];
  const cuts = [...new Set([0, line.length, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  const made = element("div", { className: marked.length ? `marked ${marked[0].level}` : "" });
  cuts.slice(1).forEach((end, place) => {
    const className = spans
      .filter((span) => span.start < end && end <= span.end)
      .map((span) => span.level)
      .join(" ");
    const piece = line.slice(cuts[place], end);
    made.append(className ? element("span", { className }, piece) : piece);
  });
  return made;
}

/** Replaces only the lines that have changed. */
function paint() {
  const isColoured = area.value.length <= LONGEST_COLOURED;
  let next = 0;
  const wanted = area.value.split("\n").map((line) => {
    const first = next;
    next += line.length + 1;
    const within = ({ start, end, level }) => ({
      start: Math.max(start - first, 0),
      end: Math.min(end - first, line.length),
      level,
    });
    const marked = marks.filter(({ start, end }) => start < next && Math.max(end, start + 1) > first).map(within);
    return JSON.stringify({ line, marked, isColoured: isColoured && line.length < 2000 });
  });
  const most = Math.min(wanted.length, recipes.length);
  let [head, tail] = [0, 0];
  while (head < most && wanted[head] === recipes[head]) head++;
  while (head + tail < most && wanted.at(-1 - tail) === recipes.at(-1 - tail)) tail++;
  const [range, fresh] = [new Range(), new DocumentFragment()];
  wanted.slice(head, wanted.length - tail).forEach((recipe) => fresh.append(paintLine(JSON.parse(recipe))));
  range.setStart(painted, head);
  range.setEnd(painted, recipes.length - tail);
  range.deleteContents();
  range.insertNode(fresh);
  recipes = wanted;
}

/** Where a document declares an id, from some place on. */
function findId(id, from) {
  const quoted = JSON.stringify(id);
  const found = [...area.value.slice(from).matchAll(/"id"\s*:\s*("(?:[^"\\]|\\.)*")/g)].find(
    (match) => match[1] === quoted,
  );
  return found && { start: from + found.index, end: from + found.index + found[0].length };
}

function spansOf({ message, places }) {
  const [, line, column] = (!places.length && message.match(/: malformed: .* at line (\d+) column (\d+)$/)) || [];
  if (line) {
    const start = area.value
      .split("\n", line - 1)
      .reduce((sum, earlier) => sum + earlier.length + 1, Math.max(column - 1, 0));
    return [{ start, end: start + 1 }];
  }
  const inDocument = (place) => {
    const owner = findId(place.function, Math.max(area.value.search(/"functions"\s*:/), 0));
    return (owner && place.node !== null && findId(place.node, owner.end)) || owner;
  };
  return places
    .slice(0, 100)
    .map((place) => ("start" in place ? place : inDocument(place)))
    .filter(Boolean);
}

function reveal(span) {
  area.focus({ preventScroll: true });
  area.setSelectionRange(span.start, span.end);
  painted.children[area.value.slice(0, span.start).split("\n").length - 1].scrollIntoView({ block: "center" });
}

/** Shows errors and warnings, in place of the earlier ones. */
export function report(troubles) {
  marks = [];
  const entry = (trouble) => {
    const [level, spans] = [trouble.message.startsWith("warning") ? "warning" : "error", spansOf(trouble)];
    // The editor itself shows the lines that the message quotes.
    const [title, ...rest] = trouble.message
      .split("\n")
      .filter((line) => !spans.length || !/^\s*(\d*\s*\||\.\.\.)/.test(line));
    const details = rest.map((line) => line.replace(/^\s*(-->|=) /, "")).join("\n");
    marks.push(...spans.map((span) => ({ ...span, level })));
    const onclick = () => spans.length && reveal(spans[0]);
    return element("button", { className: level, onclick }, element("strong", {}, title), details);
  };
  list.replaceChildren(...troubles.map(entry));
  area.ariaInvalid = String(list.querySelector(".error") !== null);
  paint();
}

export function showText(text) {
  area.value = text;
  area.setSelectionRange(0, 0);
  report([]);
  byId("scroller").scrollTop = 0;
}

export function onEdit(listener) {
  area.oninput = () => {
    marks = [];
    paint();
    area.scrollTop = 0;
    listener(area.value);
  };
}
