// A few lines of text about what a node did.
import { element } from "./dom.js";

export function textPanel(node, root) {
  return (output) => output?.vigor_text && root.replaceChildren(element("p", { className: "vigor-lines" }, output.vigor_text.join("\n")));
}
