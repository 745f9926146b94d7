// ComfyUI zooms a template out until all of it fits, where a large one shows no text. Ours open at their note.
import { app } from "../../scripts/app.js";

const READABLE = 0.7; // The canvas draws no text below about 0.6.
const MARGIN = [90, 140]; // Pixels that the toolbars cover, at the left and the top.

app.registerExtension({
  name: "vigor.templates",

  afterConfigureGraph() {
    const { extra, nodes } = app.rootGraph;
    if (!extra?.vigor_template) return;
    delete extra.vigor_template; // From now on, the view is the user's.
    const { ds } = app.canvas;
    if (ds.scale >= READABLE) return;
    ds.scale = READABLE;
    ds.offset = MARGIN.map((margin, axis) => margin / READABLE - Math.min(...nodes.map((node) => node.pos[axis])));
    app.canvas.setDirty(true, true);
  },
});
