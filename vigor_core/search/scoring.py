"""Score the newest part of a path, in a sliding window (Eq. 11) or as a whole clip (Eq. 10)."""

from dataclasses import dataclass, replace

from ..reward.protocol import RewardModel
from ..util.errors import VigorError
from ..util.progress import Progress, sub_progress, with_progress
from ..video.clip import Clip, Frame
from .beam import LEAST_CONSISTENCY, Path, WindowScore
from .generator import Generator

DEFAULT_WINDOW = 6
WHOLE_CLIP = 0
_SLOW = 4.0  # Pixels over a whole clip. Differences in pace below this are noise.


@dataclass(frozen=True)
class Scorer:
    model: RewardModel
    window: int = DEFAULT_WINDOW
    """In latent frames, the newest included. It grows to cover whatever has not been scored."""

    def __post_init__(self) -> None:
        if self.window != WHOLE_CLIP and self.window < 2:
            raise VigorError("A window needs at least 2 latent frames. Use 0 for the whole video.")

    def scored(self, generator: Generator, path: Path, progress: Progress) -> tuple[Path, str, Frame]:
        """The path with one more scored window, a word on its window, and the path's last frame."""
        layout = generator.layout
        end = layout.end(path.blocks)
        known = layout.end(path.scored_blocks) if path.windows and self.window != WHOLE_CLIP else 1
        anchor = 0 if self.window == WHOLE_CLIP else max(min(end - self.window, known - 1), 0)
        frames = _frames_from(generator, path, anchor, sub_progress(progress, 0, 0.3))
        share, progress = (end - known) / (layout.latent_frames - 1), sub_progress(progress, 0.3, 1)

        if self.window == WHOLE_CLIP:
            # Exactly what Score Clip would rank by. An unscorable clip's 0 has no logarithm.
            score = self.model.score(Clip.from_array([frame.rgb for frame in frames]), progress)
            window = WindowScore(path.blocks, share, max(score.reward, 1e-9), None)
            return replace(path, windows=(window,)), score.label, frames[-1]

        found = self.model.score_partial(frames, layout.stride, progress)
        consistency, motion = found.consistency, found.motion
        if motion is not None:
            # Life is judged over the whole path, not by how far one short window gets.
            liveliness = motion.liveliness.extended((layout.latent_frames - 1) / (end - 1 - anchor))
            motion = replace(motion, liveliness=liveliness)
            # Slower frames are easier to keep consistent, so a window that falls behind its path's pace pays for it.
            if so_far := path.liveliness:
                consistency *= min((liveliness.travel + _SLOW) / (so_far.travel + _SLOW), 1.0) ** 0.5
        window = WindowScore(path.blocks, share, max(min(consistency, 1.0), LEAST_CONSISTENCY), motion)
        return replace(path, windows=(*path.windows, window)), found.score.label, frames[-1]


def _frames_from(generator: Generator, path: Path, anchor: int, progress: Progress) -> list[Frame]:
    """From the last video frame of the latent frame `anchor` to the path's end."""
    layout = generator.layout
    blocks = [block for block in path.tip.chain() if layout.end(block.index + 1) > anchor] if path.tip else []
    frames = [frame for block, step in with_progress(blocks, progress) for frame in generator.frames(block, step)]
    return [frame for frame in frames if frame.index >= anchor * layout.stride]
