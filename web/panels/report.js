// An evaluation: its tables, plots and failures, and a link to the whole page.
import { element, fileUrl } from "./dom.js";

function table([headings, ...body]) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const parts = [element("thead", {}, row("th", headings)), element("tbody", {}, ...body.map((cells) => row("td", cells)))];
  return element("div", { className: "vigor-table" }, element("table", {}, ...parts));
}

function draw({ tables, legend, plots, failures, page }) {
  const shown = tables.flatMap(([title, rows]) => [element("strong", {}, title), table(rows)]);
  const pictures = plots.map((svg) => element("img", { alt: "Plot", src: `data:image/svg+xml,${encodeURIComponent(svg)}` }));
  return element(
    "div",
    { className: "vigor-report" },
    element("a", { href: fileUrl(page), download: "report.html" }, `Download the page, or find it in output/${page.subfolder}`),
    ...shown,
    element("p", { className: "vigor-quiet" }, legend),
    element("div", { className: "vigor-plots" }, ...pictures),
    element("p", { className: "vigor-lines" }, failures.join("\n")),
  );
}

export function reportPanel() {
  return ({ output }) => output.vigor_report && draw(output.vigor_report.at(-1));
}
