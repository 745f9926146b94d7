// The one viewer of scored videos: one or two players, their controls, and the list to pick from.
import { api } from "../../../scripts/api.js";
import { badges, element, fixed } from "../panels/dom.js";
import { List } from "./list.js";
import { inWords, Player } from "./player.js";
import { Transport } from "./transport.js";

const SEARCH_FROM = 12; // Rows.
const KEYS =
  "Click the panel, then: Space plays or pauses. ← → step a frame. ↑ ↓ choose a video. B and Shift+B go to the next " +
  "and the previous break. O switches the overlay, C compares, S switches the sound, F fills the screen.";

// The columns for rows that are single videos. `more` go after the name.
export const clipColumns = (rows, ...more) => [
  ["verdict", rows.some((row) => row.still) ? "158px" : "124px", (row) => element("span", {}, `${row.place ?? ""} `, badges(row), row.star && " ★")],
  ...more,
  ["camera", "auto", (row) => inWords(row.moves) || null],
  ["reward", "54px", (row) => (row.status === "unreadable" ? null : fixed(row.reward, 3))],
  ["consistency", "84px", (row) => fixed(row.consistency, 2)],
];

export class Viewer {
  #content = { rows: [] };
  #picked = []; // One row, or two to compare. The arrow keys and a click change the last.
  #overlay = true;
  #sound = false;
  #players = [0, 1].map(() => new Player((time) => this.#transport.seek(time), () => this.#transport.apply()));
  #shown = [];
  #list = new List((row, event) => this.#pick(row, event.shiftKey));
  #heading = element("p", { className: "vigor-lines" });
  #warning = element("p", { className: "vigor-warning", role: "alert" });
  #stage = element("div", { className: "vigor-players" });
  #clock = element("span", { className: "vigor-clock" });
  #search = element("input", { type: "search", placeholder: "Find a name, verdict or move", oninput: () => this.#drawList() });
  #legend = element(
    "p",
    { className: "vigor-legend" },
    ...["holds", "slips", "breaks", "moves by itself"].map((meaning, index) => element("span", { className: `vigor-key-${index}` }, meaning)),
  );
  #commands = {
    play: () => this.#transport.play(!this.#transport.playing),
    nextBreak: (backwards) => this.#goToBreak(backwards),
    overlay: () => ((this.#overlay = !this.#overlay && !this.#buttons.overlay.hidden), this.#draw()),
    compare: () => this.#compare(this.#picked.length < 2),
    sound: () => ((this.#sound = !this.#sound), this.#draw()),
    fullScreen: () => (document.fullscreenElement ? document.exitFullscreen() : this.element.requestFullscreen()),
  };
  #buttons = Object.fromEntries(
    [
      ["play", "Pause", "Space"],
      ["nextBreak", "Next break", "B"],
      ["overlay", "Overlay", "O"],
      ["compare", "Compare", "C, or Shift+click a row"],
      ["sound", "Sound", "S"],
      ["fullScreen", "Enlarge", "F"],
    ].map(([name, text, title]) => [name, element("button", { title, onclick: () => this.#commands[name]() }, text)]),
  );
  element = element(
    "div",
    { className: "vigor-viewer", tabIndex: 0, role: "group", ariaLabel: `Viewer. ${KEYS}`, onkeydown: (event) => this.#press(event) },
    this.#heading,
    this.#warning,
    this.#stage,
    element("div", { className: "vigor-row" }, ...Object.values(this.#buttons), this.#clock),
    element("div", { className: "vigor-row" }, this.#legend, this.#search, element("span", { className: "vigor-help", title: KEYS }, "keys")),
    this.#list.element,
  );
  #transport = new Transport(this.element, () => this.#shown, () => this.#drawClock());

  constructor() {
    // ComfyUI would drag the node, and keep the keyboard for the canvas.
    this.element.onpointerdown = (event) => {
      event.stopPropagation();
      if (!event.target.closest("input")) this.element.focus({ preventScroll: true });
    };
    for (const player of this.#players) player.video.onclick = this.#commands.play;
    const self = new WeakRef(this);
    api.addEventListener("reconnected", () => self.deref()?.#reloadFailed());
  }

  // A row is a video, or has a pair of them as `clips`. `picked` are the rows to show first, and `actions` gives a
  // video's own buttons.
  show({ rows, columns, picked = rows.slice(0, 1), heading = "", warning = "", actions = () => [] }) {
    this.#content = { rows, columns, actions };
    this.#picked = picked;
    this.#heading.textContent = heading;
    this.#warning.textContent = warning;
    this.#search.hidden = rows.length < SEARCH_FROM;
    if (this.#search.hidden) this.#search.value = "";
    this.#list.element.hidden = rows.length < 2 && !rows[0].clips;
    this.#buttons.overlay.hidden = Boolean(rows[0].kept); // Trim is given a score alone, with nothing to draw.
    this.#overlay &&= !this.#buttons.overlay.hidden;
    this.#buttons.compare.hidden = rows.length < 2 || Boolean(rows[0].clips);
    this.#draw();
    return this.element;
  }

  get picked() {
    return this.#picked;
  }

  get #found() {
    const words = this.#search.value.toLowerCase().split(/\s+/);
    const text = (row) => [row.name, row.prompt, row.label, row.still && "still", inWords(row.moves), row.seed, row.rejection].filter(Boolean).join(" ");
    return this.#content.rows.filter((row) => words.every((word) => text(row).toLowerCase().includes(word)));
  }

  #pick(row, beside) {
    const compares = !row.clips && (beside || this.#picked.length > 1);
    this.#picked = compares ? [this.#picked[0], row] : [row];
    this.#draw();
  }

  #compare(compares) {
    if (this.#buttons.compare.hidden) return;
    const { rows } = this.#content;
    const [first] = this.#picked;
    this.#picked = compares ? [first, rows[(rows.indexOf(first) + 1) % rows.length]] : [this.#picked.at(-1)];
    this.#draw();
  }

  #draw() {
    const clips = this.#picked.flatMap((row) => row.clips ?? [row]);
    if (clips.every((clip, side) => clip.id !== this.#shown[side]?.clip.id)) this.#transport.restart();
    const shown = this.#players.slice(0, clips.length);
    if (shown.length !== this.#shown.length) this.#stage.replaceChildren(...shown.map((player) => player.element));
    this.#shown = shown;
    for (const [side, player] of this.#players.entries()) {
      if (clips[side]) player.show(clips[side], this.#overlay, this.#content.actions(clips[side]));
      else player.clear();
      player.video.muted = !this.#sound || side !== clips.length - 1;
    }
    const switches = { overlay: this.#overlay, compare: this.#picked.length > 1, sound: this.#sound };
    for (const [name, on] of Object.entries(switches)) this.#buttons[name].ariaPressed = on;
    this.#legend.style.visibility = this.#overlay ? "" : "hidden";
    this.#drawList();
    this.#transport.apply();
  }

  #drawList() {
    this.#list.show(this.#content.columns, this.#found, this.#picked);
  }

  #drawClock() {
    const { time, playing, ready, leader } = this.#transport;
    for (const player of ready) player.timeline.moveTo(player.frameAt(time));
    setText(this.#buttons.play, playing ? "Pause" : "Play");
    setText(this.#clock, leader ? `frame ${leader.frameAt(time)}, ${(leader.frameAt(time) / leader.details.fps).toFixed(1)} s` : "");
    setText(this.#buttons.nextBreak, ready.some(({ details }) => details.breaks.length) ? "Next break" : "Worst part");
    this.#buttons.nextBreak.disabled = !ready.some(({ details }) => details.breaks.length || details.curve.some(Boolean));
  }

  #goToBreak(backwards) {
    const { ready, time } = this.#transport;
    const broken = ready.filter(({ details }) => details.breaks.length);
    const times = (broken.length ? broken : ready).flatMap((player) => stops(player.details).map(player.timeOf)).sort((a, b) => a - b);
    if (times.length) this.#transport.seek(backwards ? (times.findLast((each) => each < time) ?? times.at(-1)) : (times.find((each) => each > time) ?? times[0]));
  }

  #step(frames) {
    const { leader, time } = this.#transport;
    if (leader) this.#transport.seek(leader.timeOf(Math.min(Math.max(leader.frameAt(time) + frames, 0), leader.frames - 1)));
  }

  #move(rows) {
    const found = this.#found;
    const row = found[Math.min(Math.max(found.indexOf(this.#picked.at(-1)) + rows, 0), found.length - 1)];
    if (!row) return;
    this.#list.reveal(row);
    this.#pick(row, false);
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || ["Tab", "Escape"].includes(event.key)) return;
    event.stopPropagation(); // To ComfyUI, Delete would remove the node and letters would open its sidebars.
    const { play, nextBreak, overlay, compare, sound, fullScreen } = this.#commands;
    const frames = event.shiftKey ? 10 : 1;
    const inList = { arrowup: () => this.#move(-1), arrowdown: () => this.#move(1), pageup: () => this.#move(-10), pagedown: () => this.#move(10) };
    const others = {
      " ": event.target instanceof HTMLButtonElement ? null : play,
      arrowleft: () => this.#step(-frames),
      arrowright: () => this.#step(frames),
      home: () => this.#step(-Infinity),
      end: () => this.#step(Infinity),
      b: () => nextBreak(event.shiftKey),
      o: overlay,
      c: compare,
      s: sound,
      f: fullScreen,
    };
    const command = { ...inList, ...(event.target !== this.#search && others) }[event.key.toLowerCase()];
    if (!command) return;
    event.preventDefault();
    command();
  }

  #reloadFailed() {
    for (const player of this.#shown) if (!player.isReady) player.reload();
  }
}

function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// The frame at which each break is worst. A video without breaks has its worst frame, if anything is wrong in it.
function stops(details) {
  const whole = details.curve.some(Boolean) ? [{ start_frame: -1, end_frame: details.frames }] : [];
  return (details.breaks.length ? details.breaks : whole).map((span) => worstFrame(span, details));
}

function worstFrame({ start_frame: start, end_frame: end }, { curve, curve_step: step }) {
  const level = (frame) => curve[Math.floor(frame / step)] ?? 0;
  let worst = start + 1;
  for (let frame = worst; frame < end; frame++) if (level(frame) > level(worst)) worst = frame;
  return worst;
}
