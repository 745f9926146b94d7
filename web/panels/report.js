// An evaluation: its answers, tables, plots and failures, and links to its files.
import { element, fileUrl } from "./dom.js";

function table([headings, ...body]) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const parts = [element("thead", {}, row("th", headings)), element("tbody", {}, ...body.map((cells) => row("td", cells)))];
  return element("div", { className: "vigor-table" }, element("table", {}, ...parts));
}

function draw({ answers, warnings, sources, tables, legend, glossary, plots, failures, files }) {
  const paragraphs = (texts, className) => texts.map((text) => element("p", { className }, text));
  const shown = tables.flatMap(([title, rows]) => [element("strong", {}, title), table(rows)]);
  const pictures = plots.map((svg) => element("img", { alt: "Plot", src: `data:image/svg+xml,${encodeURIComponent(svg)}` }));
  const links = files.map((file) => element("a", { href: fileUrl(file), download: file.filename }, file.filename));
  return element(
    "div",
    { className: "vigor-report" },
    ...paragraphs(answers, "vigor-answer"),
    ...paragraphs(warnings, "vigor-warning"),
    ...paragraphs(sources, "vigor-quiet"),
    element("div", { className: "vigor-row", title: `In output/${files[0].subfolder}` }, "Download", ...links),
    ...shown,
    ...paragraphs([legend, ...glossary.map((entry) => entry.join(": "))], "vigor-quiet"),
    element("div", { className: "vigor-plots" }, ...pictures),
    element("p", { className: "vigor-lines" }, failures.join("\n")),
  );
}

export function reportPanel() {
  return ({ output }) => output.vigor_report && draw(output.vigor_report.at(-1));
}
