// The state of each panel, by workflow and then by node. ComfyUI keeps outputs by node id alone, which workflows share.
//
// A state is { prompt, output, running, stopped }: the run that it is from, the node's `ui` so far, whether the node is
// still at work, and why it ended without a result.
import { app } from "../../../scripts/app.js";
import { loadStates, saveStates } from "./storage.js";

const SAVE_AFTER = 250; // Milliseconds. News comes many times a second.
const NO_ID = "00000000-0000-0000-0000-000000000000"; // That of a graph from an API file, until it is next loaded.

class WorkflowStates {
  states = new Map();
  #saving = null;

  constructor(key) {
    this.key = key;
    this.loaded = loadStates(key)
      .then((stored) => stored ?? loadStates(key.replace(/\S+$/, NO_ID)))
      .then((stored) => (this.states = new Map([...(stored ?? []), ...this.states])));
  }

  set(id, state) {
    this.states.set(id, state);
    this.save();
  }

  // Nodes that a run leaves out, such as muted ones, must not show an earlier run beside it.
  keepOnly(ids) {
    this.states = new Map([...this.states].filter(([id]) => ids.includes(id)));
    this.save();
  }

  save() {
    this.#saving ??= setTimeout(() => {
      this.#saving = null;
      if (this.states.size) saveStates(this.key, this.states);
    }, SAVE_AFTER);
  }
}

const byKey = new Map();
const byTab = new WeakMap();

export function workflowWithKey(key) {
  if (!byKey.has(key)) byKey.set(key, new WorkflowStates(key));
  return byKey.get(key);
}

export const knownWorkflows = () => new Set(byKey.values());
export const activeTab = () => app.extensionManager?.workflow?.activeWorkflow;

// While a workflow loads, its nodes are there before its tab is the active one.
export function openWorkflow() {
  const tab = activeTab();
  return tab && [app.rootGraph.id, NO_ID].includes(tab.activeState?.id) ? workflowOf(tab) : null;
}

// Two tabs of one file share the graph's id, and a new tab may get a closed one's path, so the key has both.
export function workflowOf(tab) {
  const key = `${tab.path} ${tab.activeState?.id}`;
  if (!byTab.has(tab)) byTab.set(tab, workflowWithKey(key));
  const workflow = byTab.get(tab);
  if (workflow.key !== key && tab.activeState) {
    // It was saved under a new name.
    byKey.delete(workflow.key);
    byKey.set((workflow.key = key), workflow);
    workflow.save();
  }
  return workflow;
}
