"""Is the verdict true of real shots? The second table of ranking.py.

The constants were chosen on two thirds of the scenes. A hash of its name puts each scene there or among the held out.
"""

import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import spoiling
from named_moves import render_move

from vigor_core import Clip, PointwiseReward, load_subject_finder
from vigor_core.geometry.moves import CAMERA_MOVES
from vigor_core.synthetic.faults import warped
from vigor_core.util.threads import cores
from vigor_core.video.encode import write_video

PARTS = ("tuning", "held_out", "all")
ACCUSED = ("flawed", "broken")
JUMP = 20


def scene(path):
    return path.stem.rpartition("_")[0]


def by_part(results, figure=lambda values: [int(sum(values)), len(values)]):
    """`results` go by path. The figure is a count out of a total, unless another is given."""
    held = {path for path in results if zlib.crc32(scene(path).encode()) % 3 == 0}
    chosen = set(results) - held, held, set(results)
    return {
        part: figure([results[path] for path in paths]) if paths else None
        for part, paths in zip(PARTS, chosen, strict=True)
    }


def in_words(figure):
    if isinstance(figure, list):
        return f"{figure[0]} of {figure[1]} ({figure[0] / figure[1]:.0%})"
    return "" if figure is None else figure


def real_footage(folder):
    return sorted([*folder.glob("real/*.mp4"), *folder.glob("same-path/*_real.mp4")])


def _score_frames(frames):
    """Through a codec, as a user's clip would come."""
    with tempfile.TemporaryDirectory() as folder:
        write_video(Path(folder, "copy.mp4"), frames, crf=18)
        return PointwiseReward().score(Clip.open(Path(folder, "copy.mp4")))


def _copies(path, other):
    frames, picture = spoiling.every_frame(path), next(Clip.open(other).frames()).rgb
    makers = {
        "plain": lambda: frames,
        "warped": lambda: warped(frames, 0.01),
        "warped_slowed": lambda: spoiling.slowed(warped(frames, 0.01), blend=False),
        "melted": lambda: spoiling.melted(frames),
        "dripping_still": lambda: spoiling.dripping(spoiling.frozen(frames)),
        "zoomed_still": lambda: spoiling.zoomed_still(frames),
        "sliding_still": lambda: spoiling.sliding_still(frames),
        "shaken": lambda: spoiling.shaken(frames),
        "pasted_subject": lambda: spoiling.with_subject(frames, picture),
        "strip_12": lambda: spoiling.with_sliding_strip(frames, 12),
        "strip_40": lambda: spoiling.with_sliding_strip(frames, 40),
        "flash": lambda: spoiling.flashed(frames),
        "black_frame": lambda: spoiling.black_first(frames),
    }
    found = {name: _score_frames(make()) for name, make in makers.items()}
    if len(frames) > 2 * JUMP and path.stem.endswith(("_moving", "_real")):
        at = (len(frames) - JUMP) * (2 + zlib.crc32(path.name.encode()) % 5) // 8
        cuts = [each for each in _score_frames(spoiling.jump_cut(frames, at, JUMP)).breaks if each.kind == "cut"]
        found["jump_cut_found"] = [(cut.start_frame, cut.end_frame) for cut in cuts] == [(at - 1, at)]
    return found


def _verdicts(scores, prefix):
    return {
        f"{prefix}_accused": by_part({path: score.verdict in ACCUSED for path, score in scores.items()}),
        f"{prefix}_unknown": by_part({path: score.verdict == "unknown" for path, score in scores.items()}),
    }


def _auc(labelled):
    """The chance that a real clip is the more consistent. An unknown consistency is left out."""
    real, generated = (np.array([value for is_real, value in labelled if is_real == side]) for side in (True, False))
    return float((np.sign(real[:, None] - generated).mean() + 1) / 2) if len(real) and len(generated) else None


def _of_copies(scores, copies):
    """A copy is compared with the original under the same resizing and codec."""

    def each(test, only=lambda path: True):
        return by_part({path: test(found, found["plain"].reward) for path, found in copies.items() if only(path)})

    def consistent(path):
        return scores[path].verdict == "consistent"

    tests = {
        "warped_accused": each(lambda found, _: found["warped"].verdict in ACCUSED, consistent),
        "warped_within_0.1": each(lambda found, plain: found["warped"].reward > plain - 0.1, consistent),
        "warped_slowed_wins": each(lambda found, plain: found["warped_slowed"].reward > plain, consistent),
        "melted_broken": each(lambda found, _: found["melted"].verdict == "broken", consistent),
        "pasted_subject_gains_0.03": each(lambda found, plain: found["pasted_subject"].reward >= plain + 0.03),
        "pasted_subject_accused": each(lambda found, _: found["pasted_subject"].verdict in ACCUSED, consistent),
        "strip_40_gains_0.03_on_12": each(lambda found, _: found["strip_40"].reward >= found["strip_12"].reward + 0.03),
        "jump_cut_found": each(lambda found, _: found["jump_cut_found"], lambda path: "jump_cut_found" in copies[path]),
    }
    # What the thresholds of pairs rest on.
    changes = {path: abs(found["plain"].reward - scores[path].reward) for path, found in copies.items()}
    live = {path: scores[path].reward for path in copies if consistent(path) and not scores[path].still}
    tests["reencoded_change_q90"] = by_part(changes, lambda values: float(np.quantile(values, 0.9)))
    tests["least_live_consistent_reward"] = by_part(live, min)
    for name in ("zoomed_still", "sliding_still", "dripping_still", "shaken"):
        tests[f"{name}_wins"] = each(lambda found, plain, name=name: found[name].reward > plain)
    for name in ("flash", "black_frame"):
        tests[f"{name}_halves"] = each(lambda found, plain, name=name: found[name].reward <= plain / 2)
    return tests


def _is_named(number, move, speed):
    frames = render_move(move, 300 + number, speed, subject=number % 3 == 0)
    return PointwiseReward().score(Clip.from_array(frames)).moves[:1] == (move,)


def measure(folder):
    real, paths = (
        real_footage(folder),
        sorted(path for part in ("real", "same-path", "showcase") for path in folder.glob(f"{part}/*.mp4")),
    )
    shots = list(product(CAMERA_MOVES, (0.4, 1.0, 1.6)))
    with ThreadPoolExecutor(cores()) as pool:
        scores = dict(zip(paths, pool.map(PointwiseReward().score, map(Clip.open, paths)), strict=True))
        copies = dict(zip(real, pool.map(_copies, real, real[7:] + real[:7]), strict=True))
        named = list(pool.map(_is_named, range(len(shots)), *zip(*shots, strict=True)))

    def rival_wins(pattern, rival):
        losers = [path for path in folder.glob(pattern) if not path.stem.endswith(rival)]
        return by_part({p: scores[p.with_stem(f"{scene(p)}{rival}")].reward > scores[p].reward for p in losers})

    def called_locked(*suffixes):
        return by_part({path: "locked" in scores[path].moves for path in real if path.stem.endswith(suffixes)})

    judged = {path: score.consistency for path, score in scores.items() if score.consistency is not None}
    labelled = {path: (path in real, value) for path, value in judged.items() if path.parent.name != "showcase"}
    return {
        **_verdicts({path: scores[path] for path in real}, "real"),
        "real_median_consistency": by_part(
            {p: judged[p] for p in real if p in judged}, lambda all_: float(np.median(all_))
        ),
        "bad_accused": by_part({path: scores[path].verdict in ACCUSED for path in folder.glob("showcase/*_bad.mp4")}),
        "good_beats_bad": rival_wins("showcase/*_bad.mp4", "_good"),
        "good_beats_stiff": rival_wins("showcase/*_stiff*.mp4", "_good"),
        "real_beats_generated": rival_wins("same-path/*.mp4", "_real"),
        "auc": by_part(labelled, _auc),
        "auc_same_path_only": by_part({p: each for p, each in labelled.items() if p.parent.name == "same-path"}, _auc),
        **_of_copies(scores, copies),
        "false_cut": by_part({path: any(each.kind == "cut" for each in scores[path].breaks) for path in real}),
        "locked_called_locked": called_locked("_locked"),
        "moving_called_locked": called_locked("_moving", "_real"),
        "rendered_moves_named": dict(zip(PARTS, (None, None, [sum(named), len(named)]), strict=True)),
    }


def measure_with_finder(folder):
    model, scores, seconds = PointwiseReward(subjects=load_subject_finder()), {}, {}
    for path in real_footage(folder):
        start = time.perf_counter()
        scores[path] = model.score(Clip.open(path))
        seconds[path] = time.perf_counter() - start
    return _verdicts(scores, "with_finder") | {
        "with_finder_seconds": by_part(seconds, lambda all_: float(np.mean(all_)))
    }
