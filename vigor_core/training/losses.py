"""Eq. 5, 7 and 8. Latents are (B, C, T, H, W), and each loss has one value for each of the B samples.

A time is (B,) or (B, T). `given` (B, T) marks the frames of a start image, which carry no loss.
"""

import torch

_TINY = 1e-8


def _over_frames(values: torch.Tensor) -> torch.Tensor:
    return values.view(len(values), 1, -1, 1, 1)


def noised(clean: torch.Tensor, noise: torch.Tensor, time: torch.Tensor) -> torch.Tensor:
    return torch.lerp(clean, noise, _over_frames(time))


def denoised(noisy: torch.Tensor, flow: torch.Tensor, time: torch.Tensor) -> torch.Tensor:
    """The clean sample that a flow points to."""
    return noisy - _over_frames(time) * flow


def with_given_frames(estimate: torch.Tensor, clean: torch.Tensor, given: torch.Tensor | None) -> torch.Tensor:
    return estimate if given is None else torch.where(_over_frames(given), clean, estimate)


def flow_error(
    flow: torch.Tensor, clean: torch.Tensor, noise: torch.Tensor, given: torch.Tensor | None = None
) -> torch.Tensor:
    """Eq. 5. The paper prints the target as x0 - noise, but its own x_t, and Wan, need noise - x0."""
    errors = (flow - (noise - clean)).square()
    if given is None:
        return errors.flatten(1).mean(1)
    return (errors.mean(dim=(1, 3, 4)) * ~given).sum(1) / (~given).sum(1).clamp(min=1)


def dpo_margin(
    errors: torch.Tensor, reference_errors: torch.Tensor, time: torch.Tensor, beta: float, schedule: str
) -> torch.Tensor:
    """What Eq. 7 takes the sigmoid of. The errors are (2, B): the winners', then the losers'."""
    winner, loser = errors - reference_errors
    return (loser - winner) * beta / 2 * (1 - time**2 if schedule == "paper" else 1)


def dpo_loss(margin: torch.Tensor) -> torch.Tensor:
    """Eq. 7."""
    return -torch.nn.functional.logsigmoid(margin)


def motion_penalty(clean: torch.Tensor, reference: torch.Tensor) -> torch.Tensor:
    """Eq. 8's first term, from 0 to 1: the share of the reference's variance over time that has been lost.

    The paper's -Var has no floor, so flicker would pay without end. Here nothing is gained past the reference.
    """
    own, usual = (latent.var(dim=2, correction=0).flatten(1).mean(1) for latent in (clean, reference))
    return torch.relu(usual - own) / (usual + _TINY)


def smoothness_penalty(clean: torch.Tensor, reference: torch.Tensor) -> torch.Tensor:
    """Eq. 8's second term, from 0 to 1: the share of the squared second difference that the reference lacks."""
    own, usual = (latent.diff(n=2, dim=2).square().flatten(1).sum(1) for latent in (clean, reference))
    return torch.relu(own - usual) / (own + _TINY)
