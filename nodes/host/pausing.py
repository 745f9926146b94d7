"""Pause any of ComfyUI's samplers, and resume it with the result that it would have given.

A sampler keeps its history and its random numbers in local variables. So it is resumed by running it again from its
start, on a recording of what the model answered. That takes no time, and holds for multistep and ancestral samplers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import comfy.model_patcher
import comfy.patcher_extension as wrappers
import torch

ModelOutputs = tuple[torch.Tensor | None, ...]
"""The model's output for each conditioning, before guidance. None for one that was not asked for."""


class Pause(Exception):
    """Raised from a sampler's callback."""


class Recording:
    """Gives the earlier outputs in turn, and then asks the model."""

    def __init__(self, earlier: Sequence[ModelOutputs], keeps_new: bool) -> None:
        self.outputs, self._position, self._keeps_new = list(earlier), 0, keeps_new

    def added_to(self, model_options: dict[str, Any]) -> dict[str, Any]:
        """It sits below guidance, since CFG++ samplers and guidance patches learn from each of its calls."""
        options = comfy.model_patcher.create_model_options_clone(model_options)
        wrappers.add_wrapper_with_key(
            wrappers.WrappersMP.CALC_COND_BATCH, "vigor", self, options, is_model_options=True
        )
        return options

    def __call__(self, ask: Any, model: Any, conds: list[Any], x: torch.Tensor, *others: Any) -> list[torch.Tensor]:
        position, self._position = self._position, self._position + 1
        if position < len(self.outputs):
            return [
                torch.zeros_like(x) if part is None else part.to(x.device, copy=True) for part in self.outputs[position]
            ]
        new = ask(model, conds, x, *others)
        if self._keeps_new:
            asked = zip(conds, new, strict=True)
            self.outputs.append(tuple(None if cond is None else part.to("cpu", copy=True) for cond, part in asked))
        return new


@dataclass(frozen=True, eq=False)
class Prediction:
    """One call of the guided model. The tensors are in its own space, with any audio packed in."""

    x: torch.Tensor
    sigma: torch.Tensor
    denoised: torch.Tensor

    def to(self, device: torch.device | str) -> "Prediction":
        return Prediction(self.x.to(device), self.sigma.to(device), self.denoised.to(device))

    def at(self, sigma: torch.Tensor) -> torch.Tensor:
        """Where one step of Euler's method leads."""
        return self.denoised + (self.x - self.denoised) * (sigma / self.sigma)

    def with_fresh_noise(self, sampling: Any, sigma: torch.Tensor, share: float, seed: int) -> torch.Tensor:
        """The same, with this share of the noise's variance drawn anew."""
        noise = (self.x - sampling.noise_scaling(self.sigma, torch.zeros_like(self.x), self.denoised)) / self.sigma
        fresh = torch.randn(noise.shape, generator=torch.Generator().manual_seed(seed)).to(noise)
        return sampling.noise_scaling(sigma, (1 - share) ** 0.5 * noise + share**0.5 * fresh, self.denoised)


class LastCallRecorder:
    """Stands for the model that a sampler calls, and remembers its last call."""

    last: Prediction | None

    def __init__(self, model: Callable[..., torch.Tensor]) -> None:
        vars(self).update(_model=model, last=None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._model, name, value)

    def __call__(self, x: torch.Tensor, sigma: torch.Tensor, *arguments: Any, **options: Any) -> torch.Tensor:
        denoised = self._model(x, sigma, *arguments, **options)
        vars(self)["last"] = Prediction(x.clone(), sigma.flatten()[0].clone(), denoised.clone())
        return denoised
