// A search's tree, with pictures of a causal search's paths, or the viewer for drafts.
import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";
import { clipColumns, Viewer } from "../viewer/viewer.js";
import { element, fixed, onHook, quiet } from "./dom.js";
import { drawTree, inWords, leaderOf } from "./tree.js";

const LEGEND = "Blue is the best of its round, red the worst, and grey could not be judged.";
const pictureUrl = (candidate) => api.apiURL(`/vigor/pictures/${candidate.thumbnail}`);
const lines = (text) => element("p", { className: "vigor-lines" }, text);

// While a search runs, its new candidates come one at a time.
function treeOf({ vigor_tree: trees, vigor_candidates: added = [] }) {
  const tree = trees?.at(-1);
  return tree && added.length ? { ...tree, candidates: [...tree.candidates, ...added], paths: [], warning: "" } : tree;
}

export function blocksPanel() {
  return ({ output, running }) => {
    const tree = treeOf(output);
    if (!tree) return null;
    if (!tree.candidates.length) return quiet(running ? "Generating the first candidates." : tree.note);
    const [preview, caption] = [element("img", { alt: "The last frame of the candidate" }), element("figcaption")];
    const show = (candidate) => {
      preview.src = pictureUrl(candidate);
      caption.textContent = inWords(candidate, tree.unit);
    };
    const choice = (candidate, index) =>
      element(
        "figure",
        { onpointerenter: () => show(candidate) },
        element("img", { src: pictureUrl(candidate), alt: `Path ${index + 1}` }),
        element("figcaption", {}, `${index + 1}: ${fixed(candidate.reward, 3)}`),
      );
    const pictured = { ...tree, candidates: tree.candidates.filter((candidate) => candidate.thumbnail) };
    const ends = tree.paths.map((id) => pictured.candidates.findLast((candidate) => candidate.id === id)).filter(Boolean);
    show(leaderOf(pictured));
    return element(
      "div",
      { className: "vigor-content" },
      element("p", { className: "vigor-warning", role: "alert" }, tree.warning || null),
      drawTree(tree, 260, { onpointerenter: show }),
      quiet(`Each dot is one try. ${LEGEND} The bold line ends at the highest reward. ${tree.note}`),
      element("figure", { className: "vigor-preview" }, preview, caption),
      element("div", { className: "vigor-choices" }, ...(ends.length > 1 ? ends.map(choice) : [])),
    );
  };
}

export function draftsPanel(node) {
  const [viewer, top] = [new Viewer(), element("div", { className: "vigor-drafts" })];
  const root = element("div", { className: "vigor-content" }, top, viewer.element);
  const seedPath = node.widgets.find((widget) => widget.name === "seed_path");
  let [state, drawnFor] = [{ output: {} }, null];

  function pick(text) {
    seedPath.value = text;
    seedPath.callback(text);
    app.extensionManager.workflow.activeWorkflow?.changeTracker.checkState();
  }

  function draw(chosen) {
    const tree = treeOf(state.output);
    if (!tree) return null;
    const note = [...(state.output.vigor_text ?? []), state.running || !state.output.vigor_candidates ? tree.note : ""].filter(Boolean).join("\n");
    if (!tree.candidates.length) return lines(note);
    const rows = tree.candidates
      .map(({ video, position, seed_path, id }) => ({ ...video, position, seed_path, candidate: id, title: position < tree.length ? `draft at step ${position}` : "finished" }))
      .sort((a, b) => b.position - a.position || b.reward - a.reward);
    const rowOf = (id) => rows.find((row) => row.candidate === id);
    // A draft that arrives while the user watches another must not take it away.
    const watched = viewer.picked.map((row) => rows.find((each) => each.id === row.id));
    const keepsView = watched.length && watched.every(Boolean) && (state.running || state === drawnFor);
    drawnFor = state;
    const button = (text, value) => element("button", { onclick: () => pick(value) }, text);
    const actions = (row) => [row.seed_path === seedPath.value.trim() ? button("Undo my pick", "") : button(row.position < tree.length ? "Finish this one" : "Use this one", row.seed_path)];
    const picked = seedPath.value.trim() && !state.running ? `The next run makes only seed ${seedPath.value.trim().slice(0, 80)}, whatever the settings above.` : "";
    top.replaceChildren(lines(note), drawTree(tree, 150, { onclick: (candidate) => draw(candidate.id) }), quiet(`Click a dot to play it. ${LEGEND}`));
    viewer.show({
      rows,
      columns: clipColumns(rows, ["step", "44px", (row) => row.position], ["seed", "30%", (row) => row.seed_path]),
      picked: chosen ? [rowOf(chosen)] : keepsView ? watched : [rowOf(leaderOf(tree).id)],
      heading: picked,
      warning: tree.warning,
      actions,
    });
    return root;
  }

  onHook(seedPath, "callback", () => draw());
  return (newState) => {
    state = newState;
    return draw();
  };
}
