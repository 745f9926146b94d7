// A table of which only the rows in view exist, so that thousands scroll as fast as ten.
import { element } from "../panels/dom.js";

const [ROW_HEIGHT, AROUND] = [24, 30];

export class List {
  #columns = [];
  #rows = [];
  #selected = [];
  #body = element("tbody");
  #table = element("table");
  #frame = element("div", {}, this.#table);
  #first = -1;

  // `pick` gets the row that was clicked, and the event.
  constructor(pick) {
    this.pick = pick;
    this.element = element("div", { className: "vigor-list", tabIndex: -1, onscroll: () => this.#draw(false) }, this.#frame);
    // A panel that leaves the page and comes back has lost its scroll position.
    new ResizeObserver(() => this.#draw(false)).observe(this.element);
  }

  // A column is [heading, width, a function from a row to its cell].
  show(columns, rows, selected) {
    [this.#columns, this.#rows, this.#selected] = [columns, rows, selected];
    const headings = columns.map(([heading, width]) => element("th", { style: `width: ${width}` }, heading));
    this.#table.replaceChildren(element("thead", {}, element("tr", {}, ...headings)), this.#body);
    this.#frame.style.height = `${(rows.length + 1) * ROW_HEIGHT}px`;
    this.#draw(true);
  }

  reveal(row) {
    const top = this.#rows.indexOf(row) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + 2 * ROW_HEIGHT - clientHeight));
  }

  #draw(changed) {
    const first = Math.max(Math.floor(this.element.scrollTop / ROW_HEIGHT / AROUND) - 1, 0) * AROUND;
    if (!changed && first === this.#first) return;
    this.#first = first;
    this.#frame.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.#body.replaceChildren(...this.#rows.slice(first, first + 4 * AROUND).map((row) => this.#row(row)));
  }

  #row(row) {
    const cells = this.#columns.map(([, , cell]) => cell(row) ?? "–");
    const selected = this.#selected.includes(row);
    return element(
      "tr",
      { className: selected ? "vigor-selected" : "", ariaSelected: selected, onclick: (event) => this.pick(row, event) },
      ...cells.map((cell) => element("td", { title: typeof cell === "string" ? cell : "" }, cell)),
    );
  }
}
