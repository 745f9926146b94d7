// Several clips' scores: a table, and the details of the row that is picked.
import { badge, element, fixed, redraw, table } from "./dom.js";
import { scorePanel } from "./score.js";

export function rankingPanel(scores, ranked) {
  const root = element("div", { className: "vigor-ranking" });
  const show = (picked) => {
    const rows = scores.map((score, index) => [
      `${index + 1}`,
      score.name,
      fixed(score.reward, 3),
      fixed(score.error_px, 2),
      badge(score.message ? "unreadable" : score.status),
    ]);
    redraw(root, table([ranked ? "rank" : "#", "clip", "reward", "error px", "status"], rows, [picked], show), scorePanel(scores[picked]));
  };
  show(0);
  return root;
}
