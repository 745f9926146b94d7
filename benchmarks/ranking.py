"""Does the reward rank as a careful viewer would?

The first table scores labelled pairs, spoiled copies and rendered scenes with the classic back end at its defaults,
beside Eq. 4 alone, the epipolar reward and "least flow wins". The second has the verdicts on real shots.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np
import real_shots
from common import CLIPS, SAMPLES, print_table, report
from scipy.stats import spearmanr
from spoiling import dissolved, every_frame, frozen, slowed, swayed

from vigor_core import Clip, EpipolarReward, Fault, PointwiseReward, Scene, Shot
from vigor_core.synthetic.faults import warped
from vigor_core.video.encode import write_video

SCORERS = ("reward", "eq4", "epipolar", "least_flow")
SIZES = (0.0, 0.1, 0.25, 0.5, 1.0)
SPEEDS = (0.5, 1.0, 2.0)


def scores(clip):
    """One number from each scorer. Higher is better."""
    clip = clip if isinstance(clip, Clip) else Clip.from_array(clip)
    score = PointwiseReward().score(clip)
    small = [cv2.resize(frame.gray, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for frame in clip.frames()]
    flows = (cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 3, 9, 2, 5, 1.1, 0) for a, b in pairwise(small[::4]))
    return [
        score.reward,
        -np.inf if score.error_px is None else -score.error_px,
        EpipolarReward().score(clip).reward,
        -sum(np.linalg.norm(flow, axis=2).mean() for flow in flows),
    ]


def copies(path, other_path):
    """How much better than the original each copy scores."""
    frames, other = every_frame(path), every_frame(other_path)
    bent = warped(frames, 0.01)
    found = {
        "frozen": scores(frozen(frames)),
        "cut": scores(dissolved(frames, other, 0)),
        "dissolved": scores(dissolved(frames, other, 16)),
        "warped": scores(bent),
        "swayed": scores(swayed(frames, 0.01)),
        "warped_slowed": scores(slowed(bent, blend=False)),
        "slowed": scores(slowed(frames, blend=False)),
        "slowed_blended": scores(slowed(frames, blend=True)),
    }
    with tempfile.TemporaryDirectory() as folder:
        full = [picture.image.to_ndarray(format="rgb24") for picture in Clip.open(path).pictures()]
        smaller = [cv2.resize(frame, None, fx=0.65, fy=0.65, interpolation=cv2.INTER_AREA) for frame in full]
        for name, pictures, crf in (("reencoded", full, 26), ("resized", smaller, 18)):
            write_video(Path(folder, f"{name}.mp4"), pictures, crf=crf)
            found[name] = scores(Clip.open(Path(folder, f"{name}.mp4")))
    original = scores(Clip.open(path))
    return {name: np.subtract(values, original) for name, values in found.items()}


def rendered(pool, kind, moves):
    """Spearman's correlation with the fault's size over all sizes and speeds: the mean of the moves, then all mixed."""
    grid = list(product(SIZES, SPEEDS, moves))
    shots = [
        Shot(Scene(100 + i), move, speed, Fault(kind, size), frames=28) for i, (size, speed, move) in enumerate(grid)
    ]
    found = np.array(list(pool.map(lambda shot: scores(shot.render()), shots)))
    sizes = np.array([size for size, _, _ in grid])

    def correlation(rows):
        return [float(spearmanr(sizes[rows], column).statistic) for column in found[rows].T]

    each = [correlation(slice(first, None, len(moves))) for first in range(len(moves))]
    return np.mean(each, axis=0).tolist(), correlation(slice(None))


def beside_other_scorers(folder):
    good = sorted(folder.glob("pairs/*_good.mp4"))
    sound = good + sorted(folder.glob("footage/*.mp4"))
    rows = {}
    with ThreadPoolExecutor(PointwiseReward().threads) as pool:
        if good:
            bad = [path.with_name(path.name.replace("_good", "_bad")) for path in good]
            both = np.array(list(pool.map(scores, map(Clip.open, good + bad))))
            rows["pairs_correct"] = (both[: len(good)] > both[len(good) :]).sum(axis=0).tolist()
            gains = list(pool.map(copies, sound, sound[1:] + sound[:1]))
            gains = {name: np.array([gain[name] for gain in gains]) for name in gains[0]}
            for name in list(gains)[:-2]:
                rows[f"{name}_wins"] = (gains[name] > 0).sum(axis=0).tolist()
            rows["warped_least_drop"] = [float(-gains["warped"][:, 0].max()), "", "", ""]
            for name in ("reencoded", "resized"):
                rows[f"{name}_most_change"] = [float(np.abs(gains[name][:, 0]).max()), "", "", ""]
        for kind in ("warp", "drift", "morph", "cut"):
            rows[f"spearman_{kind}"], rows[f"spearman_{kind}_mixed_moves"] = rendered(
                pool, kind, ("orbit", "truck", "forward")
            )
    print(f"{len(good)} labelled pairs and {len(sound)} sound clips in {folder}")
    figures = {scorer: {name: row[i] for name, row in rows.items() if row[i] != ""} for i, scorer in enumerate(SCORERS)}
    print_table(["test", *SCORERS], [[name, *row] for name, row in rows.items()])
    return {"pairs": len(good), "sound": len(sound), **figures}


def main():
    parts = ("scorers", "shots", "subjects")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, default=CLIPS, help="holds pairs/*_good.mp4, *_bad.mp4 and footage/")
    parser.add_argument("--samples", type=Path, default=SAMPLES, help="holds real/, same-path/ and showcase/")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    figures = beside_other_scorers(options.clips) if "scorers" in options.only else {}
    tests = real_shots.measure(options.samples) if "shots" in options.only else {}
    tests |= real_shots.measure_with_finder(options.samples) if "subjects" in options.only else {}
    rows = [[name, *map(real_shots.in_words, parts.values())] for name, parts in tests.items()]
    report(["test", *real_shots.PARTS], rows, figures | tests)


if __name__ == "__main__":
    main()
