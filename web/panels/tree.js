// The search tree: blocks across, candidates down, and the paths to pick from below it.
import { api } from "../../../scripts/api.js";
import { element, fixed, quiet, shape } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [480, 260, 20];

// From red for the lowest reward in the tree to blue for the highest.
const colour = (share) => `color-mix(in oklab, #2f9bff ${Math.round(share * 100)}%, #ff4a3d)`;

const pictureUrl = (candidate) => api.apiURL(`/vigor/pictures/${candidate.thumbnail}`);

// While the search runs, its new candidates come one at a time.
export function treePanel() {
  return ({ output: { vigor_tree: trees, vigor_candidates: added = [] }, running }) => {
    if (!trees) return null;
    const { blocks, candidates, paths } = trees.at(-1);
    if (!candidates.length && !added.length) return running ? quiet("Generating the first candidates.") : null;
    return element("div", { className: "vigor-content" }, ...draw(blocks, [...candidates, ...added], added.length ? [] : paths));
  };
}

function draw(blocks, candidates, paths) {
  const byId = new Map(candidates.map((candidate) => [candidate.id, candidate]));
  const columns = Map.groupBy(byId.values(), (candidate) => candidate.blocks);
  const rows = Math.max(...[...columns.values()].map((column) => column.length));
  const rewards = candidates.map((candidate) => candidate.reward);
  const [low, high] = [Math.min(...rewards), Math.max(...rewards)];
  const [across, down] = [(WIDTH - 2 * MARGIN) / blocks, (HEIGHT - MARGIN) / rows];
  const place = (candidate) =>
    candidate
      ? [MARGIN + candidate.blocks * across, (columns.get(candidate.blocks).indexOf(candidate) + 0.5) * down]
      : [MARGIN, (HEIGHT - MARGIN) / 2];

  const ends = paths.map((id) => byId.get(id)).filter(Boolean);
  const leader = (ends.length ? ends : columns.get(candidates.at(-1).blocks)).reduce((a, b) => (b.reward > a.reward ? b : a));
  const winning = new Set();
  for (let step = leader; step; step = byId.get(step.parent)) winning.add(step);

  const preview = element("img", { alt: "The last frame of the candidate" });
  const caption = element("figcaption");
  const show = (candidate) => {
    preview.src = pictureUrl(candidate);
    caption.textContent = `block ${candidate.blocks} · ${candidate.label} · reward ${fixed(candidate.reward, 3)} · seed ${candidate.seed}`;
  };
  const edge = (candidate) =>
    shape("polyline", { class: winning.has(candidate) ? "vigor-winning" : "", points: `${place(byId.get(candidate.parent))} ${place(candidate)}` });
  const dot = (candidate) => {
    const [cx, cy] = place(candidate);
    const made = shape("circle", { cx, cy, r: Math.min(8, across * 0.4, down * 0.42), class: winning.has(candidate) ? "vigor-winning" : "" });
    made.style.fill = colour((candidate.reward - low) / (high - low || 1));
    made.onpointerenter = () => show(candidate);
    return made;
  };
  const ticks = [...columns.keys()].map((block) => shape("text", { x: MARGIN + block * across, y: HEIGHT - 4 }, `${block}`));
  const drawn = [...byId.values()];
  const choice = (candidate, index) =>
    element(
      "figure",
      { onpointerenter: () => show(candidate) },
      element("img", { src: pictureUrl(candidate), alt: `Path ${index + 1}` }),
      element("figcaption", {}, `${index + 1}: ${fixed(candidate.reward, 3)}`),
    );

  show(leader);
  return [
    shape("svg", { class: "vigor-tree", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Search tree" }, ...drawn.map(edge), ...drawn.map(dot), ...ticks),
    quiet(`Each dot is one try at a block. Reward: red ${fixed(low, 2)}, blue ${fixed(high, 2)}. The bold path is best.`),
    element("figure", { className: "vigor-preview" }, preview, caption),
    element("div", { className: "vigor-choices" }, ...(ends.length > 1 ? ends.map(choice) : [])),
  ];
}
