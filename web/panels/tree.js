// The search tree: blocks or steps across, and candidates down.
import { fixed, shape } from "./dom.js";

const [WIDTH, MARGIN, AXIS] = [480, 20, 16];
const isScored = (candidate) => candidate.reward != null; // The place that Rewind went back to is not.

// From red for the worst of a round to blue for its best. Rewards that add up along a path differ too little to show.
function colour(candidate, rivals) {
  if (!candidate.judged) return "#8a8f98";
  const rewards = [...new Set(rivals.filter((rival) => rival.judged).map((rival) => rival.reward))].sort((a, b) => a - b);
  const share = rewards.length > 1 ? rewards.indexOf(candidate.reward) / (rewards.length - 1) : 1;
  return `color-mix(in oklab, #2f9bff ${Math.round(share * 100)}%, #ff4a3d)`;
}

// Each candidate has its row to itself from its parent on, so no edge passes through another's dot.
function packedRows(byId) {
  const [rows, taken] = [new Map(), []];
  for (const candidate of byId.values()) {
    const [from, to] = [byId.get(candidate.parent)?.position ?? 0, candidate.position];
    let row = 0;
    while (taken[row]?.some(([start, end]) => start < to && from < end)) row++;
    (taken[row] ??= []).push([from, to]);
    rows.set(candidate, row);
  }
  return rows;
}

// A tree of drafts has few ends. Each gets a row of its own, so that a dropped draft is seen to stop.
function rowForEachEnd(byId) {
  const [rows, children] = [new Map(), Map.groupBy(byId.values(), (candidate) => candidate.parent)];
  let next = 0;
  const place = (candidate) => {
    rows.set(candidate, next);
    if (children.has(candidate.id)) children.get(candidate.id).forEach(place);
    else next++;
  };
  children.get(null).forEach(place);
  return rows;
}

// The best of the paths that the search ended with or, while it runs, of its newest round.
export function leaderOf({ candidates, paths }) {
  const ends = candidates.filter((each) => (paths.length ? paths.includes(each.id) : each.round === candidates.at(-1).round));
  return (ends.length ? ends : candidates).reduce((a, b) => (b.reward > a.reward ? b : a));
}

export const inWords = (candidate, unit) =>
  `${unit} ${candidate.position} · ${candidate.label} · reward ${fixed(candidate.reward, 3)} · seed ${candidate.seed}`;

// `listeners` are set on each dot, and get its candidate.
export function drawTree(tree, height, listeners) {
  const { unit, length, candidates } = tree;
  const byId = new Map(candidates.map((candidate) => [candidate.id, candidate]));
  const [drawn, rows] = [[...byId.values()], unit === "step" ? rowForEachEnd(byId) : packedRows(byId)];
  const rounds = Map.groupBy(drawn, (candidate) => candidate.round);
  const [across, down] = [(WIDTH - 2 * MARGIN) / length, (height - AXIS) / (Math.max(...rows.values()) + 1)];
  const place = (candidate) => (candidate ? [MARGIN + candidate.position * across, (rows.get(candidate) + 0.5) * down] : [MARGIN, (height - AXIS) / 2]);
  const winning = new Set();
  for (let step = leaderOf(tree); step; step = byId.get(step.parent)) winning.add(step);
  const marked = (candidate) => (winning.has(candidate) ? "vigor-winning" : "");

  const edge = (candidate) => {
    const [[left, top], [right, y]] = [place(byId.get(candidate.parent)), place(candidate)];
    return shape("polyline", { class: marked(candidate), points: `${left},${top} ${left + across * 0.7},${y} ${right},${y}` });
  };
  const dot = (candidate) => {
    const [cx, cy] = place(candidate);
    if (!isScored(candidate)) return shape("rect", { x: cx - 3, y: cy - 3, width: 6, height: 6 }, shape("title", {}, `Rewind to ${unit} ${candidate.position}`));
    const made = shape("circle", { cx, cy, r: Math.min(8, across * 0.4, down * 0.46), class: marked(candidate) }, shape("title", {}, inWords(candidate, unit)));
    made.style.fill = colour(candidate, rounds.get(candidate.round));
    for (const [event, listener] of Object.entries(listeners)) made[event] = () => listener(candidate);
    return made;
  };
  const positions = new Set([...drawn.map((candidate) => candidate.position), length]);
  const ticks = [...positions].map((position) => shape("text", { x: MARGIN + position * across, y: height - 3 }, `${position}`));
  const boldLast = drawn.toSorted((a, b) => winning.has(a) - winning.has(b));
  const frame = { class: "vigor-tree", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "Search tree" };
  return shape("svg", frame, ...boldLast.map(edge), ...drawn.map(dot), shape("text", { x: MARGIN - 6, y: height - 3 }, unit), ...ticks);
}
