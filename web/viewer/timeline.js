// How much is wrong in each frame, with the breaks and cuts marked. A click or a drag goes to that frame.
import { element, shape } from "../panels/dom.js";

const EDITS = ["cut", "fade", "flash"];

export class Timeline {
  #frames = 1;
  #cursor = element("div", { className: "vigor-cursor" });

  constructor(seek) {
    const go = (event) => {
      const { left, width } = this.element.getBoundingClientRect();
      seek(Math.min(Math.max(Math.floor(((event.clientX - left) / width) * this.#frames), 0), this.#frames - 1));
    };
    this.element = element("div", {
      className: "vigor-timeline",
      role: "slider",
      ariaLabel: "Frame",
      title: "How much is wrong in each frame. Above the dotted line, it is a break.",
      onpointerdown: (event) => (this.element.setPointerCapture(event.pointerId), go(event)),
      onpointermove: (event) => this.element.hasPointerCapture(event.pointerId) && go(event),
    });
  }

  // `kept` is the first frame that Trim kept, and the one after its last.
  show({ breaks, curve, curve_step: step }, frames, kept) {
    this.#frames = frames;
    this.element.ariaValueMax = frames - 1;
    const span = (from, to, properties) =>
      element("div", { ...properties, style: `left: ${(100 * from) / frames}%; width: ${(100 * (to - from)) / frames}%` });
    const mark = ({ kind, start_frame: start, end_frame: end, words }) => {
      const made = span(start + 1, Math.max(end, start + 2), { className: EDITS.includes(kind) ? "vigor-edit" : "vigor-band", title: words });
      made.append(element("span", {}, kind));
      return made;
    };
    const points = curve.map((level, index) => `${Math.min((index + 0.5) * step, frames)},${1 - level}`).join(" ");
    this.element.replaceChildren(
      ...breaks.map(mark),
      shape("svg", { viewBox: `0 -0.06 ${frames} 1.12`, preserveAspectRatio: "none" }, shape("path", { d: `M0 0.5H${frames}` }), shape("polyline", { points })),
      ...(kept ? [span(0, kept[0], { className: "vigor-dropped" }), span(kept[1], frames, { className: "vigor-dropped" })] : []),
      this.#cursor,
    );
  }

  moveTo(frame) {
    this.#cursor.style.left = `${(100 * (frame + 0.5)) / this.#frames}%`;
    this.element.ariaValueNow = frame;
  }
}
