"""The rendered ranking test: does a reward model put consistent clips above faulty ones?"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from ..reward.protocol import RewardModel
from ..synthetic.faults import Fault
from ..synthetic.scene import Scene
from ..synthetic.shots import Shot
from ..util.progress import Progress, with_progress
from ..video.clip import Clip

_FRAMES = 20
_FAULTS = {
    "consistent": Fault(),
    "slight warp": Fault("warp", 0.2),
    "strong warp": Fault("warp", 0.6),
    "drift": Fault("drift", 0.6),
    "morph": Fault("morph", 0.8),
    "cut": Fault("cut", 1.0),
}
SHOTS = {name: Shot(Scene(11), fault=fault, frames=_FRAMES) for name, fault in _FAULTS.items()}
SHOTS["frozen"] = Shot(Scene(11), "locked", frames=_FRAMES)
_ORDER = [*(("consistent", name) for name in SHOTS if name != "consistent"), ("slight warp", "strong warp")]


@dataclass(frozen=True)
class Trial:
    rewards: dict[str, float]
    seconds: float
    """For one clip."""
    peak_bytes: int
    on_gpu: bool

    @property
    def mistakes(self) -> list[str]:
        return [f"{good} is not above {bad}" for good, bad in _ORDER if self.rewards[good] <= self.rewards[bad]]

    def __str__(self) -> str:
        verdict = f"FAILS: {'; '.join(self.mistakes)}" if self.mistakes else f"passes all {len(_ORDER)} comparisons"
        memory = f"{self.peak_bytes / 1e9:.1f} GB of {'GPU memory' if self.on_gpu else 'RAM in the whole process'}"
        return f"{verdict}. {self.seconds:.1f} s a video, at most {memory}"


def rendered_clips(progress: Progress) -> list[Clip]:
    return [Clip.from_array(SHOTS[name].render(step), name=name) for name, step in with_progress(list(SHOTS), progress)]


def trial(model: RewardModel, clips: Sequence[Clip], uses_network: bool, progress: Progress) -> Trial:
    cuda = None
    if uses_network:
        import torch

        cuda = torch.cuda if torch.cuda.is_available() else None
    if cuda:
        cuda.reset_peak_memory_stats()
    rewards, times = {}, []
    with _watching_ram() as ram:
        for clip, step in with_progress(clips, progress):
            start = time.perf_counter()
            rewards[clip.name] = model.score(clip, step).reward
            times.append(time.perf_counter() - start)
    gpu = cuda.max_memory_allocated() if cuda else 0
    # The median leaves out the first clip's loading.
    return Trial(rewards, sorted(times)[len(times) // 2], gpu or ram[0], bool(gpu))


def agreement(first: Trial, second: Trial) -> str:
    from scipy.stats import spearmanr

    rewards = [list(each.rewards.values()) for each in (first, second)]
    if any(len(set(each)) == 1 for each in rewards):
        return "cannot be told, since all videos tie"
    gap = max(abs(a - b) for a, b in zip(*rewards, strict=True))
    return f"Spearman {spearmanr(*rewards)[0]:.2f}, and rewards within {gap:.3f}"


@contextmanager
def _watching_ram() -> Iterator[list[int]]:
    process, stop = psutil.Process(), threading.Event()
    peak = [process.memory_info().rss]

    def watch() -> None:
        while not stop.wait(0.02):
            peak[0] = max(peak[0], process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        stop.set()
