// Preference pairs: the winner beside the loser, and what was dropped.
import { element, fixed, redraw, table } from "./dom.js";
import { playersInStep } from "./players.js";

export function pairsPanel(node, root) {
  function show(panel, index) {
    const summary = element("p", { className: "vigor-lines" }, panel.summary);
    if (!panel.pairs.length) return root.replaceChildren(summary);
    const { clips } = panel.pairs[index];
    const figures = playersInStep(clips.map((clip) => clip.video)).map((video, side) =>
      element("figure", {}, video, element("figcaption", {}, `${side ? "loser" : "winner"} · ${fixed(clips[side].reward, 3)} · seed ${clips[side].seed}`)),
    );
    const rows = panel.pairs.map((pair) => [fixed(pair.clips[0].reward - pair.clips[1].reward, 3), pair.prompt, pair.held_out ? "testing (held out)" : "training"]);
    redraw(root, summary, element("div", { className: "vigor-players" }, ...figures), table(["reward gap", "prompt", "used for"], rows, [index], (picked) => show(panel, picked)));
  }
  return (output) => output?.vigor_pairs && show(output.vigor_pairs.at(-1), 0);
}
