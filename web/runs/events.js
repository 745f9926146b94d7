// Gives each of the server's events to the workflow that queued its run, whichever one is open.
import { api } from "../../../scripts/api.js";
import { activeTab, knownWorkflows, workflowOf, workflowWithKey } from "./workflows.js";

const RUNS = "vigor.runs";
const isOurs = (output) => Object.keys(output ?? {}).some((key) => key.startsWith("vigor_"));

// By prompt id. The server goes on sending a run's events to this page after a reload.
const runs = new Map(Object.entries(JSON.parse(sessionStorage.getItem(RUNS) ?? "{}")).map(([id, key]) => [id, workflowWithKey(key)]));
const rememberRuns = () => sessionStorage.setItem(RUNS, JSON.stringify(Object.fromEntries([...runs].map(([id, { key }]) => [id, key]))));

// An event can overtake the answer that names its run, so each waits for all that came before it.
let inOrder = Promise.resolve();
const next = (step) => (inOrder = inOrder.then(step).catch(console.error));

export function followRuns(onChange) {
  const queuePrompt = api.queuePrompt;
  api.queuePrompt = function (number, { output }) {
    const workflow = activeTab() && workflowOf(activeTab());
    const answer = queuePrompt.apply(this, arguments);
    next(async () => {
      const id = (await answer.catch(() => null))?.prompt_id;
      if (!id || !workflow) return;
      runs.set(id, workflow);
      rememberRuns();
      await workflow.loaded;
      workflow.keepOnly(Object.keys(output));
    });
    return answer;
  };
  addEventListener("pagehide", rememberRuns);

  const on = (event, handle) =>
    api.addEventListener(event, ({ detail }) =>
      next(async () => {
        const workflow = runs.get(detail.prompt_id);
        if (!workflow) return;
        await workflow.loaded;
        handle(workflow, detail);
        onChange();
      }),
    );

  on("vigor.news", (workflow, { prompt_id: prompt, node, output, append }) => {
    const before = workflow.states.get(node);
    const merged = before?.prompt === prompt ? { ...before.output } : {};
    for (const [key, list] of Object.entries(output)) merged[key] = append ? [...(merged[key] ?? []), ...list] : list;
    workflow.set(node, { prompt, output: merged, running: true });
  });

  // ComfyUI also stores this very object under the open workflow. The flag tells it from an output out of the history.
  api.addEventListener("executed", ({ detail }) => isOurs(detail.output) && (detail.output.vigor_live = [true]));
  on("executed", (workflow, { prompt_id: prompt, node, display_node: shownAt, output }) => {
    if (isOurs(output)) workflow.set(String(shownAt ?? node), { prompt, output: JSON.parse(JSON.stringify(output)) });
  });

  const ends = { execution_success: "", execution_interrupted: "Cancelled.", execution_error: "Stopped by an error." };
  for (const [event, stopped] of Object.entries(ends)) {
    on(event, (workflow, { prompt_id: prompt, node_id: node }) => {
      // What the node showed before is not the result of this run.
      if (stopped && node != null && workflow.states.get(node)?.prompt !== prompt) workflow.set(node, { prompt, output: {}, stopped });
      stop(workflow, (state) => state.prompt === prompt, stopped);
      // So is that of a node which it never reached. Cached nodes send their output again.
      for (const [id, state] of workflow.states) if (state.prompt !== prompt) workflow.set(id, { ...state, stopped: "From an earlier run." });
      runs.delete(prompt);
      rememberRuns();
    });
  }

  api.addEventListener("reconnected", () => catchUp(onChange));
}

function stop(workflow, applies, stopped) {
  for (const [id, state] of workflow.states) if (state.running && applies(state)) workflow.set(id, { ...state, running: false, stopped });
}

// For runs that ended while the page was closed or cut off: take their results from the history, or give them up.
export function catchUp(onChange) {
  next(async () => {
    for (const workflow of knownWorkflows()) {
      await workflow.loaded;
      const unfinished = [...workflow.states.values()].filter((state) => state.running).map((state) => state.prompt);
      const own = [...runs].filter(([, each]) => each === workflow).map(([prompt]) => prompt);
      const prompts = new Set([...unfinished, ...own]);
      if (!prompts.size) continue;
      const queue = await (await api.fetchApi("/queue")).json();
      for (const [, prompt] of [...queue.queue_running, ...queue.queue_pending]) prompts.delete(prompt);
      for (const prompt of prompts) {
        const { outputs = {} } = (await (await api.fetchApi(`/history/${prompt}`)).json())[prompt] ?? {};
        for (const [node, output] of Object.entries(outputs)) if (isOurs(output)) workflow.set(node, { prompt, output });
        stop(workflow, (state) => state.prompt === prompt, "The run did not finish.");
        runs.delete(prompt);
      }
    }
    rememberRuns();
    onChange();
  });
}

// A workflow that is opened from the history brings its outputs along.
export function adoptOutputs(workflow, outputs) {
  for (const [node, output] of Object.entries(outputs ?? {})) {
    if (isOurs(output) && !output.vigor_live && !workflow.states.has(node)) workflow.set(node, { output: JSON.parse(JSON.stringify(output)) });
  }
}
