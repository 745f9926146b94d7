// A training run's curves, and the time left.
import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";
import { element, shape } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [440, 118, 52, 20, 18];
const short = (value) => (value && Math.abs(value) < 0.001 ? value.toExponential(0) : String(Number(value.toPrecision(3))));

function chart(title, steps, training, heldOut, range = []) {
  const values = [...range, ...[...training, ...heldOut].map(([, value]) => value)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const x = (step) => LEFT + ((WIDTH - LEFT - 6) * step) / steps;
  const y = (value) => HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * (high > low ? (value - low) / (high - low) : 0.5);
  const line = (points, name) => shape("polyline", { class: name, points: points.map(([step, value]) => `${x(step)},${y(value)}`).join(" ") });
  const latest = [["training", training], ["held out", heldOut]].filter(([, points]) => points.length);
  return shape(
    "svg",
    { class: "vigor-chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
    shape("text", { x: LEFT, y: 12 }, `${title}: ${latest.map(([name, points]) => `${name} ${short(points.at(-1)[1])}`).join(", ")}`),
    shape("path", { class: "vigor-axis", d: `M${LEFT} ${TOP}V${HEIGHT - BOTTOM}H${x(steps)}` }),
    ...[low, high].map((value) => shape("text", { x: LEFT - 4, y: y(value) + 3, "text-anchor": "end" }, short(value))),
    ...[0, Math.round(steps / 2), steps].map((step, place) => shape("text", { x: x(step), y: HEIGHT - 4, "text-anchor": ["start", "middle", "end"][place] }, place ? `${step}` : "step 0")),
    line(training, "vigor-first"),
    line(heldOut, "vigor-second"),
    ...heldOut.map(([step, value]) => shape("circle", { cx: x(step), cy: y(value), r: 2.5 })),
  );
}

const key = () => element("p", { className: "vigor-legend" }, element("span", { className: "vigor-key-training" }, "training pairs"), element("span", { className: "vigor-key-held-out" }, "held-out pairs"));

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  return seconds < 90 ? `${Math.round(seconds)} s` : minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function draw({ curves, step, steps, seconds_left, note, lora }, running, saved) {
  const progress = seconds_left == null ? "Loading the model, then the first step." : `${duration(seconds_left)} left.`;
  const savedInWords = saved == null ? "" : saved ? `The steps up to ${saved} are saved: set steps to ${saved} for a LoRA of them.` : "No step is saved yet.";
  const state = lora ? `Saved as ${lora}.` : running ? progress : `${savedInWords} Run it again to go on.`;
  const charts = [
    ["Loss", curves.loss, curves.held_out_loss],
    ["Margin", curves.margin, curves.held_out_margin, [0]],
    ["Accuracy", [], curves.held_out_accuracy, [0, 1]],
  ].filter(([, training, heldOut]) => training.length + heldOut.length);
  return [element("p", { className: "vigor-words" }, `Step ${step} of ${steps}. ${state} ${note}`), key(), ...charts.map(([title, ...rest]) => chart(title, steps, ...rest))];
}

// The LoRA loaders list their files only when asked.
api.addEventListener("executed", ({ detail }) => detail.output?.vigor_training?.at(-1).lora && app.refreshComboInNodes());

export function trainingPanel() {
  return ({ output, running }) => output.vigor_training && element("div", { className: "vigor-content" }, ...draw(output.vigor_training.at(-1), running, output.vigor_saved?.at(-1)));
}
