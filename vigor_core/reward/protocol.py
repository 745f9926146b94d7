"""What every reward model says of itself, and can do. Ranking, search, stores and reports know no more of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..geometry.moves import CameraMove
from ..geometry.types import Backend
from ..util.errors import ClipError
from ..util.progress import Progress, silent
from ..util.threads import cores, map_in_threads
from ..video.clip import Clip, Frame, PreparedClip
from .evidence import Evidence
from .liveliness import Liveliness
from .marks import Marks
from .reprojection import Reprojection
from .score import Score

PointsListener = Callable[[Reprojection], None]


@dataclass(frozen=True)
class Inspection:
    """A score, with the window to look at: the worst one."""

    score: Score
    worst: Reprojection | None = None
    """None from reward models that follow no points."""
    evidence: Evidence | None = None
    """What the verdict on that window rests on."""
    marks: Marks | None = None
    """What to draw on each frame of the whole clip."""


@dataclass(frozen=True)
class WindowMotion:
    """What the careful ranking needs of a window to judge the life of the whole clip."""

    liveliness: Liveliness
    known: bool
    """Whether the set could be judged."""
    want: CameraMove | None


@dataclass(frozen=True)
class PartialScore:
    """Of the newest frames of a clip that is still being generated."""

    score: Score
    consistency: float
    """What ranks the window. A model that cannot tell consistency from motion gives its reward."""
    motion: WindowMotion | None = None


class RewardModel(ABC):
    """An immutable recipe that turns a clip into a `Score`."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The model and its settings, for people. Two different models may share one."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Of all that decides a score: rules, settings, weights and code. Stored scores are kept under it."""

    @abstractmethod
    def inspect(self, clip: Clip, progress: Progress = silent, listener: PointsListener | None = None) -> Inspection:
        """The score, with the points behind it. `listener` sees every window's, if the model `follows_points`."""

    @property
    def thread_safe(self) -> bool:
        """Whether it can score several clips at once. Networks and users' functions take one at a time."""
        return False

    @property
    def threads(self) -> int:
        return cores() if self.thread_safe else 1

    @property
    def follows_points(self) -> bool:
        """Whether it computes Eq. 4, and so has points and pictures to show."""
        return False

    @property
    def depth_backend(self) -> Backend | None:
        """Its back end, if that gives depth maps."""
        return None

    def score(self, clip: Clip, progress: Progress = silent) -> Score:
        return self.inspect(clip, progress).score

    def inspect_or_report(self, clip: Clip, progress: Progress = silent) -> Inspection:
        """For jobs that go on past a broken clip: its status is `unreadable`."""
        try:
            return self.inspect(clip, progress)
        except ClipError as error:
            return Inspection(Score.unreadable(self.name, error))

    def score_partial(self, frames: Sequence[Frame], stride: int, progress: Progress = silent) -> PartialScore:
        """For search. `frames` are at the working size, and every `stride`th one ends a latent frame."""
        score = self.score(PreparedClip.of(frames), progress)
        return PartialScore(score, score.reward)


def score_clips(model: RewardModel, clips: Sequence[Clip], progress: Progress = silent) -> list[Score]:
    """The scores, in the order of the clips."""
    return list(map_in_threads(model.score, clips, model.threads, progress))
