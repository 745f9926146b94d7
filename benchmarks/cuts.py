"""Does cut finding make at most half of PySceneDetect's errors on real footage, and how long does it take?

Each real clip is judged as it is, and with a hard cut, a jump cut, a flash or a fast pan planted in it. Every finder
decodes the same files. PySceneDetect's two detectors run at their defaults, and the better one is the baseline.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from common import CLIPS, SAMPLES, report
from real_shots import real_footage
from spoiling import jump_cut

from vigor_core import Clip
from vigor_core.reward.edits import split_at_cuts
from vigor_core.video.encode import write_video
from vigor_core.video.stills import displayed_size, upright

try:
    import scenedetect
except ModuleNotFoundError:
    sys.exit("Install PySceneDetect, without its second OpenCV: pip install --no-deps scenedetect")

KINDS = ("hard_cut", "jump_cut", "flash", "fast_pan", "untouched")
TOTALS = {"total": KINDS, "total_without_jump_cuts": tuple(kind for kind in KINDS if kind != "jump_cut")}
LENGTH = 48  # Frames of an edited video, where the footage has as many.
MARGIN = 16  # Frames from either end to what is planted. PySceneDetect's shortest scene has 15.
LONGEST_PAN = 12
TOLERANCE = 2


def stored_frames(path):
    return [upright(picture, displayed_size(picture, None)) for picture in Clip.open(path).pictures()]


def some_of(frames, count, rng):
    start = rng.integers(max(len(frames) - count, 0) + 1)
    return frames[start : start + count]


def place_for(length, count, rng):
    """The first frame of an event of this length, among so many frames."""
    return int(rng.integers(MARGIN, count - MARGIN - length + 1))


def filling(frame, shape):
    """The middle of the frame, scaled to cover this shape."""
    scale = max(shape[0] / frame.shape[0], shape[1] / frame.shape[1])
    scaled = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    top, left = ((scaled.shape[axis] - shape[axis]) // 2 for axis in (0, 1))
    return scaled[top : top + shape[0], left : left + shape[1]]


def with_hard_cut(frames, other, rng):
    at = place_for(0, LENGTH, rng)
    return some_of(frames, at, rng) + [filling(each, frames[0].shape) for each in some_of(other, LENGTH - at, rng)], [
        at
    ]


def visibly_differ(before, after):
    """Whether a twentieth of the picture changes by a tenth of the range."""
    first, second = (cv2.resize(frame, (160, 90), interpolation=cv2.INTER_AREA) for frame in (before, after))
    return (cv2.absdiff(first, second).max(axis=2) > 25).mean() > 0.05


def with_jump_cut(frames, rng):
    """12 to 36 frames are removed. None, if ten tries find no place where that shows."""
    for _ in range(10):
        removed = int(rng.integers(12, 37))
        part = some_of(frames, LENGTH + removed, rng)
        if len(part) - removed >= 2 * MARGIN:
            at = place_for(0, len(part) - removed, rng)
            if visibly_differ(part[at - 1], part[at + removed]):
                return jump_cut(part, at, removed), [at]
    return None


def with_flash(frames, rng):
    """1 to 3 frames are overexposed and veiled in white. The flash may die away as it lasts."""
    frames, length = some_of(frames, LENGTH, rng), int(rng.integers(1, 4))
    at, gain, veil, decay = place_for(length, len(frames), rng), *rng.uniform((1.3, 0, 0.5), (3, 0.8, 1))
    for step in range(length):
        lit = cv2.convertScaleAbs(frames[at + step], alpha=gain * (1 - veil), beta=255 * veil)
        frames[at + step] = cv2.addWeighted(lit, decay**step, frames[at + step], 1 - decay**step, 0)
    return frames, []


def with_fast_pan(frames, rng):
    """The view speeds up to 4% to 50% of its width a frame and stops again, over 4 to 12 frames.

    The shutter is open for half of each frame. Beyond its edges the picture is mirrored.
    """
    frames = some_of(frames, LENGTH, rng)
    length = int(rng.integers(4, min(LONGEST_PAN, len(frames) - 2 * MARGIN) + 1))
    at, width = place_for(length, len(frames), rng), frames[0].shape[1]
    peak = width * np.exp(rng.uniform(np.log(0.04), np.log(0.5))) * rng.choice((-1, 1))
    speeds = np.zeros(len(frames))
    speeds[at : at + length] = peak * np.sin(np.pi * np.arange(1, length + 1) / (length + 1)) ** 2
    panned = []
    for frame, speed, travel in zip(frames, speeds, speeds.cumsum() - speeds / 2, strict=True):
        mirrored = np.hstack([frame, frame[:, ::-1]])
        blurred = cv2.blur(mirrored, (1 + round(abs(speed) / 2), 1), borderType=cv2.BORDER_REFLECT)
        panned.append(blurred.take(np.arange(width) + round(travel), axis=1, mode="wrap"))
    return panned, []


def videos(footage, rounds, seed, folder):
    """The kind, file, frame count and true cuts of each. A cut is the number of the first frame after it."""
    counts = {path: sum(1 for _ in Clip.open(path).pictures()) for path in footage}
    yield from (("untouched", path, count, []) for path, count in counts.items())
    long_enough = [path for path in footage if counts[path] >= 2 * MARGIN + 4]
    rng = np.random.default_rng(seed)
    for path in long_enough:
        frames, fps = stored_frames(path), Clip.open(path).opened().frame_rate()
        for number in range(rounds):
            other = stored_frames(rng.choice([each for each in long_enough if each != path]))
            edits = {
                "hard_cut": with_hard_cut(frames, other, rng),
                "jump_cut": with_jump_cut(frames, rng),
                "flash": with_flash(frames, rng),
                "fast_pan": with_fast_pan(frames, rng),
            }
            for kind, (edited, cuts) in ((kind, edit) for kind, edit in edits.items() if edit):
                file = folder / f"{kind}_{number}_{path.name}"
                write_video(file, edited, fps, crf=20)
                yield kind, file, len(edited), cuts


def our_cuts(path, count):
    """Frames that are dropped at either end count as a cut too."""
    clip = Clip.open(path)
    shots = [range(count) if shot is clip else shot.source.frames for shot in split_at_cuts(clip)]
    return [at for at in [*(shot.start for shot in shots), shots[-1].stop] if 0 < at < count]


def their_cuts(path, detector):
    return [start.frame_num for start, _ in scenedetect.detect(str(path), detector)[1:]]


FINDERS = {
    "vigor": our_cuts,
    "content": lambda path, _: their_cuts(path, scenedetect.ContentDetector()),
    "adaptive": lambda path, _: their_cuts(path, scenedetect.AdaptiveDetector()),
}


def errors(found, cuts):
    hits = sum(any(abs(at - cut) <= TOLERANCE for at in found) for cut in cuts)
    return Counter(missed=len(cuts) - hits, false=len(found) - hits)


def measure(material, list_errors):
    """The videos of each kind, each finder's errors in each kind, and its CPU milliseconds a frame."""
    made, wrong, seconds, frames = Counter(), defaultdict(Counter), Counter(), 0
    for kind, path, count, cuts in material:
        made[kind] += 1
        frames += count
        for name, find in FINDERS.items():
            start = time.process_time()
            found = find(path, count)
            seconds[name] += time.process_time() - start
            wrong[name, kind] += errors(found, cuts)
            if list_errors and errors(found, cuts).total():
                print(f"{name}: {path.name} has {cuts}, found {found}")
    return made, wrong, {name: 1000 * spent / frames for name, spent in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, default=CLIPS, help="holds footage/")
    parser.add_argument("--samples", type=Path, default=SAMPLES, help="holds real/ and same-path/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=2, help="edited videos of each kind from each clip")
    parser.add_argument("--keep", type=Path, help="keep the edited videos in this folder, and list every error")
    options = parser.parse_args()
    footage = real_footage(options.samples) + sorted(options.clips.glob("footage/*.mp4"))
    if len(footage) < 2:
        sys.exit(f"There is too little footage in {options.samples} and {options.clips}. Pass --samples and --clips.")
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        made, wrong, milliseconds = measure(videos(footage, options.rounds, options.seed, folder), bool(options.keep))

    rows, figures = [], {}
    for row, kinds in ({kind: [kind] for kind in KINDS} | TOTALS).items():
        sums = {name: sum((wrong[name, kind] for kind in kinds), Counter()) for name in FINDERS}
        count = sum(made[kind] for kind in kinds)
        rows.append([row, count, *(f"{each['missed']} missed, {each['false']} false" for each in sums.values())])
        figures[row] = {"videos": count} | {
            name: {"missed": each["missed"], "false": each["false"]} for name, each in sums.items()
        }
        if row in TOTALS:
            baseline = min(sums["content"].total(), sums["adaptive"].total())
            figures[row]["error_ratio"] = sums["vigor"].total() / baseline if baseline else None
    rows.append(["cpu_ms_per_frame", "", *milliseconds.values()])
    print(f"{len(footage)} real clips, seed {options.seed}, PySceneDetect {scenedetect.__version__}")
    report(["kind", "videos", *FINDERS], rows, figures | {"cpu_ms_per_frame": milliseconds})


if __name__ == "__main__":
    main()
