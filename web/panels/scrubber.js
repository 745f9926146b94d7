// Steps through the key frames' overlays. Each kind is one tall picture of all the frames.
import { element, fileUrl, shape } from "./dom.js";

export function scrubber(score, onTime) {
  const { frames, size, worst_error: worst, worst_set_error: worstOfSet } = score.pictures;
  const [width, height] = size;
  const legends = {
    set: `Blue stays put, yellow is ${worstOfSet / 2} px off, red ${worstOfSet}. ○ moves by itself, × changed, dark is not judged.`,
    heatmap: "Points to track are placed on the bright areas.",
    errors: `Each tracked point's error: blue 0 px, yellow ${worst / 2}, red ${worst}.`,
  };
  const sheet = shape("image", { width, height: height * frames.length });
  const boxes = shape("g");
  const inner = shape("svg", { width, height }, sheet, boxes); // It clips the sheet to one frame.
  const picture = shape("svg", { class: "vigor-picture", viewBox: `0 0 ${width} ${height}`, role: "img" }, inner);
  const [caption, legend] = [element("span"), element("span", { className: "vigor-quiet" })];
  const firstBroken = frames.findIndex(({ frame }) => score.breaks.some((found) => frame > found.start_frame && frame <= found.end_frame));
  const slider = element("input", { type: "range", min: 0, max: frames.length - 1, ariaLabel: "Frame", oninput: showFrame });
  slider.value = Math.max(firstBroken, 0);
  const buttons = Object.keys(legends).map((kind) => element("button", { value: kind, onclick: () => showKind(kind) }, kind));

  function showKind(kind) {
    sheet.setAttribute("href", fileUrl(score.pictures[kind]));
    legend.textContent = legends[kind];
    for (const button of buttons) button.ariaPressed = button.value === kind;
  }

  function showFrame() {
    const { frame, time } = frames[slider.value];
    sheet.setAttribute("y", -height * slider.value);
    caption.textContent = `frame ${frame}, ${time.toFixed(1)} s`;
    const now = score.breaks.filter((found) => frame >= found.start_frame && frame <= found.end_frame);
    boxes.replaceChildren(
      ...now.map(({ box: [left, top, right, bottom] }) =>
        shape("rect", { x: left * width, y: top * height, width: (right - left) * width, height: (bottom - top) * height }),
      ),
    );
    onTime(time);
  }

  showKind("set");
  showFrame();
  return [picture, element("div", { className: "vigor-row" }, slider, caption), element("div", { className: "vigor-row" }, ...buttons, legend)];
}
