"""Sample with stock guiders, through one expert or two, with as many pauses as a search needs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import comfy.model_management as management
import comfy.sample
import comfy.samplers
import torch
from comfy.k_diffusion.sampling import sample_euler

from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.progress import Progress, silent
from ...vigor_core.util.words import counted
from .pausing import LastCallRecorder, ModelOutputs, Pause, Prediction, Recording

HALFWAY = 0
_CANNOT_PAUSE = "This sampler works in a way that cannot be paused. Use one from KSamplerSelect."


@dataclass(frozen=True, eq=False)
class Run:
    """One run of the sampler. Another begins where the expert changes, and where a take branches."""

    first_step: int
    seed: int
    """For the noise that the sampler adds."""
    x: torch.Tensor | None = None
    """Where it begins, unless that is the take's own noise."""
    outputs: tuple[ModelOutputs, ...] = ()
    is_branch: bool = False


@dataclass(frozen=True, eq=False)
class Draft:
    """A take after some of its steps. All of it is in RAM."""

    seed: int
    step: int
    run: Run
    samples: Any = None
    """The clean latent as it is predicted, in the form of a LATENT's. After the last step it is the result."""
    last: Prediction | None = None

    @classmethod
    def of(cls, seed: int) -> "Draft":
        return cls(seed, 0, Run(0, seed))


@dataclass(frozen=True, eq=False)
class Sampling:
    """With a second guider it equals two stock samplers in a row, of which the second adds no noise and has seed 0."""

    guider: Any
    sampler: Any
    sigmas: torch.Tensor
    latent: dict[str, Any]
    low_noise_guider: Any = None
    switch: int | None = None

    @classmethod
    def of(
        cls,
        guider: Any,
        sampler: Any,
        sigmas: torch.Tensor,
        latent: dict[str, Any],
        low_noise_guider: Any = None,
        switch_step: int = HALFWAY,
    ) -> "Sampling":
        if len(sigmas) < 2:
            raise VigorError("The sigmas hold no step. Raise the scheduler's steps or its denoise.")
        model, latent = guider.model_patcher, dict(latent)
        ratios = (latent.pop(f"downscale_ratio_{axis}", None) for axis in ("spacial", "temporal"))
        latent["samples"] = comfy.sample.fix_empty_latent_channels(model, latent["samples"], *ratios)
        if low_noise_guider is None and switch_step != HALFWAY:
            raise VigorError(
                "switch_step is set, and there is no low-noise expert. Connect it, or set switch_step to 0."
            )
        switch = None if low_noise_guider is None else switch_of(len(sigmas) - 1, switch_step)
        formats = {type(each.model_patcher.model.latent_format) for each in (guider, low_noise_guider or guider)}
        if len(formats) > 1:
            raise VigorError("The two models use different latents. Connect the two experts of one Wan 2.2 14B.")
        return cls(guider, sampler, sigmas, latent, low_noise_guider, switch)

    @property
    def steps(self) -> int:
        return len(self.sigmas) - 1

    def as_latent(self, draft: Draft) -> dict[str, Any]:
        return {**self.latent, "samples": draft.samples}

    def branched(self, draft: Draft, seed: int, variation: float) -> Draft:
        """It goes on from the same prediction, with the share `variation` of its noise drawn anew."""
        assert draft.last is not None
        sampling = self.guider.model_patcher.get_model_object("model_sampling")
        x = draft.last.with_fresh_noise(sampling, self.sigmas[draft.step].cpu(), variation, seed)
        return replace(draft, run=Run(draft.step, seed, x, is_branch=True))

    def advanced(
        self, draft: Draft, stop: int, looks: Sequence[int] = (), progress: Progress = silent, callback: Any = None
    ) -> Draft:
        """The draft after `stop` steps, which its present expert must reach. `looks` are later steps to peek at.

        `callback` is ComfyUI's, for its bar and its live preview.
        """
        is_first = self.switch is None or draft.step < self.switch
        guider = self.guider if is_first else self.low_noise_guider
        first, end = (0, self.switch or self.steps) if is_first else (self.switch or 0, self.steps)
        partial_run = _PartialRun(self, draft, stop, end, looks, progress)
        is_plain_run = draft.step == 0 and stop == self.steps and callback is not None
        samples = guider.sample(
            comfy.sample.prepare_noise(self.latent["samples"], draft.seed, self.latent.get("batch_index")),
            self.latent["samples"],
            self.sampler if is_plain_run else partial_run.as_sampler(),
            self.sigmas[first : end + 1].clone(),  # uni_pc writes to them.
            denoise_mask=self.latent.get("noise_mask"),
            callback=callback,
            disable_pbar=callback is None,
            seed=draft.run.seed,
        )
        return Draft(draft.seed, stop, partial_run.run, samples.to(management.intermediate_device()), partial_run.last)


def switch_of(steps: int, switch_step: int) -> int:
    switch = steps // 2 if switch_step == HALFWAY else switch_step
    if not 0 < switch < steps:
        raise VigorError(
            f"With {counted(steps, 'step')} and a switch at step {switch}, one of the two models has nothing to do. "
            "Lower switch_step, or give the scheduler the steps of both models together."
        )
    return switch


class _PartialRun:
    """A sampler function that takes a draft some steps on with the user's sampler, and returns its clean prediction."""

    def __init__(
        self, sampling: Sampling, draft: Draft, stop: int, end: int, looks: Sequence[int], progress: Progress
    ) -> None:
        self._sampling, self._draft, self._stop, self._end = sampling, draft, stop, end
        self._looks, self._progress = looks, progress
        self.run = draft.run
        self.last: Prediction | None = None

    def as_sampler(self) -> Any:
        sampler = self._sampling.sampler
        if not hasattr(sampler, "sampler_function"):
            raise VigorError(_CANNOT_PAUSE)
        return comfy.samplers.KSAMPLER(self, sampler.extra_options, sampler.inpaint_options)

    def __call__(
        self,
        model: Any,
        x: torch.Tensor,
        sigmas: torch.Tensor,
        extra_args: dict[str, Any],
        callback: Any,
        **options: Any,
    ) -> torch.Tensor:
        run, pauses = self.run, self._stop < self._end
        recorder, recording = LastCallRecorder(model), Recording(run.outputs, keeps_new=pauses)

        def after_step(state: dict[str, Any]) -> None:
            done = run.first_step + state["i"] + 1
            self._report(min(done, self._stop) - self._draft.step)
            callback(state)
            if pauses and done >= self._stop:
                raise Pause

        recorded = {**extra_args, "model_options": recording.added_to(extra_args["model_options"])}
        x, own_sigmas = x if run.x is None else run.x.to(x, copy=True), sigmas[run.first_step - self._end - 1 :]
        sample = partial(self._sampling.sampler.sampler_function, **options)
        if run.is_branch and len(own_sigmas) == 2:  # Given a single step, uni_pc takes none.
            sample = partial(sample_euler, disable=True)
        with suppress(Pause):
            x = sample(recorder, x, own_sigmas, extra_args=recorded, callback=after_step)
        if self._stop == self._sampling.steps:
            self.run = Run(self._stop, run.seed)
            return x

        network = model.inner_model.inner_model
        if recorder.last is None:
            raise VigorError(_CANNOT_PAUSE)
        self.last = recorder.last.to("cpu")
        if pauses:
            self.run = replace(run, outputs=tuple(recording.outputs))
        else:
            self.run = Run(self._stop, 0, _handed_over(network, x, sigmas[-1]).cpu())
        denoised = self._looked_ahead(recorder, extra_args)
        # ComfyUI takes what a sampler returns for a latent at the last sigma, and undoes that scaling.
        return network.model_sampling.noise_scaling(sigmas[-1], torch.zeros_like(denoised), denoised)

    def _looked_ahead(self, model: LastCallRecorder, extra_args: dict[str, Any]) -> torch.Tensor:
        for number, step in enumerate(self._looks, 1):
            assert model.last is not None
            sigma = self._sampling.sigmas[step].to(model.last.x.device)
            model(model.last.at(sigma), sigma.expand(len(model.last.x)), **extra_args)
            self._report(self._stop - self._draft.step + number)
        assert model.last is not None
        return model.last.denoised

    def _report(self, computed: int) -> None:
        self._progress(max(computed, 0) / (self._stop - self._draft.step + len(self._looks)))


def _handed_over(network: Any, x: torch.Tensor, sigma: torch.Tensor) -> torch.Tensor:
    """`x`, rounded as on its way from one stock sampler to the next.

    The second expert gets it beside the user's own latent. In a stock graph it takes that latent's place, which
    leaves noise wherever a noise mask keeps the picture.
    """
    latent = network.process_latent_out(network.model_sampling.inverse_noise_scaling(sigma, x).float())
    return network.model_sampling.noise_scaling(sigma, torch.zeros_like(x), network.process_latent_in(latent))
