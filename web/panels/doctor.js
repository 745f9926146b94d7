// Doctor's report, with a heading for each section and links that can be clicked.
import { element } from "./dom.js";

const LINK = /(https:\/\/huggingface\.co\/[\w./%-]*\w)/;
const linked = (text) => text.split(LINK).map((part, index) => (index % 2 ? element("a", { href: part, target: "_blank", rel: "noreferrer" }, part) : part));

function section(text) {
  const [title, ...items] = text.split("\n- ");
  const list = element("ul", {}, ...items.map((item) => element("li", {}, ...linked(item))));
  return element("section", { className: title === "Problems" ? "vigor-problems" : "" }, element("h4", {}, title), list);
}

export function doctorPanel() {
  return ({ output: { vigor_text: [text] = [] } }) => (text ? element("div", { className: "vigor-doctor" }, ...text.split("\n\n").map(section)) : null);
}
