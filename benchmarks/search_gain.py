"""Does searching help? True fault size against budget, on a synthetic generator with the real classic reward."""

import argparse
from dataclasses import replace
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np
from common import report
from PIL import Image, ImageDraw
from scene_generator import SceneGenerator

from vigor_core import PointwiseReward, Scene
from vigor_core.search import steps
from vigor_core.search.scoring import Scorer

BEAMS = {1: (1, 1), 2: (1, 2), 4: (2, 2), 8: (2, 4), 16: (4, 4)}
METHODS = {"sos": "#d9822b", "sop": "#2f7fd9", "beam": "#2e9959"}


class RememberingScorer(Scorer):
    """The searches of one scene meet many paths again. Each is scored once."""

    def scored(self, generator, path, progress):
        key = self.window, path.seeds[: path.blocks]
        if key not in SEEN:
            SEEN[key] = super().scored(generator, path, progress)
        known, *rest = SEEN[key]
        return replace(path, windows=known.windows), *rest


SEEN = {}


def one_scene(number):
    """(methods, budgets, 2): the winner's true fault size and travel."""
    cv2.setNumThreads(1)
    SEEN.clear()
    generator = SceneGenerator(Scene(500 + number), ("orbit", "truck", "forward")[number % 3])
    scorer = RememberingScorer(PointwiseReward())

    def winner(method, budget):
        paths, children = {"sos": (budget, 1), "sop": (1, budget), "beam": BEAMS[budget]}[method]
        beam = steps.start(generator, number, paths)
        beam = steps.search(beam, scorer, method, paths, children) if budget > 1 else beam
        return generator.truth(steps.finish(beam).paths[0])

    return [[winner(method, budget) for budget in BEAMS] for method in METHODS]


def plot(faults, path):
    """Drawn at twice the size, for smooth lines."""
    image = Image.new("RGB", (1280, 760), "white")
    draw, top = ImageDraw.Draw(image), np.ceil(faults.max() * 20) / 20
    xs = np.linspace(150, 1200, len(BEAMS))

    def y(fault):
        return 640 - 560 * fault / top

    def write(x, y, text, anchor, colour="black"):
        draw.text((x, y), text, colour, font_size=26, anchor=anchor)

    for level in np.arange(0, top + 0.01, 0.05):
        draw.line([130, y(level), 1220, y(level)], "#ddd", 2)
        write(115, y(level), f"{level:.2f}", "rm")
    for x, budget in zip(xs, BEAMS, strict=True):
        write(x, 660, str(budget), "mt")
    for row, ((method, colour), line) in enumerate(zip(METHODS.items(), faults, strict=True)):
        draw.line(list(zip(xs, y(line), strict=True)), colour, 6, "curve")
        write(1200, 110 + 36 * row, method, "rm", colour)
    write(40, 30, "Mean true fault size of the winning clip (synthetic generator)", "lm")
    write(675, 715, "budget: candidates for each block", "mt")
    image.reduce(2).save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=20)
    parser.add_argument("--plot", type=Path, default=Path("demo/search_gain.png"))
    options = parser.parse_args()
    with Pool() as pool:
        faults, travel = np.mean(pool.map(one_scene, range(options.scenes), chunksize=1), axis=0).transpose(2, 0, 1)
    options.plot.parent.mkdir(parents=True, exist_ok=True)
    plot(faults, options.plot)
    kept, four = travel / travel[0, 0], list(BEAMS).index(4)
    rows = [[budget, *faults[:, i], *kept[:, i]] for i, budget in enumerate(BEAMS)]
    figures = {
        "none": faults[0, 0],
        **dict(zip(METHODS, faults[:, four], strict=True)),
        "motion_kept": kept[:, four].min(),
    }
    report(
        ["budget", *METHODS, *(f"motion {method}" for method in METHODS)], rows, {**figures, "scenes": options.scenes}
    )


if __name__ == "__main__":
    main()
