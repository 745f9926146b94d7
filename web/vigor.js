// Adds VIGOR's panels to their nodes, and keeps each showing its own node's last run.
import { app } from "../../scripts/app.js";
import { doctorPanel } from "./panels/doctor.js";
import { element, quiet } from "./panels/dom.js";
import { pairsPanel } from "./panels/pairs.js";
import { promptsPanel } from "./panels/prompts.js";
import { reportPanel } from "./panels/report.js";
import { comparisonPanel, rankingPanel, scoresPanel } from "./panels/scores.js";
import { blocksPanel, draftsPanel } from "./panels/search.js";
import { takesPanel } from "./panels/takes.js";
import { textPanel } from "./panels/text.js";
import { trainingPanel } from "./panels/training.js";
import { adoptOutputs, catchUp, followRuns } from "./runs/events.js";
import { openWorkflow } from "./runs/workflows.js";

// Each takes a node, and returns a function from the node's state to the panel's content, or to null if it has none.
const PANELS = {
  VigorScoreClip: scoresPanel,
  VigorReprojectionError: scoresPanel,
  VigorFilterClips: scoresPanel,
  VigorTrimToSoundStretch: scoresPanel,
  VigorRankClips: rankingPanel,
  VigorKeepBest: takesPanel,
  VigorSearch: blocksPanel,
  VigorSearchScore: blocksPanel,
  VigorSearchDrafts: draftsPanel,
  VigorApplyRetake: comparisonPanel,
  VigorRetakeMask: scoresPanel,
  VigorBuildPairs: pairsPanel,
  VigorTrainSft: trainingPanel,
  VigorTrainDpo: trainingPanel,
  VigorEvaluate: reportPanel,
  VigorLoadClips: textPanel,
  VigorSplitAtCuts: textPanel,
  VigorStoreWinners: textPanel,
  VigorExportClips: textPanel,
  VigorSaveScores: textPanel,
  VigorSaveOverlay: textPanel,
  VigorLoadPrompts: promptsPanel,
  VigorLoadStartImages: textPanel,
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
  VigorDoctor: doctorPanel,
};
const [WIDTH, TEXT_HEIGHT, LEAST_HEIGHT, HEIGHT, TREE_HEIGHT] = [540, 90, 330, 540, 320];
const NOT_RUN = { output: {} };
const LOOK_EVERY = 200; // Milliseconds. No hook tells an extension that another tab is active, or that it was renamed.

const showers = new WeakMap();

function addPanel(node, create) {
  const [status, content] = [element("p", { className: "vigor-status", role: "status" }), element("div", { className: "vigor-content" })];
  const frame = element("div", { className: "vigor" }, element("div", { className: "vigor-body" }, status, content));
  const isSmall = [textPanel, promptsPanel].includes(create);
  const more = create === draftsPanel ? TREE_HEIGHT : 0;
  const least = isSmall ? TEXT_HEIGHT : LEAST_HEIGHT + more;
  frame.style.minHeight = `${least}px`;
  frame.dataset.captureWheel = true;
  frame.tabIndex = -1; // The Vue renderer lets the wheel scroll only what has the focus.
  node.addDOMWidget("vigor_panel", "vigor_panel", frame, { serialize: false, hideOnZoom: false, getMinHeight: () => least + 20 }).serialize = false;
  const [width, height] = node.computeSize();
  node.setSize(isSmall ? [Math.max(width, 300), height] : [Math.max(width, WIDTH), height + HEIGHT + more - least]);

  const draw = create(node);
  let shown;
  const show = (state) => {
    if (state === shown) return;
    shown = state;
    status.textContent = (state.running ? state.output.vigor_progress?.at(-1) : state.stopped) ?? "";
    const drawn = draw(state) ?? quiet(state === NOT_RUN ? "Run the workflow to see the result." : "");
    if (drawn !== content.firstChild) content.replaceChildren(drawn);
  };
  show(NOT_RUN);
  showers.set(node, show);
}

// The id of a node inside subgraphs is a path, such as "4:12". A subgraph that is used twice shares its nodes.
function* nodesOf(graph, prefix = "") {
  for (const node of graph.nodes) {
    yield [`${prefix}${node.id}`, node];
    if (node.subgraph) yield* nodesOf(node.subgraph, `${prefix}${node.id}:`);
  }
}

const caughtUp = new WeakSet();

function showStates() {
  const workflow = openWorkflow();
  if (!workflow) return;
  if (!caughtUp.has(workflow)) {
    caughtUp.add(workflow);
    catchUp(showStates);
  }
  const states = new Map();
  for (const [id, node] of nodesOf(app.rootGraph)) if (showers.has(node)) states.set(node, workflow.states.get(id) ?? states.get(node));
  for (const [node, state] of states) showers.get(node)(state ?? NOT_RUN);
}

app.registerExtension({
  name: "vigor.panels",

  init() {
    document.head.append(element("link", { rel: "stylesheet", href: new URL("vigor.css", import.meta.url) }));
    followRuns(showStates);
    setInterval(showStates, LOOK_EVERY);
  },

  nodeCreated(node) {
    if (node.comfyClass in PANELS) addPanel(node, PANELS[node.comfyClass]);
  },

  onNodeOutputsUpdated(outputs) {
    const workflow = openWorkflow();
    workflow?.loaded.then(() => adoptOutputs(workflow, outputs));
  },
});
