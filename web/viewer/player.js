// One video with its verdict, its reason and its timeline. `Transport` plays it.
import { api } from "../../../scripts/api.js";
import { badge, badges, element, fixed } from "../panels/dom.js";
import { Timeline } from "./timeline.js";

const SETTLE = 120; // Milliseconds. Rows that an arrow key only passes are not loaded.
export const inWords = (moves) => moves?.join(", ").replaceAll("_", " ");

export class Player {
  clip = null;
  details = null;
  video = element("video", { muted: true, playsInline: true, preload: "auto", disablePictureInPicture: true });
  #overlay = true;
  #loading;
  #notice = element("p", { className: "vigor-notice" });
  #caption = element("figcaption");
  #words = element("p", { className: "vigor-words" });
  #actions = element("div", { className: "vigor-row" });

  // `seek` gets a time in seconds, and `onReady` is called when another file can be played.
  constructor(seek, onReady) {
    this.timeline = new Timeline((frame) => seek(this.timeOf(frame)));
    this.video.onloadedmetadata = () => {
      this.#notice.textContent = "";
      this.timeline.show(this.details, this.frames, this.clip.kept);
      onReady(this);
    };
    this.video.onerror = () => this.#explain();
    const screen = element("div", { className: "vigor-screen" }, this.video, this.#notice);
    this.element = element("figure", { className: "vigor-player" }, this.#caption, screen, this.timeline.element, this.#words, this.#actions);
  }

  get isReady() {
    return this.details != null && this.video.readyState > 0;
  }
  get frames() {
    return this.details.frames ?? Math.round(this.video.duration * this.details.fps);
  }
  // The seconds from which and up to which it plays.
  get span() {
    return (this.clip.kept ?? [0, this.frames]).map((frame) => frame / this.details.fps);
  }
  timeOf = (frame) => (frame + 0.5) / this.details.fps;
  frameAt = (time) => Math.min(Math.floor(time * this.details.fps + 1e-3), this.frames - 1);

  show(clip, overlay, actions) {
    const [isNew, switched] = [!clip.id || clip.id !== this.clip?.id, overlay !== this.#overlay];
    [this.clip, this.#overlay] = [clip, overlay];
    this.#actions.replaceChildren(...actions);
    if (isNew) this.reload();
    else if (switched && this.details) this.#setSource();
    this.#describe();
  }

  reload() {
    this.#unload();
    this.#notice.textContent = this.clip.id ? "Preparing the video…" : "There is nothing to play.";
    const { id } = this.clip;
    if (id) this.#loading = setTimeout(() => this.#load(id), SETTLE);
  }

  clear() {
    this.clip = null;
    this.#unload();
  }

  // The server stops encoding a video that nobody waits for.
  #unload() {
    clearTimeout(this.#loading);
    this.details = null;
    this.video.removeAttribute("src");
    this.video.load();
    this.timeline.element.replaceChildren();
  }

  async #load(id) {
    const details = await ask(`/vigor/reviews/${id}`);
    if (id !== this.clip?.id) return;
    if (details.error) return (this.#notice.textContent = details.error);
    this.details = details;
    this.#setSource();
    this.#describe();
  }

  get #route() {
    return `/vigor/reviews/${this.clip?.id}/${this.#overlay ? "overlay" : "plain"}.mp4`;
  }

  #setSource() {
    this.video.src = api.apiURL(this.#route);
  }

  async #explain() {
    const route = this.#route;
    const { error } = await ask(route);
    if (route === this.#route) this.#notice.textContent = error ?? "This browser cannot play H.264 video.";
  }

  #describe() {
    const { clip, details } = this;
    const seed = clip.seed ?? details?.seed;
    const passed = clip.failure != null && badge(clip.failure ? "fails" : "passes", clip.failure && `It fails because ${clip.failure}.`);
    this.#caption.title = [clip.name, details?.model].filter(Boolean).join("\n");
    this.#caption.replaceChildren(badges(clip), ...(passed ? [passed] : []), element("span", {}, clip.title ?? clip.name));
    const facts = [
      clip.moves?.length && `camera: ${inWords(clip.moves)}`,
      seed != null && `seed ${seed}`,
      clip.reward != null && clip.status !== "unreadable" && `reward ${fixed(clip.reward, 3)}`,
      clip.consistency != null && `consistency ${fixed(clip.consistency, 2)}`,
      details?.error_px != null && `error ${fixed(details.error_px, 2)} px`,
    ];
    const sentences = [clip.note, clip.rejection && `Left out: ${clip.rejection}.`, clip.words].filter(Boolean).join(" ");
    this.#words.replaceChildren(sentences, element("span", { className: "vigor-facts" }, facts.filter(Boolean).join(" · ")));
  }
}

// The route's JSON, with `error` if it failed. A video's bytes are not read.
async function ask(route) {
  try {
    const response = await api.fetchApi(route);
    if (response.headers.get("content-type")?.includes("json")) return await response.json();
    response.body?.cancel();
    return response.ok ? {} : { error: `ComfyUI answered ${response.status}. See its log.` };
  } catch {
    return { error: "ComfyUI does not answer. The video loads when it is back." };
  }
}
