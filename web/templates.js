// ComfyUI ignores a template's saved view, and zooms out until all of it fits, where a large one shows no text.
// Ours open at their saved view, which shows their note.
import { app } from "../../scripts/app.js";

app.registerExtension({
  name: "vigor.templates",

  // Windows lists a file in a subfolder with a backslash.
  beforeConfigureGraph({ extra, nodes }) {
    for (const node of extra?.vigor_template ? nodes.filter(({ type }) => type === "LoraLoaderModelOnly") : []) {
      const [listed] = LiteGraph.registered_node_types[node.type].nodeData.input.required.lora_name;
      node.widgets_values[0] = listed.find((name) => name.replaceAll("\\", "/") === node.widgets_values[0]) ?? node.widgets_values[0];
    }
  },

  afterConfigureGraph() {
    const { extra } = app.rootGraph;
    if (!extra?.vigor_template) return;
    delete extra.vigor_template; // From now on, the view is the user's.
    app.rootGraph.id = LiteGraph.uuidv4(); // Or its panels would show the runs of an earlier copy.
    if (!extra.ds) return;
    app.canvas.ds.scale = extra.ds.scale;
    app.canvas.ds.offset = [...extra.ds.offset];
    app.canvas.setDirty(true, true);
  },
});
