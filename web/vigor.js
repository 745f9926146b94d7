// Adds VIGOR's panels to their nodes.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { element, nodeWithId } from "./panels/dom.js";
import { pairsPanel } from "./panels/pairs.js";
import { rankingPanel } from "./panels/ranking.js";
import { reportPanel } from "./panels/report.js";
import { scorePanel } from "./panels/score.js";
import { takesPanel } from "./panels/takes.js";
import { textPanel } from "./panels/text.js";
import { trainingPanel } from "./panels/training.js";
import { treePanel } from "./panels/tree.js";

const scores = (panel) => (node, root) => (output) => {
  if (output?.vigor_scores) root.replaceChildren(panel(output.vigor_scores, output.vigor_doubt?.at(-1)));
};
const oneOrMany = (list) => (list.length === 1 ? scorePanel(list[0]) : rankingPanel(list, false));

// Each entry takes a node and its panel's element, and returns what to call with the node's output.
const PANELS = {
  VigorScoreClip: scores(oneOrMany),
  VigorReprojectionError: scores(oneOrMany),
  VigorRankClips: scores((list, doubt) => rankingPanel(list, true, doubt)),
  VigorKeepBest: takesPanel,
  VigorSearch: treePanel,
  VigorSearchScore: treePanel,
  VigorBuildPairs: pairsPanel,
  VigorTrainSft: trainingPanel,
  VigorTrainDpo: trainingPanel,
  VigorEvaluate: reportPanel,
  VigorLoadPrompts: textPanel,
  VigorComposePrompts: textPanel,
  VigorSavePrompts: textPanel,
  VigorGenerateCandidates: textPanel,
  VigorAddCandidate: textPanel,
  VigorRescoreStore: textPanel,
  VigorSearchSweep: textPanel,
  VigorShowMatches: textPanel,
  VigorReconstruct: textPanel,
  VigorExportColmap: textPanel,
  VigorTrainSplats: textPanel,
  VigorDoctor: textPanel,
};
const SIZE = [500, 660];
const shows = new WeakMap();

// ComfyUI leaves a node's progress text in place when the run ends, where it would go on promising time left.
function clearProgressTextAfterEachRun() {
  const nodes = new Set();
  api.addEventListener("progress_text", ({ detail }) => nodes.add(nodeWithId(detail.nodeId)));
  for (const end of ["execution_success", "execution_error", "execution_interrupted"]) {
    api.addEventListener(end, () => {
      for (const node of nodes) {
        const text = shows.has(node) && node.widgets.find((widget) => widget.name === "$$node-text-preview");
        if (text) node.removeWidget(text);
      }
      nodes.clear();
    });
  }
}

app.registerExtension({
  name: "vigor.panels",

  init() {
    document.head.append(element("link", { rel: "stylesheet", href: new URL("vigor.css", import.meta.url) }));
    clearProgressTextAfterEachRun();
  },

  nodeCreated(node) {
    const create = PANELS[node.comfyClass];
    if (!create) return;
    const root = element("div", { className: "vigor-body" }, element("p", { className: "vigor-quiet" }, "Run the workflow to see the result."));
    const frame = element("div", { className: "vigor" }, root);
    const least = create === textPanel ? 60 : 250;
    frame.style.minHeight = `${least}px`;
    node.addDOMWidget("vigor_panel", "vigor_panel", frame, { serialize: false, hideOnZoom: false, getMinHeight: () => least + 20 }).serialize = false;
    node.setSize(node.computeSize().map((side, axis) => Math.max(side, create === textPanel && node.comfyClass !== "VigorDoctor" ? 0 : SIZE[axis])));

    const show = create(node, root);
    const previous = node.onExecuted;
    node.onExecuted = function (output) {
      previous?.apply(this, arguments);
      show(output);
    };
    shows.set(node, show);
  },

  // Coming back to a workflow's tab, or loading one from the history.
  onNodeOutputsUpdated(outputs) {
    for (const [id, output] of Object.entries(outputs ?? {})) shows.get(nodeWithId(id))?.(output);
  },
});
