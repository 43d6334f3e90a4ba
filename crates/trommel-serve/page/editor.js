// The source, with its colours and with errors in their places.

import * as cm from "./codemirror.js";
import { byId, element } from "./dom.js";

const KEYWORDS = new Set(
  `param table matrix keys use pick from ordered unordered repeating where let var fn require assert expect maximize minimize
  distinct show state step until if else while for in break continue return and or not true false null`.split(/\s+/),
);

/** It serves models and JSON alike. */
function token(stream) {
  if (stream.match(/^#.*/)) return "comment";
  if (stream.match(/^"(?:[^"\\]|\\.)*"?/)) return "string";
  if (stream.match(/^\d\w*(?:\.\d\w*)?/)) return "number";
  if (stream.match(/^\.\.|^\.[a-z_]\w*/i)) return null;
  if (stream.match(/^\w+/)) return KEYWORDS.has(stream.current()) ? "keyword" : null;
  stream.next();
  return null;
}

let edited;
const extensions = [
  cm.lintGutter(),
  cm.lineNumbers(),
  cm.history(),
  cm.bracketMatching(),
  cm.StreamLanguage.define({ token, languageData: { commentTokens: { line: "#" } } }),
  cm.syntaxHighlighting(cm.classHighlighter),
  // The page has its own use for Ctrl+Enter.
  cm.keymap.of([...cm.defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...cm.historyKeymap]),
  cm.EditorView.lineWrapping,
  cm.EditorView.contentAttributes.of({ id: "text", "aria-label": "Source", "aria-describedby": "troubles" }),
  // The server lets a style sheet be made that shows the token.
  cm.EditorView.cspNonce.of(location.pathname.split("/")[1]),
  cm.EditorView.updateListener.of(({ docChanged, state }) => docChanged && edited(state.doc.toString())),
];
const view = new cm.EditorView({ parent: byId("editor"), extensions });

function reveal({ from, to }) {
  view.dispatch({
    selection: { anchor: from, head: to },
    effects: cm.EditorView.scrollIntoView(from, { y: "center" }),
  });
  view.focus();
}

/** Shows errors and warnings, in place of the earlier ones. */
export function report(troubles) {
  const marks = [];
  const within = (place) => Math.min(place, view.state.doc.length);
  const entry = ({ message, places }) => {
    const severity = message.startsWith("warning") ? "warning" : "error";
    // The editor itself shows the lines that the message quotes.
    const [title, ...rest] = message
      .split("\n")
      .filter((line) => !places.length || !/^\s*(\d*\s*\||\.\.\.)/.test(line));
    const details = rest.map((line) => line.replace(/^\s*(-->|=) /, "")).join("\n");
    const spans = places.map(({ start, end }) => ({ from: within(start), to: within(end) }));
    marks.push(...spans.map((span) => ({ ...span, severity, message: `${title}\n${details}`, markClass: "culprit" })));
    const onclick = () => spans.length && reveal({ from: within(spans[0].from), to: within(spans[0].to) });
    return element("button", { className: severity, onclick }, element("strong", {}, title), details);
  };
  byId("troubles").replaceChildren(...troubles.map(entry));
  view.dispatch(cm.setDiagnostics(view.state, marks));
}

export function showText(doc) {
  view.setState(cm.EditorState.create({ doc, extensions }));
  report([]);
}

export function onEdit(listener) {
  edited = listener;
}
