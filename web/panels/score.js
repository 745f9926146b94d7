// One clip's score.
import { badges, element, fixed } from "./dom.js";
import { scrubber } from "./scrubber.js";
import { timeline } from "./timeline.js";

export function scorePanel(score) {
  const figures = [
    `reward ${fixed(score.reward, 3)}`,
    score.consistency != null && `consistency ${fixed(score.consistency, 2)}`,
    score.error_px != null && `error ${fixed(score.error_px, 2)} px`,
  ];
  const action = [
    score.moves.length && `Camera: ${score.moves.join(", ").replaceAll("_", " ")}.`,
    score.subject_motion >= 0.03 && `${fixed(score.subject_motion * 100, 0)}% of the picture moves by itself.`,
  ];
  const plot = score.timeline.length ? timeline(score) : null;
  return element(
    "div",
    { className: "vigor-score" },
    element(
      "div",
      { className: "vigor-row", title: score.model },
      element("strong", { className: "vigor-verdict" }, badges(score)),
      element("span", { className: "vigor-quiet" }, figures.filter(Boolean).join(" · ")),
    ),
    element(
      "p",
      { className: "vigor-words", title: score.break_words.join("\n") },
      score.words,
      element("span", { className: "vigor-quiet" }, ` ${action.filter(Boolean).join(" ")}`),
    ),
    plot?.chart,
    ...(score.pictures ? scrubber(score, (time) => plot?.moveTo(time)) : []),
  );
}
