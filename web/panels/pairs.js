// Preference pairs: the winner beside the loser, and what was dropped.
import { Viewer } from "../viewer/viewer.js";
import { element, fixed } from "./dom.js";

const COLUMNS = [
  ["reward gap", "84px", ({ clips: [winner, loser] }) => fixed(winner.reward - loser.reward, 3)],
  ["prompt", "auto", (pair) => pair.prompt],
  ["used for", "124px", (pair) => (pair.held_out ? "testing (held out)" : "training")],
];

export function pairsPanel() {
  const viewer = new Viewer();
  return ({ output }) => {
    const { summary, pairs } = output.vigor_pairs?.at(-1) ?? {};
    if (!pairs?.length) return summary && element("p", { className: "vigor-lines" }, summary);
    return viewer.show({ rows: pairs, columns: COLUMNS, heading: summary });
  };
}
