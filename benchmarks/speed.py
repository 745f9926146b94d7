"""How fast is each feature beside its plain form, and how do time and memory grow? Each ratio is from one run."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from common import CLIPS, ROOT, report, timed

from vigor_core import Clip, EpipolarReward, PointwiseReward, Shot, score_clips
from vigor_core.reward.epipolar import sampson_distance
from vigor_core.video.encode import write_video

# Each size is scored in a process of its own, since peak memory never goes down.
CHILD = """
import json, sys, time
from vigor_core import Clip, PointwiseReward
start = time.perf_counter()
PointwiseReward().score(Clip.open(sys.argv[1]))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([time.perf_counter() - start, int(peak.split()[1]) / 1024]))
"""


def plain_epipolar(path):
    """SIFT at the file's own size on every 8th frame, each frame described once."""
    with av.open(str(path)) as container:
        frames = [frame.to_ndarray(format="gray") for i, frame in enumerate(container.decode(video=0)) if i % 8 == 0]
    distances = []
    for (first, a), (second, b) in pairwise(cv2.SIFT.create().detectAndCompute(frame, None) for frame in frames):
        matches = [m for m, n in cv2.BFMatcher().knnMatch(a, b, k=2) if m.distance < 0.75 * n.distance]
        here, there = (
            np.array([first[m.queryIdx].pt for m in matches]),
            np.array([second[m.trainIdx].pt for m in matches]),
        )
        distances.append(sampson_distance(cv2.findFundamentalMat(here, there, cv2.FM_8POINT)[0], here, there).mean())
    return np.mean(distances)


def decode(path):
    """Every frame, as the codec gives it, on one thread."""
    with av.open(str(path)) as container:
        for _ in container.decode(video=0):
            pass


def classic(paths):
    model, figures = PointwiseReward(), {}
    works = {
        "decode": decode,
        "classic": lambda path: model.score(Clip.open(path)),
        "sift": plain_epipolar,
        "epipolar": lambda path: EpipolarReward().score(Clip.open(path)),
    }
    walls = {name: [] for name in works}
    for name, work in works.items():
        cpu = time.process_time()
        walls[name] = [timed(lambda path=path, work=work: work(path)) for path in paths]
        figures |= {f"{name}_s": np.mean(walls[name]), f"{name}_cpu_s": (time.process_time() - cpu) / len(paths)}
    figures["classic_over_decode_cpu"] = figures["classic_cpu_s"] / figures["decode_cpu_s"]
    figures["classic_speedup"] = figures["sift_s"] / figures["classic_s"]
    figures["classic_speedup_cpu"] = figures["sift_cpu_s"] / figures["classic_cpu_s"]
    figures["classic_speedup_least"] = min(np.divide(walls["sift"], walls["classic"]))
    cpu = time.process_time()
    wall = timed(lambda: score_clips(model, [Clip.open(path) for path in paths]))
    busy = (time.process_time() - cpu) / wall
    return figures | {"folder_s_per_clip": wall / len(paths), "folder_cores_busy": busy, "cores": model.threads}


def growth(folder):
    frames = Shot(frames=81, size=(832, 480)).render()
    there_and_back = [*frames, *frames[-2:0:-1]]
    write_video(folder / "short.mp4", frames)
    write_video(folder / "long.mp4", (there_and_back[index % 160] for index in range(810)))
    write_video(folder / "4k.mp4", (cv2.resize(frame, (3840, 2160)) for frame in frames), crf=23)
    figures = {}
    for name in ("short", "long", "4k"):
        command = [sys.executable, "-c", CHILD, folder / f"{name}.mp4"]
        runs = [json.loads(subprocess.check_output(command, cwd=ROOT)) for _ in range(3)]
        figures[f"{name}_s"], figures[f"{name}_mib"] = np.median(runs, axis=0)
    ratios = {f"long_{unit}_ratio": figures[f"long_{unit}"] / figures[f"short_{unit}"] for unit in ("s", "mib")}
    return figures | ratios


def main():
    parts = ("classic", "growth", "stability", "training", "vggt")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--clips", type=Path, default=CLIPS / "pairs", help="without it, a rendered clip is used")
    options, figures = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        paths = sorted(options.clips.glob("*.mp4"))[::3]
        if not paths:
            paths = [Path(scratch, "rendered.mp4")] * 4
            write_video(paths[0], Shot(frames=81, size=(1280, 738)).render())
        works = {
            "classic": lambda: classic(paths),
            "growth": lambda: growth(Path(scratch)),
            "stability": lambda: import_module("speed_stability").measure(paths[::4]),
            "training": lambda: import_module("speed_training").measure(Path(scratch)),
            "vggt": lambda: import_module("speed_vggt").measure(),
        }
        for part in options.only:
            figures |= works[part]()
    report(["figure", "value"], figures.items(), figures)


if __name__ == "__main__":
    main()
