"""The paper's reward model, and its stages."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import Literal, get_args

from ..errors import VigorError
from ..geometry.classic import ClassicBackend, survey_of
from ..geometry.flow import FlowTracker
from ..geometry.moves import CAMERA_MOVES, CameraMove
from ..geometry.subjects import SubjectFinder, with_subjects
from ..geometry.types import Backend, Geometry, Points, Tracker, Tracks
from ..progress import Progress, portion, silent
from ..video.clip import Clip
from ..video.windows import Window, windows_of
from .evidence import Evidence
from .judging import judge
from .reprojection import Reprojection, reproject
from .rules import RANKINGS, RULES, Ranking
from .sampling import Sampling, sample_points
from .score import Score
from .summary import WindowScore, summarise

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
    evidence: Evidence | None = None
    """What the verdict on that window rests on."""


@dataclass(frozen=True)
class PointwiseReward:
    """An immutable recipe that turns a clip into a `Score`."""

    backend: Backend = ClassicBackend()
    tracker: Tracker | None = None
    """None takes the back end's own."""
    preset: Preset = "default"
    ranking: Ranking = "careful"
    sampling: Sampling = Sampling()
    subjects: SubjectFinder | None = None
    """Finds the people, animals and vehicles to leave out."""
    want: CameraMove | None = None
    """Takes that make this move rank above those that do not."""

    def __post_init__(self) -> None:
        if self.preset not in PRESETS or self.ranking not in RANKINGS:
            raise VigorError(f"The preset must be one of {PRESETS}, and the ranking one of {RANKINGS}.")
        if self.want is not None and self.want not in CAMERA_MOVES:
            raise VigorError(f"'{self.want}' is not a camera move. Choose one of {', '.join(CAMERA_MOVES)}.")
        if self.want and self.ranking == "paper":
            raise VigorError("The paper ranking goes by the error alone. Use the careful one to ask for a move.")

    @property
    def name(self) -> str:
        sampling = self.sampling
        return (
            f"{self.backend.name}; tracker {(self.tracker or self.backend.tracker).name}; {self.preset} preset; "
            f"{self.ranking} ranking; {'uniform' if sampling.uniform else 'top'} {sampling.top_fraction * 100:g}% "
            f"of {sampling.patch or self.backend.patch} px patches, at most {sampling.max_points}; {RULES}"
            + (f"; without subjects by {self.subjects.name}" if self.subjects else "")
            + (f"; wants {self.want}" if self.want else "")
        )

    @property
    def ranks_by_survey(self) -> bool:
        """The classic back end and optical flow have nothing to add to the survey. Others rank by their own points."""
        return isinstance(self.backend, ClassicBackend) and isinstance(self.tracker, FlowTracker | None)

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

    def estimate(self, window: Window, progress: Progress = silent) -> Geometry:
        window, split = window.without_gaps(), 0.7 if self.subjects else 0.0
        if self.subjects:
            window = with_subjects(window, self.subjects, portion(progress, 0, split))
        return self.backend.estimate(window, portion(progress, split, 1))

    def sample(self, geometry: Geometry) -> Points:
        return sample_points(geometry.window, geometry.heatmaps, self.sampling, self.backend.patch)

    def track(self, geometry: Geometry, points: Points, progress: Progress = silent) -> Tracks:
        return (self.tracker or self.backend.tracker).track(geometry, points, progress)

    def measure(self, window: Window, progress: Progress = silent) -> Reprojection:
        geometry = self.estimate(window, portion(progress, 0, 0.6))
        tracks = self.track(geometry, self.sample(geometry), portion(progress, 0.6, 1))
        return reproject(geometry.off_device(), tracks)

    def judge(self, reprojection: Reprojection) -> tuple[WindowScore, Evidence]:
        findings, evidence = judge(reprojection.geometry.window, survey_of(reprojection.geometry))
        return WindowScore.of(
            findings, reprojection, None if self.ranks_by_survey else self.backend.tolerance
        ), evidence

    def conclude(self, reprojections: Iterable[Reprojection]) -> Inspection:
        windows: list[WindowScore] = []
        worst: tuple[Reprojection | None, Evidence | None] = None, None
        least = float("inf")
        for reprojection in reprojections:
            window, evidence = self.judge(reprojection)
            windows.append(window)
            if (soundness := window.soundness if window.findings.known else 1 + window.soundness) < least:
                worst, least = (reprojection.of_key_frames(), evidence), soundness
            del reprojection  # Its frames go before the next window is decoded.
        return Inspection(summarise(windows, self.name, self.ranking, self.want), *worst)
