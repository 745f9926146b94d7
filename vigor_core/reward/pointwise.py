"""The paper's reward model, and its stages."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Literal, get_args

from ..geometry.classic import ClassicBackend, survey_of
from ..geometry.flow import FlowTracker
from ..geometry.functions import as_backend, as_tracker
from ..geometry.moves import CAMERA_MOVES, CameraMove
from ..geometry.subjects import SubjectFinder, with_subjects
from ..geometry.types import Backend, Geometry, Points, Tracker, Tracks
from ..util.errors import VigorError
from ..util.files import short_hash
from ..util.progress import Progress, silent, sub_progress
from ..util.threads import one_thread_each
from ..video.clip import Clip, Frame
from ..video.windows import Window, spread, windows_of
from .evidence import Evidence
from .judging import judge
from .marks import Marks
from .protocol import Inspection, PartialScore, PointsListener, RewardModel, WindowMotion
from .reprojection import Reprojection, reproject
from .rules import RANKINGS, RULES, Ranking
from .sampling import Sampling, sample_points
from .summary import WindowResult, summarise

Preset = Literal["default", "paper"]
PRESETS: tuple[Preset, ...] = get_args(Preset)
KEY_FRAMES = 10
REFERENCES: dict[Preset, int] = {"default": 3, "paper": KEY_FRAMES}


# A window of a search is short, so fewer frames and points do.
_PARTIAL_KEY_FRAMES, _PARTIAL_REFERENCES, _PARTIAL_POINTS = 6, 2, 512
_UNKNOWN_WINDOW = 0.45  # What is kept of a window whose set cannot be judged.


@dataclass(frozen=True)
class PointwiseReward(RewardModel):
    """The back end and the tracker may also be plain functions."""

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
        object.__setattr__(self, "backend", as_backend(self.backend))
        object.__setattr__(self, "tracker", None if self.tracker is None else as_tracker(self.tracker))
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
    def fingerprint(self) -> str:
        parts = self.backend, self.tracker or self.backend.tracker, self.subjects
        return short_hash(self.name, self.backend.tolerance, [part and part.fingerprint for part in parts])

    @property
    def thread_safe(self) -> bool:
        return self.ranks_by_survey and self.subjects is None

    @property
    def follows_points(self) -> bool:
        return True

    @property
    def depth_backend(self) -> Backend | None:
        return self.backend if self.backend.has_depth_maps else None

    @property
    def ranks_by_survey(self) -> bool:
        """The classic back end and optical flow have nothing to add to the survey. Others rank by their own points."""
        return self.backend == ClassicBackend() and self.tracker in (None, FlowTracker())

    def inspect(self, clip: Clip, progress: Progress = silent, listener: PointsListener | None = None) -> Inspection:
        def measure(window: Window, step: Progress) -> Reprojection:
            reprojection = self.measure(window, step)
            if listener:
                listener(reprojection)
            return reprojection

        with one_thread_each if self.thread_safe else nullcontext():
            return self.conclude(starmap(measure, self.windows(clip, progress)))

    def score_partial(self, frames: Sequence[Frame], stride: int, progress: Progress = silent) -> PartialScore:
        """Key frames depend on the window's length alone, so siblings are judged on the same ones.

        Each is the last frame of a latent frame, so that the next window finds most of their DINO tokens ready.
        """
        latent_frames = (len(frames) - 1) // stride + 1
        keys = tuple(stride * key for key in spread(latent_frames - 1, min(_PARTIAL_KEY_FRAMES, latent_frames)))
        # The first frame shows what the new frames did to the scene. The last shows what they made up.
        references = spread(len(keys) - 1, len(keys) if self.preset == "paper" else _PARTIAL_REFERENCES)
        sampling = replace(self.sampling, max_points=min(self.sampling.max_points, _PARTIAL_POINTS))
        window, _ = self.judge(
            replace(self, sampling=sampling).measure(Window(tuple(frames), keys, references), progress)
        )
        score, found = summarise([window], self.name, self.ranking, first_frame=frames[0].index), window.findings
        if self.ranking == "paper":
            return PartialScore(score, score.reward)
        # Frames that cannot be judged are no refuge, whether the set is hidden in them or they are blank or fading.
        known = score.consistency is not None
        shown = 0.0 if found.obstacle == "blank" else (found.frames - 1) / max(len(frames) - 1, 1)
        consistency = score.measures["soundness"] * (1.0 if known else _UNKNOWN_WINDOW) * shown**2
        return PartialScore(score, consistency, WindowMotion(found.liveliness, known, self.want))

    # The stages, in order. The stage nodes call these one at a time.

    def windows(self, clip: Clip, progress: Progress = silent) -> Iterator[tuple[Window, Progress]]:
        return windows_of(clip, KEY_FRAMES, REFERENCES[self.preset], progress)

    def estimate(self, window: Window, progress: Progress = silent) -> Geometry:
        window, split = window.without_gaps(), 0.7 if self.subjects else 0.0
        if self.subjects:
            window = with_subjects(window, self.subjects, sub_progress(progress, 0, split))
        return self.backend.estimate(window, sub_progress(progress, split, 1))

    def sample(self, geometry: Geometry) -> Points:
        return sample_points(geometry.window, geometry.heatmaps, self.sampling, self.backend.patch)

    def track(self, geometry: Geometry, points: Points, progress: Progress = silent) -> Tracks:
        return (self.tracker or self.backend.tracker).track(geometry, points, progress)

    def measure(self, window: Window, progress: Progress = silent) -> Reprojection:
        geometry = self.estimate(window, sub_progress(progress, 0, 0.6))
        tracks = self.track(geometry, self.sample(geometry), sub_progress(progress, 0.6, 1))
        return reproject(geometry.off_device(), tracks)

    def judge(self, reprojection: Reprojection) -> tuple[WindowResult, Evidence]:
        findings, evidence = judge(reprojection.geometry.window, survey_of(reprojection.geometry))
        return WindowResult.of(
            findings, reprojection, None if self.ranks_by_survey else self.backend.tolerance
        ), evidence

    def conclude(self, reprojections: Iterable[Reprojection]) -> Inspection:
        windows: list[WindowResult] = []
        worst: tuple[Reprojection | None, Evidence | None] = None, None
        least = float("inf")
        for reprojection in reprojections:
            window, evidence = self.judge(reprojection)
            windows.append(window)
            if (soundness := window.soundness if window.findings.known else 1 + window.soundness) < least:
                worst, least = (reprojection.of_key_frames(), evidence), soundness
            del reprojection  # Its frames go before the next window is decoded.
        marks = Marks.join([window.findings.marks for window in windows])
        return Inspection(summarise(windows, self.name, self.ranking, self.want), *worst, marks)
