// Load Prompts: a list of the files that it can read, a button to upload one, and what it read.
import { api } from "../../../scripts/api.js";
import { element, quiet } from "./dom.js";
import { textPanel } from "./text.js";

export function promptsPanel(node) {
  const [place, file] = ["place", "file"].map((name) => node.widgets.find((widget) => widget.name === name));
  const [drawText, result] = [textPanel(), element("div")];

  function choose(where, name) {
    [place.value, file.value] = [where, name];
    node.setDirtyCanvas(true);
    list.value = "";
  }

  const heading = () => element("option", { value: "" }, "Choose a file");
  const list = element("select", { ariaLabel: "Prompt files", onchange: () => choose(...JSON.parse(list.value)) }, heading());
  list.onpointerenter = list.onfocus = async () => {
    const files = await api.fetchApi("/vigor/prompt-files").then((response) => response.json(), () => []);
    const values = files.map((each) => JSON.stringify(each));
    if (values.join() === [...list.options].slice(1).map((option) => option.value).join()) return;
    list.replaceChildren(heading(), ...files.map((each, index) => element("option", { value: values[index] }, each.join("/"))));
  };

  // ComfyUI's own route takes any file, and renames it if the name is taken.
  async function upload() {
    const body = new FormData();
    body.append("image", picker.files[0]);
    const response = await api.fetchApi("/upload/image", { method: "POST", body }).catch(() => null);
    if (response?.ok) choose("input", (await response.json()).name);
    else result.replaceChildren(quiet("The upload failed. Copy the file into ComfyUI's input folder instead."));
    picker.value = "";
  }

  const picker = element("input", { type: "file", accept: ".txt,.csv,.tsv,.jsonl,.ndjson", hidden: true, onchange: upload });
  const controls = element("div", { className: "vigor-row" }, list, element("button", { onclick: () => picker.click() }, "Upload"), picker);
  const root = element("div", { className: "vigor-content" }, controls, result);
  return (state) => {
    result.replaceChildren(drawText(state) ?? "");
    return root;
  };
}
