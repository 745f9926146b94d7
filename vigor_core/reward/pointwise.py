"""The paper's reward model, and its stages."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import Literal, get_args

from ..errors import VigorError
from ..geometry.classic import ClassicBackend
from ..geometry.types import Backend, Geometry, Points, Tracker, Tracks
from ..progress import Progress, portion, silent
from ..video.clip import Clip
from ..video.windows import Window, windows_of
from .reprojection import Reprojection, reproject
from .rules import RANKINGS, Ranking, Verdict, judge
from .sampling import Sampling, sample_points
from .score import Score
from .summary import summarise

Preset = Literal["default", "paper"]
PRESETS: tuple[Preset, ...] = get_args(Preset)
KEY_FRAMES = 10
REFERENCES: dict[Preset, int] = {"default": 3, "paper": KEY_FRAMES}


@dataclass(frozen=True)
class Inspection:
    """A score, with the window to look at: the worst one."""

    score: Score
    worst: Reprojection | None = None
    """None from reward models that follow no points."""


@dataclass(frozen=True)
class PointwiseReward:
    """An immutable recipe that turns a clip into a `Score`."""

    backend: Backend = ClassicBackend()
    tracker: Tracker | None = None
    """None takes the back end's own."""
    preset: Preset = "default"
    ranking: Ranking = "careful"
    sampling: Sampling = Sampling()

    def __post_init__(self) -> None:
        if self.preset not in PRESETS or self.ranking not in RANKINGS:
            raise VigorError(f"The preset must be one of {PRESETS}, and the ranking one of {RANKINGS}.")

    @property
    def name(self) -> str:
        sampling = self.sampling
        return (
            f"{self.backend.name}; tracker {(self.tracker or self.backend.tracker).name}; {self.preset} preset; "
            f"{self.ranking} ranking; {'uniform' if sampling.uniform else 'top'} {sampling.top_fraction * 100:g}% "
            f"of {sampling.patch or self.backend.patch} px patches, at most {sampling.max_points}"
        )

    def score(self, clip: Clip, progress: Progress = silent) -> Score:
        return self.inspect(clip, progress).score

    def inspect(
        self, clip: Clip, progress: Progress = silent, each: Callable[[Reprojection], None] | None = None
    ) -> Inspection:
        """`each` sees every window's points, for export."""

        def measure(window: Window, step: Progress) -> Reprojection:
            reprojection = self.measure(window, step)
            if each:
                each(reprojection)
            return reprojection

        return self.conclude(starmap(measure, self.windows(clip, progress)))

    # The stages, in order. The stage nodes call these one at a time.

    def windows(self, clip: Clip, progress: Progress = silent) -> Iterator[tuple[Window, Progress]]:
        return windows_of(clip, KEY_FRAMES, REFERENCES[self.preset], progress)

    def sample(self, geometry: Geometry) -> Points:
        return sample_points(geometry.window, geometry.heatmaps, self.sampling, self.backend.patch)

    def track(self, geometry: Geometry, points: Points, progress: Progress = silent) -> Tracks:
        return (self.tracker or self.backend.tracker).track(geometry, points, progress)

    def measure(self, window: Window, progress: Progress = silent) -> Reprojection:
        geometry = self.backend.estimate(window, portion(progress, 0, 0.4))
        tracks = self.track(geometry, self.sample(geometry), portion(progress, 0.4, 1))
        return reproject(geometry.off_device(), tracks)

    def conclude(self, reprojections: Iterable[Reprojection]) -> Inspection:
        verdicts: list[Verdict] = []
        worst, least = None, float("inf")
        for reprojection in reprojections:
            verdicts.append(verdict := judge(reprojection))
            if (soundness := verdict.rigidity * verdict.survival if verdict.scorable else 2.0) < least:
                worst, least = reprojection.of_key_frames(), soundness
            del reprojection  # Its frames go before the next window is decoded.
        return Inspection(summarise(verdicts, self.name, self.ranking), worst)
