// The scores of one or many videos.
import { clipColumns, Viewer } from "../viewer/viewer.js";

function panel({ ranked = false, shown = 1 }) {
  const viewer = new Viewer();
  return ({ output }) => {
    if (!output.vigor_scores?.length) return null;
    const rows = output.vigor_scores.map((row, index) => ({ ...row, place: ranked ? index + 1 : null }));
    const has = (key) => rows.some((row) => row[key] != null);
    const more = [
      ["video", has("rejection") ? "26%" : "30%", (row) => row.name],
      has("seed") && ["seed", "auto", (row) => row.seed],
      has("rejection") && ["result", "auto", (row) => row.rejection || "✓ kept"],
    ];
    const columns = clipColumns(rows, ...more.filter(Boolean));
    return viewer.show({ rows, columns, picked: rows.slice(0, shown), heading: output.vigor_text?.join("\n"), warning: output.vigor_doubt?.at(-1) });
  };
}

export const scoresPanel = () => panel({});
export const rankingPanel = () => panel({ ranked: true });
export const comparisonPanel = () => panel({ shown: 2 });
