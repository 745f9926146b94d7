// A few lines of text about what a node did, and links to the files that it wrote.
import { element, fileUrl } from "./dom.js";

const link = (view) => element("a", { href: fileUrl(view), download: view.filename }, ["output", view.subfolder, view.filename].filter((part) => part !== ".").join("/"));

export function textPanel() {
  return ({ output: { vigor_text: lines = [], vigor_files: files = [] } }) =>
    lines.length + files.length ? element("p", { className: "vigor-lines" }, lines.join("\n"), ...files.map(link)) : null;
}
