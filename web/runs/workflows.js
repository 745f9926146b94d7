// The state of each panel, by workflow and then by node. ComfyUI keeps outputs by node id alone, which workflows share.
//
// A state is { prompt, output, running, stopped }: the run that it is from, the node's `ui` so far, whether the node is
// still at work, and why it ended without a result.
import { app } from "../../../scripts/app.js";
import { loadStates, saveStates } from "./storage.js";

const SAVE_AFTER = 250; // Milliseconds. News comes many times a second.

class WorkflowStates {
  states = new Map();
  #saving = null;

  constructor(key) {
    this.key = key;
    this.loaded = loadStates(key).then((stored) => (this.states = new Map([...(stored ?? []), ...this.states])));
  }

  set(id, state) {
    this.states.set(id, state);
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

// A graph from an API file has no id, and would get a new one at each reload.
export function giveGraphAnId() {
  if (/^[0-]+$/.test(app.rootGraph.id)) app.rootGraph.id = LiteGraph.uuidv4();
}

// Two tabs of one template share the graph's id, and a new tab may get a closed one's path, so the key has both.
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
