// Text only ever enters the page as text nodes and properties, never as markup.
import { api } from "../../../scripts/api.js";

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

export function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const fileUrl = (view) => api.apiURL(`/view?${new URLSearchParams(view)}`);
export const fixed = (value, digits) => (value == null ? "–" : value.toFixed(digits));
export const quiet = (text) => element("p", { className: "vigor-quiet" }, text);
export const badge = (word, title = "") => element("span", { className: `vigor-badge vigor-${word.replaceAll(" ", "-")}`, title }, word);

// The verdict, and beside it a warning for a video that is only a still picture.
export const badges = (clip) => element("span", {}, badge(clip.label, clip.words), clip.still && " ", clip.still && badge("still"));

// Calls `after` whenever `owner[hook]` is called, as ComfyUI's nodes and widgets expect of several listeners.
export function onHook(owner, hook, after) {
  const previous = owner[hook];
  owner[hook] = function () {
    const result = previous?.apply(this, arguments);
    after();
    return result;
  };
}
