// A shot's leaderboard, as it is on disk, with a button to overrule the ranking.
import { api } from "../../../scripts/api.js";
import { clipColumns, Viewer } from "../viewer/viewer.js";
import { element, onHook, quiet } from "./dom.js";

const PRIMITIVES = ["PrimitiveNode", "PrimitiveString", "PrimitiveStringMultiline"];

// Null if it is wired in from a node whose text is known only when it runs.
function typedShot(node) {
  const slot = node.findInputSlot("shot");
  if (slot < 0 || !node.isInputConnected(slot)) return node.widgets.find((widget) => widget.name === "shot").value;
  const source = node.graph && node.getInputNode(slot);
  return PRIMITIVES.includes(source?.type) && source.inputs.every((input) => input.link == null) ? source.widgets?.[0].value : null;
}

export function takesPanel(node) {
  const [root, viewer] = [element("div", { className: "vigor-content" }), new Viewer()];
  const say = (text) => root.replaceChildren(quiet(text));
  const shotName = () => typedShot(node) ?? node.properties.last_shot;
  let [latest, lastRun, shown] = [0, {}, {}];

  async function refresh(options) {
    const [mine, shot] = [++latest, shotName()];
    if (shot == null) return say("The shot's name is wired in. Run the workflow to see its takes.");
    const answer = api.fetchApi(`/vigor/takes?${new URLSearchParams({ shot })}`, options).then((response) => response.json());
    const board = await answer.catch(() => ({ error: "ComfyUI does not answer. The takes appear when it is back." }));
    if (mine !== latest) return;
    if (board.error) say(board.error);
    else if (!board.takes.length) say("No takes yet. Each run adds one: set the batch count to queue several.");
    else show(board);
  }

  function show(board) {
    const bestAt = Math.max(board.takes.findIndex((row) => row.take === board.choice), 0);
    const role = (index) => (index !== bestAt ? `rank ${index + 1}` : board.choice ? "your pick" : "best");
    const rows = board.takes.map((row, index) => ({ ...row, place: index + 1, star: index === bestAt, title: role(index) }));
    const best = rows[bestAt];
    const button = (text, take) => element("button", { onclick: () => refresh({ method: "POST", body: JSON.stringify({ take }) }) }, text);
    const actions = (row) => (row !== best ? [button("Keep this one", row.take)] : board.choice ? [button("Undo my pick", null)] : []);
    // A take that arrives while the user watches others must not take them away.
    const watched = viewer.picked.map(({ take }) => rows.find((row) => row.take === take));
    const keepsView = shown.shot === board.shot && shown.best === best.take && shown.count > 1 && watched.every(Boolean);
    shown = { shot: board.shot, best: best.take, count: rows.length };
    const drawn = viewer.show({
      rows,
      columns: clipColumns(rows, ["seed", "30%", (row) => row.seed]),
      picked: keepsView ? watched : [best, ...rows.filter((row) => row !== best).slice(0, 1)],
      heading: lastRun.vigor_shot?.at(-1) === board.shot ? lastRun.vigor_text?.at(-1) : "",
      warning: board.doubt,
      actions,
    });
    if (drawn !== root.firstChild) root.replaceChildren(drawn);
  }

  // Links are in place only after the whole graph has loaded.
  let waiting;
  const refreshSoon = () => {
    clearTimeout(waiting);
    waiting = setTimeout(() => node.graph && refresh(), 30);
  };
  const listening = new AbortController();
  api.addEventListener("vigor.shot", ({ detail }) => detail.shot.trim() === shotName()?.trim() && refreshSoon(), listening);
  api.addEventListener("reconnected", refreshSoon, listening);
  api.addEventListener("graphChanged", () => shotName() !== shown.shot && refreshSoon(), listening);
  onHook(node, "onRemoved", () => listening.abort());
  onHook(node.widgets.find((widget) => widget.name === "shot"), "callback", refreshSoon);
  for (const hook of ["onConfigure", "onConnectionsChange"]) onHook(node, hook, refreshSoon);

  return ({ output }) => {
    lastRun = output;
    if (output.vigor_shot && typedShot(node) == null) node.properties.last_shot = output.vigor_shot.at(-1);
    refreshSoon();
    return root;
  };
}
