"""Score the newest part of a path, in a sliding window (Eq. 11) or as a whole clip (Eq. 10)."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from ..reward.protocol import RewardModel
from ..reward.score import Score
from ..util.errors import VigorError
from ..util.progress import Progress, sub_progress, with_progress
from ..video.clip import Clip, Frame
from ..video.encode import thumbnail
from .beam import LEAST_CONSISTENCY, Path, WindowScore
from .generator import CausalGenerator

DEFAULT_WINDOW = 6
WHOLE_CLIP = 0
_SLOW = 4.0  # Pixels over a whole clip. Differences in pace below this are noise.


class Scorer(Protocol):
    @property
    def model(self) -> RewardModel: ...

    @property
    def scores_whole(self) -> bool:
        """Whether each score is of the whole clip, and so replaces the path's earlier ones."""
        ...

    def scored(self, generator: Any, path: Path, progress: Progress) -> tuple[Path, object]:
        """The path with its new score, and a preview of it."""
        ...


def is_judged(score: Score) -> bool:
    """Whether the set could be measured."""
    return score.status != "unscorable" and not (score.verdict is not None and score.consistency is None)


def with_whole_score(path: Path, score: Score, judged: bool, share: float = 1.0) -> Path:
    """Its reward is then what Score Video would rank by, except that an unscorable clip's 0 has no logarithm."""
    return replace(path, windows=(WindowScore(path.blocks, share, max(score.reward, 1e-9), None, score, judged),))


def check_window(window: int) -> None:
    if window != WHOLE_CLIP and window < 2:
        raise VigorError("A window needs at least 2 latent frames. Use 0 for the whole video.")


@dataclass(frozen=True)
class WindowScorer:
    """For causal generators. Its preview is a JPEG of the path's last frame."""

    model: RewardModel
    window: int = DEFAULT_WINDOW
    """In latent frames, the newest included. It grows to cover whatever has not been scored."""

    def __post_init__(self) -> None:
        check_window(self.window)

    @property
    def scores_whole(self) -> bool:
        return self.window == WHOLE_CLIP

    def scored(self, generator: CausalGenerator, path: Path, progress: Progress) -> tuple[Path, bytes]:
        layout = generator.layout
        end = layout.end(path.blocks)
        known = layout.end(path.scored_blocks) if path.windows else 1
        anchor = 0 if self.scores_whole else max(min(end - self.window, known - 1), 0)
        frames = _frames_from(generator, path, anchor, sub_progress(progress, 0, 0.3))
        progress, preview = sub_progress(progress, 0.3, 1), thumbnail(frames[-1].rgb)

        if self.scores_whole:
            score = self.model.score(Clip.from_array([frame.rgb for frame in frames]), progress)
            return with_whole_score(path, score, is_judged(score), (end - 1) / (layout.latent_frames - 1)), preview

        found = self.model.score_partial(frames, layout.stride, progress)
        consistency, motion = found.consistency, found.motion
        if motion is not None:
            # Life is judged over the whole path, not by how far one short window gets.
            liveliness = motion.liveliness.extended((layout.latent_frames - 1) / (end - 1 - anchor))
            motion = replace(motion, liveliness=liveliness)
            # Slower frames are easier to keep consistent, so a window that falls behind its path's pace pays for it.
            if so_far := path.liveliness:
                consistency *= min((liveliness.travel + _SLOW) / (so_far.travel + _SLOW), 1.0) ** 0.5
        share, consistency = (end - known) / (layout.latent_frames - 1), max(min(consistency, 1.0), LEAST_CONSISTENCY)
        window = WindowScore(path.blocks, share, consistency, motion, found.score, is_judged(found.score))
        return replace(path, windows=(*path.windows, window)), preview


def _frames_from(generator: CausalGenerator, path: Path, anchor: int, progress: Progress) -> list[Frame]:
    """From the last video frame of the latent frame `anchor` to the path's end."""
    layout = generator.layout
    blocks = [block for block in path.tip.chain() if layout.end(block.index + 1) > anchor] if path.tip else []
    frames = [frame for block, step in with_progress(blocks, progress) for frame in generator.frames(block, step)]
    return [frame for frame in frames if frame.index >= anchor * layout.stride]
