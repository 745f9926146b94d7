"""What every reward model is, and the ones that are made of other things: blends and users' functions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..errors import ClipError, VigorError
from ..progress import Progress, in_turn, silent
from ..video.clip import Clip
from ..video.masks import read_mask
from ..video.windows import windows_of
from .pointwise import Inspection, PointwiseReward
from .score import LEAST_REWARD, Score, Status


@runtime_checkable
class RewardModel(Protocol):
    @property
    def name(self) -> str:
        """The model and its settings."""
        ...

    def score(self, clip: Clip, progress: Progress = ...) -> Score: ...


def as_reward_model(model: Any) -> RewardModel:
    """A reward model from what a user passes: one of ours, their own function, or None for the classic one."""
    if model is None:
        return PointwiseReward()
    if isinstance(model, RewardModel):
        return model
    if callable(model):
        return FunctionReward(model)
    raise VigorError(f"A {type(model).__name__} is not a reward model. Pass one, or a function of the frames.")


def inspect(model: RewardModel, clip: Clip, progress: Progress = silent) -> Inspection:
    """The score, with the points behind it if the model has any."""
    if isinstance(model, PointwiseReward | BlendedReward):
        return model.inspect(clip, progress)
    return Inspection(model.score(clip, progress))


def score_stored(model: RewardModel, video: Path, progress: Progress = silent) -> Score:
    """Of a stored video, with the mask that is kept beside it. The job goes on past a broken one."""
    try:
        return model.score(Clip(video, video.name, read_mask(video)), progress)
    except ClipError as error:
        return Score.unreadable(model.name, error)


@dataclass(frozen=True)
class FunctionReward:
    """A user's function from frames (T, H, W, 3) uint8 to a reward in 0..1, or None if it cannot judge them.

    It is called once for each window of the clip, and the results are averaged.
    """

    function: Callable[[np.ndarray], float | None]
    version: str = ""
    """Tells it from another function of the same name, so that stored scores are not taken for its own."""

    @property
    def name(self) -> str:
        name = getattr(self.function, "name", getattr(self.function, "__name__", type(self.function).__name__))
        return f"{name}; {self.version}" if self.version else str(name)

    def score(self, clip: Clip, progress: Progress = silent) -> Score:
        rewards, weights = [], []
        for window, _ in windows_of(clip, 2, 1, progress):
            value = self.function(np.stack([frame.rgb for frame in window.frames]))
            if value is not None:
                rewards.append(self._checked(value))
                weights.append(len(window.frames))
        if not rewards:
            return Score(0.0, "unscorable", self.name)
        return Score(max(float(np.average(rewards, weights=weights)), LEAST_REWARD), "ok", self.name)

    def _checked(self, value: Any) -> float:
        try:
            if 0 <= float(value) <= 1:
                return float(value)
        except (TypeError, ValueError, RuntimeError):
            pass
        raise VigorError(f"The reward '{self.name}' returned {value!r:.60}. Return a number from 0 to 1, or None.")


@dataclass(frozen=True)
class BlendedReward:
    """The weighted mean of several rewards. A clip that any of them cannot score is unscorable."""

    parts: tuple[tuple[RewardModel, float], ...]

    def __post_init__(self) -> None:
        weights = [weight for _, weight in self.parts]
        if not all(math.isfinite(weight) and weight >= 0 for weight in weights) or not any(weights):
            raise VigorError(f"The blend's weights are {weights}. None may be negative, and one must be above 0.")
        object.__setattr__(
            self, "parts", tuple((as_reward_model(model), weight) for model, weight in self.parts if weight)
        )

    @property
    def name(self) -> str:
        return " + ".join(f"{weight:g} x [{model.name}]" for model, weight in self.parts)

    def score(self, clip: Clip, progress: Progress = silent) -> Score:
        return self.inspect(clip, progress).score

    def inspect(self, clip: Clip, progress: Progress = silent) -> Inspection:
        """The error, timeline and pictures are those of the first part that has them."""
        found = [inspect(model, clip, step) for (model, _), step in in_turn(self.parts, progress)]
        rewards = [part.score.reward for part in found]
        reward, status = self.combine(rewards, [part.score.status for part in found])
        shown = next((part for part in found if part.worst), found[0])
        measures = {f"part_{number}": part for number, part in enumerate(rewards, 1)}
        score = replace(shown.score, reward=reward, status=status, model=self.name, measures=measures)
        return replace(shown, score=score)

    def combine(self, rewards: Sequence[float], statuses: Sequence[Status]) -> tuple[float, Status]:
        if "unscorable" in statuses:
            return 0.0, "unscorable"
        reward = float(np.average(rewards, weights=[weight for _, weight in self.parts]))
        return reward, "static" if "static" in statuses else "ok"
