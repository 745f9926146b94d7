"""Does searching help? True fault size against budget, on a synthetic generator with the real classic reward."""

import argparse
from dataclasses import replace
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np
from common import report
from line_plot import line_plot
from scene_generator import SceneGenerator

from vigor_core import PointwiseReward, Scene
from vigor_core.search import steps
from vigor_core.search.methods import search
from vigor_core.search.scoring import WindowScorer

BEAMS = {1: (1, 1), 2: (1, 2), 4: (2, 2), 8: (2, 4), 16: (4, 4)}
METHODS = ("sos", "sop", "beam")


class RememberingScorer(WindowScorer):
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
        beam = search(beam, scorer, method, paths, children) if budget > 1 else beam
        return generator.truth(steps.finish(beam).paths[0])

    return [[winner(method, budget) for budget in BEAMS] for method in METHODS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=20)
    parser.add_argument("--plot", type=Path, default=Path("demo/search_gain.png"))
    options = parser.parse_args()
    with Pool() as pool:
        faults, travel = np.mean(pool.map(one_scene, range(options.scenes), chunksize=1), axis=0).transpose(2, 0, 1)
    lines = {method: (range(len(BEAMS)), line) for method, line in zip(METHODS, faults, strict=True)}
    titles = "Mean true fault size of the winning clip (synthetic generator)", "budget: candidates for each block"
    line_plot(options.plot, lines, dict(enumerate(map(str, BEAMS))), 0.05, *titles)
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
