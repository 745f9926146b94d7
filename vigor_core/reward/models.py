"""Reward models that are made of other things: users' functions, and blends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry.functions import UserFunction
from ..util.errors import VigorError
from ..util.files import short_hash
from ..util.progress import Progress, silent, with_progress
from ..video.clip import Clip, Frame
from ..video.windows import windows_of
from .pointwise import PointwiseReward
from .protocol import Inspection, PartialScore, PointsListener, RewardModel
from .score import LEAST_REWARD, Score
from .status import Status


def as_reward_model(model: Any) -> RewardModel:
    """A reward model from what a user passes: one of ours, their own function, or None for the classic one."""
    if model is None:
        return PointwiseReward()
    if isinstance(model, RewardModel):
        return model
    if callable(model):
        return FunctionReward(model)
    raise VigorError(f"A {type(model).__name__} is not a reward model. Pass one, or a function of the frames.")


@dataclass(frozen=True)
class FunctionReward(UserFunction, RewardModel):
    """A user's function from frames (T, H, W, 3) uint8 to a reward in 0..1, or None if it cannot judge them.

    It is called once for each window of the clip, and the results are averaged.
    """

    version: str = ""
    """Stands for whatever else decides its results, such as a file that it reads."""

    @property
    def name(self) -> str:
        return f"{super().name}; {self.version}" if self.version else super().name

    @cached_property
    def fingerprint(self) -> str:
        return short_hash(self.name, UserFunction(self.function).fingerprint)

    def inspect(self, clip: Clip, progress: Progress = silent, listener: PointsListener | None = None) -> Inspection:
        rewards, weights = [], []
        for window, _ in windows_of(clip, 2, 1, progress):
            value = self.function(np.stack([frame.rgb for frame in window.frames]))
            if value is not None:
                rewards.append(self._checked(value))
                weights.append(len(window.frames))
        if not rewards:
            return Inspection(Score(0.0, "unscorable", self.name))
        return Inspection(Score(max(float(np.average(rewards, weights=weights)), LEAST_REWARD), "ok", self.name))

    def _checked(self, value: Any) -> float:
        try:
            if 0 <= float(value) <= 1:
                return float(value)
        except (TypeError, ValueError, RuntimeError):
            pass
        raise VigorError(f"The reward '{self.name}' returned {value!r:.60}. Return a number from 0 to 1, or None.")


@dataclass(frozen=True)
class BlendedReward(RewardModel):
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

    @property
    def fingerprint(self) -> str:
        return short_hash([(model.fingerprint, float(weight)) for model, weight in self.parts])

    @property
    def thread_safe(self) -> bool:
        return all(model.thread_safe for model, _ in self.parts)

    def inspect(self, clip: Clip, progress: Progress = silent, listener: PointsListener | None = None) -> Inspection:
        """The error, timeline and pictures are those of the first part that has them."""
        found = [model.inspect(clip, step) for (model, _), step in with_progress(self.parts, progress)]
        rewards = [part.score.reward for part in found]
        reward, status = self._combine(rewards, [part.score.status for part in found])
        shown = next((part for part in found if part.worst), found[0])
        measures = {f"part_{number}": part for number, part in enumerate(rewards, 1)}
        score = replace(shown.score, reward=reward, status=status, model=self.name, measures=measures)
        return replace(shown, score=score)

    def score_partial(self, frames: Sequence[Frame], stride: int, progress: Progress = silent) -> PartialScore:
        found = [model.score_partial(frames, stride, step) for (model, _), step in with_progress(self.parts, progress)]
        consistency, status = self._combine([part.consistency for part in found], [part.score.status for part in found])
        shown = next((part.score for part in found if part.score.verdict), found[0].score)
        motion = next((part.motion for part in found if part.motion), None)
        return PartialScore(replace(shown, status=status), consistency, motion)

    def _combine(self, rewards: Sequence[float], statuses: Sequence[Status]) -> tuple[float, Status]:
        if "unscorable" in statuses:
            return 0.0, "unscorable"
        reward = float(np.average(rewards, weights=[weight for _, weight in self.parts]))
        return reward, "static" if "static" in statuses else "ok"
