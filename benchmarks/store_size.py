"""Does a store's size cost memory? Fill, resume, read and pair stores of 2,560 and of 25,600 small entries."""

import os
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import torch
from common import report, timed

from vigor_core import CandidateStore, Score, build_pairs
from vigor_core.reward.protocol import Inspection, RewardModel
from vigor_core.store.entries import Generated, Origin, Prompt
from vigor_core.store.filling import fill_store
from vigor_core.video.encode import write_video


class Chance(RewardModel):
    """A reward model that costs nothing, so that only the store is measured."""

    name, fingerprint, rng = "chance", "chance", np.random.default_rng(0)

    def inspect(self, clip, progress, listener=None):
        return Inspection(Score(self.rng.random(), "ok", self.name, verdict="consistent", consistency=1.0))


def measure(folder, count):
    write_video(video := folder / "clip.mp4", np.zeros((2, 32, 32, 3), np.uint8))
    data, store = video.read_bytes(), CandidateStore(folder / str(count))
    tensors = {"latent": torch.zeros(1, 16, 2, 2, 2)}, {"context": torch.zeros(1, 4, 32)}
    prompts, origin = [Prompt(str(i)) for i in range(count // 10)], Origin("small", recipe="small")

    def generate(seed):
        def save(path):
            path.write_bytes(data + b"\0\0\0\x18free" + os.urandom(16))  # Padding, so that no two share a score.

        return Generated(save, *tensors)

    def fill():
        fill_store(store, prompts, range(10), origin, lambda prompt, seeds: generate, Chance())

    works = {"fill": fill, "resume": fill, "read": lambda: sum(1 for _ in store), "pair": lambda: build_pairs(store)}
    for name, work in works.items():
        tracemalloc.start()
        yield f"{name} {count}", (timed(work), tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        figures = {name: found for count in (2560, 25_600) for name, found in measure(Path(scratch), count)}
    report(
        ("job and entries", "seconds, traced", "peak MB"), [(name, *each) for name, each in figures.items()], figures
    )
