// Text only ever enters the page as text nodes and properties, never as markup.
import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";

// The id of a node inside subgraphs is a path, such as "4:12".
export const nodeWithId = (id) =>
  String(id).split(":").reduce((outer, part) => outer?.subgraph?.getNodeById(part), { subgraph: app.rootGraph });

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

export function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const fileUrl = (view) => api.apiURL(`/view?${new URLSearchParams(view)}`);
export const fixed = (value, digits) => (value == null ? "–" : value.toFixed(digits));
const badge = (word) => element("span", { className: `vigor-badge vigor-${word}` }, word);
// The verdict, and beside it a warning for a clip that is only a still picture.
export const badges = (score) => element("span", { title: score.words }, badge(score.label), score.still && " ", score.still && badge("still"));
export const warning = (text) => (text ? [element("p", { className: "vigor-warning", role: "alert" }, text)] : []);

// `rows` are lists of cells. Clicking one, or pressing Enter on it, calls `pick` with its position.
export function table(headings, rows, selected, pick) {
  const body = rows.map((cells, index) =>
    element(
      "tr",
      {
        className: selected.includes(index) ? "vigor-selected" : "",
        tabIndex: 0,
        onclick: () => pick(index),
        onkeydown: (event) => event.key === "Enter" && pick(index),
      },
      ...cells.map((cell) => element("td", {}, cell)),
    ),
  );
  const head = element("tr", {}, ...headings.map((heading) => element("th", {}, heading)));
  return element("div", { className: "vigor-table" }, element("table", {}, element("thead", {}, head), element("tbody", {}, ...body)));
}

// Redraws `root`, leaving its table scrolled where it was.
export function redraw(root, ...children) {
  const scrolled = root.querySelector(".vigor-table")?.scrollTop ?? 0;
  root.replaceChildren(...children);
  root.querySelector(".vigor-table")?.scrollTo(0, scrolled);
}

// Calls `hear` with each event of this name that the server sends for the node while it runs.
const hearers = new Map();
export function onNews(name, node, hear) {
  if (!hearers.has(name)) {
    hearers.set(name, new WeakMap());
    api.addEventListener(name, ({ detail }) => hearers.get(name).get(nodeWithId(detail.node))?.(detail));
  }
  hearers.get(name).set(node, hear);
}
