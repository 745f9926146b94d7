"""Score the newest part of a path, in a sliding window (Eq. 11) or as a whole clip (Eq. 10)."""

from dataclasses import dataclass, replace

from ..errors import VigorError
from ..progress import Progress, in_turn, portion
from ..reward.models import BlendedReward, RewardModel
from ..reward.pointwise import PointwiseReward
from ..reward.score import Score
from ..reward.summary import WindowScore, summarise
from ..video.clip import Clip, Frame, PreparedClip
from ..video.windows import Window, spread
from .beam import LEAST_SOUNDNESS, Action, Mark, Path
from .generator import Generator

DEFAULT_WINDOW = 6
WHOLE_CLIP = 0
_KEY_FRAMES, _REFERENCES, _POINTS = 6, 2, 512
_UNKNOWN = 0.45  # What is kept of a window whose set cannot be judged.
_SLOW = 4.0  # Pixels over a whole clip. Differences in pace below this are noise.


@dataclass(frozen=True)
class Scorer:
    model: RewardModel
    window: int = DEFAULT_WINDOW
    """In latent frames, the newest included. It grows to cover whatever has not been scored."""

    def __post_init__(self) -> None:
        if self.window != WHOLE_CLIP and self.window < 2:
            raise VigorError("A window needs at least 2 latent frames. Use 0 for the whole clip.")

    def scored(self, generator: Generator, path: Path, progress: Progress) -> tuple[Path, str, Frame]:
        """The path with one more mark, a word on its window, and the path's last frame."""
        layout = generator.layout
        end = layout.end(path.blocks)
        known = layout.end(path.scored_blocks) if path.marks and self.window != WHOLE_CLIP else 1
        anchor = 0 if self.window == WHOLE_CLIP else max(min(end - self.window, known - 1), 0)
        frames = _frames_from(generator, path, anchor, portion(progress, 0, 0.3))
        share, progress = (end - known) / (layout.latent_frames - 1), portion(progress, 0.3, 1)

        if self.window == WHOLE_CLIP:
            # Exactly what Score Clip would rank by. An unscorable clip's 0 has no logarithm.
            score = self.model.score(Clip.from_array([frame.rgb for frame in frames]), progress)
            mark = Mark(path.blocks, share, max(score.reward, 1e-9), None)
            return replace(path, marks=(mark,)), score.label, frames[-1]

        soundness, action, score = _judge_window(self.model, frames, layout.stride, progress)
        if action is not None:
            action = replace(
                action, liveliness=action.liveliness.extended((layout.latent_frames - 1) / (end - 1 - anchor))
            )
            # Slower frames are easier to keep sound, so a window that falls behind its path's pace pays for it.
            if so_far := path.liveliness:
                soundness *= min((action.liveliness.travel + _SLOW) / (so_far.travel + _SLOW), 1.0) ** 0.5
        mark = Mark(path.blocks, share, max(min(soundness, 1.0), LEAST_SOUNDNESS), action)
        return replace(path, marks=(*path.marks, mark)), score.label, frames[-1]


def _judge_window(
    model: RewardModel, frames: list[Frame], stride: int, progress: Progress
) -> tuple[float, Action | None, Score]:
    """The window's soundness, what else the careful rules found if they apply, and its own score."""
    if isinstance(model, BlendedReward):
        parts = [_judge_window(part, frames, stride, step) for (part, _), step in in_turn(model.parts, progress)]
        rewards, actions, scores = zip(*parts, strict=True)
        soundness, status = model.combine(rewards, [score.status for score in scores])
        return (
            soundness,
            next(filter(None, actions), None),
            replace(next((s for s in scores if s.verdict), scores[0]), status=status),
        )
    if not isinstance(model, PointwiseReward):
        score = model.score(PreparedClip.of(frames), progress)
        return score.reward, None, score
    window = _score_window(model, frames, stride, progress)
    score, found = summarise([window], model.name, model.ranking), window.findings
    if model.ranking == "paper":
        return score.reward, None, score
    # Life is judged over the whole path, not by how far one short window gets. Frames that cannot be judged are no
    # refuge, whether the set is hidden in them or they are blank or fading.
    known, shown = score.consistency is not None, (found.frames - 1) / max(len(frames) - 1, 1)
    soundness = score.measures["soundness"] * (1.0 if known else _UNKNOWN) * shown**2 * (found.obstacle != "blank")
    return soundness, Action(found.liveliness, known, model.want), score


def _frames_from(generator: Generator, path: Path, anchor: int, progress: Progress) -> list[Frame]:
    """From the last video frame of the latent frame `anchor` to the path's end."""
    layout = generator.layout
    blocks = [block for block in path.tip.chain() if layout.end(block.index + 1) > anchor] if path.tip else []
    frames = [frame for block, step in in_turn(blocks, progress) for frame in generator.frames(block, step)]
    return [frame for frame in frames if frame.index >= anchor * layout.stride]


def _score_window(model: PointwiseReward, frames: list[Frame], stride: int, progress: Progress) -> WindowScore:
    """Key frames depend on the window's length alone, so siblings are judged on the same ones.

    Each is the last frame of a latent frame, so that the next window finds most of their DINO tokens ready.
    """
    latent_frames = (len(frames) - 1) // stride + 1
    keys = tuple(position * stride for position in spread(latent_frames - 1, min(_KEY_FRAMES, latent_frames)))
    # The anchor shows what the new frames did to the scene. The last frame shows what they made up.
    references = spread(len(keys) - 1, len(keys) if model.preset == "paper" else _REFERENCES)
    model = replace(model, sampling=replace(model.sampling, max_points=min(model.sampling.max_points, _POINTS)))
    return model.judge(model.measure(Window(tuple(frames), keys, references), progress))[0]
