// Several clips' scores: a table, and the details of the row that is picked.
import { badges, element, fixed, redraw, table, warning } from "./dom.js";
import { scorePanel } from "./score.js";

export function rankingPanel(scores, ranked, doubt) {
  const root = element("div", { className: "vigor-ranking" });
  const show = (picked) => {
    const rows = scores.map((score, index) => [
      element("span", {}, `${index + 1} `, badges(score)),
      score.name,
      fixed(score.reward, 3),
      fixed(score.consistency, 2),
    ]);
    redraw(root, ...warning(doubt), table([ranked ? "rank and verdict" : "verdict", "video", "reward", "consistency"], rows, [picked], show), scorePanel(scores[picked]));
  };
  show(0);
  return root;
}
