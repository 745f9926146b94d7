// One clip's score.
import { badge, element, fixed } from "./dom.js";
import { scrubber } from "./scrubber.js";
import { timeline } from "./timeline.js";

export function scorePanel(score) {
  const figures = [
    score.error_px != null && `error ${fixed(score.error_px, 2)} px`,
    score.motion != null && `motion ${fixed(score.motion, 0)} px`,
    score.coverage != null && `coverage ${fixed(score.coverage * 100, 0)}%`,
  ];
  const plot = score.timeline.length ? timeline(score) : null;
  const broken = score.status === "ok" && score.break_words.length > 0;
  return element(
    "div",
    { className: "vigor-score" },
    element(
      "div",
      { className: "vigor-row", title: score.model },
      element("strong", { className: "vigor-reward" }, fixed(score.reward, 3)),
      badge(score.status),
      element("span", { className: "vigor-quiet" }, figures.filter(Boolean).join(" · ")),
    ),
    element("p", { className: "vigor-words" }, broken ? `It ${score.break_words.join("; ")}.` : score.words),
    plot?.chart,
    ...(score.pictures ? scrubber(score, (time) => plot?.moveTo(time)) : []),
  );
}
