// A shot's leaderboard: two takes side by side, and a button to overrule the ranking.
import { api } from "../../../scripts/api.js";
import { badges, element, fixed, redraw, table, warning } from "./dom.js";
import { playersInStep } from "./players.js";

export function takesPanel(node, root) {
  const shot = node.widgets.find((widget) => widget.name === "shot");
  const say = (text) => root.replaceChildren(element("p", { className: "vigor-quiet" }, text));
  let latest = 0;

  async function request(name, options) {
    const mine = ++latest;
    try {
      const board = await (await api.fetchApi(`/vigor/takes?${new URLSearchParams({ shot: name })}`, options)).json();
      if (mine !== latest) return;
      if (board.error) say(board.error);
      else show(board);
    } catch (error) {
      say(`ComfyUI did not answer: ${error.message}`);
    }
  }

  function show(board, compared) {
    const { takes } = board;
    if (!takes.length) return say("No takes yet. Each run adds one: set the batch count to queue several.");
    const choose = (take) => request(board.shot, { method: "POST", body: JSON.stringify({ take }) });
    const best = Math.max(takes.findIndex((take) => take.id === board.choice), 0);
    const shown = [...new Set([best, compared ?? (best === 0 ? 1 : 0)])].filter((index) => index < takes.length);

    const videos = playersInStep(shown.map((index) => takes[index].video));
    const player = (index, side) => {
      const take = takes[index];
      const button =
        index !== best
          ? element("button", { onclick: () => choose(take.id) }, "Keep this one")
          : board.choice && element("button", { onclick: () => choose(null) }, "Undo my pick");
      const role = index !== best ? `rank ${index + 1}` : board.choice ? "your pick" : "best";
      return element("figure", {}, videos[side], element("figcaption", {}, `${role} · seed ${take.seed ?? "–"}`), button);
    };
    const rows = takes.map((take, index) => [
      element("span", {}, `${index + 1} `, take.label ? badges(take) : "not scored yet", index === best && " ★"),
      take.seed ?? "–",
      fixed(take.reward, 3),
      fixed(take.consistency, 2),
    ]);
    redraw(
      root,
      ...warning(board.doubt),
      element("div", { className: "vigor-players" }, ...shown.map(player)),
      element("p", { className: "vigor-words" }, takes[compared ?? best].words ? `Rank ${(compared ?? best) + 1}: ${takes[compared ?? best].words}` : ""),
      table(["rank and verdict", "seed", "reward", "consistency"], rows, shown, (index) => show(board, index)),
    );
  }

  const refresh = () => request(shot.value);
  for (const [owner, hook] of [[shot, "callback"], [node, "onConfigure"]]) {
    const previous = owner[hook];
    owner[hook] = function () {
      const result = previous?.apply(this, arguments);
      refresh();
      return result;
    };
  }
  refresh();
  return (output) => output?.vigor_takes && request(output.vigor_takes.at(-1).shot);
}
