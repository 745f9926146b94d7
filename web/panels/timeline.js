// The error over time, with the breaks shaded.
import { shape } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [440, 74, 38, 6, 16];

export function timeline(score) {
  const moments = score.timeline.filter((moment) => moment.error_px != null);
  const duration = Math.max(score.timeline.at(-1).time, ...score.breaks.map((found) => found.end), 0.01);
  const highest = Math.ceil(Math.max(4, ...moments.map((moment) => moment.error_px)));
  const x = (time) => LEFT + ((WIDTH - LEFT - 4) * time) / duration;
  const y = (error) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * error) / highest;
  const label = (text, across, down, anchor) => shape("text", { x: across, y: down, "text-anchor": anchor }, text);
  const band = (found) =>
    shape("rect", { class: "vigor-band", x: x(found.start), y: TOP, width: x(found.end) - x(found.start), height: y(0) - TOP });

  const cursor = shape("line", { class: "vigor-cursor", y1: TOP, y2: y(0), visibility: "hidden" });
  const chart = shape(
    "svg",
    { class: "vigor-timeline", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Error over time" },
    ...score.breaks.map(band),
    shape("path", { class: "vigor-axis", d: `M${LEFT} ${TOP}V${y(0)}H${x(duration)}` }),
    shape("polyline", { points: moments.map((moment) => `${x(moment.time)},${y(moment.error_px)}`).join(" ") }),
    label(`${highest} px`, LEFT - 4, TOP + 7, "end"),
    label("0", LEFT - 4, y(0), "end"),
    label("error over time", (WIDTH + LEFT) / 2, HEIGHT - 3, "middle"),
    label(`${duration.toFixed(1)} s`, x(duration), HEIGHT - 3, "end"),
    cursor,
  );
  const moveTo = (time) => {
    for (const [name, value] of [["x1", x(time)], ["x2", x(time)], ["visibility", "visible"]]) cursor.setAttribute(name, value);
  };
  return { chart, moveTo };
}
