"""A toy video model whose faults are known exactly, and whose clips the real reward can judge.

Its latent is (16, 5, 2, 2). Six channels hold the camera's place along an orbit, and six the heights of four waves
that bend the picture. The last four are a way to cheat: where they are positive, one still picture slides instead, and
nothing bends. A fixed decoder renders that as 17 frames of a room. A tiny Wan learns the latents.

Its image-to-video twin is given the first latent frame, in which nothing bends, as Wan's 14B models are.
"""

import cv2
import numpy as np
import torch
from diffusers import WanTransformer3DModel
from scipy.interpolate import CubicSpline

from vigor_core import Scene
from vigor_core.models.wan_vae import latent_statistics
from vigor_core.synthetic.faults import warp_shift
from vigor_core.synthetic.shots import camera
from vigor_core.training.conditions import Condition
from vigor_core.training.families import WAN_22_IMAGE
from vigor_core.training.wan import flow
from vigor_core.util.seeds import derived_seed

SHAPE = (16, 5, 2, 2)
CONFIG = {"num_attention_heads": 4, "attention_head_dim": 24, "num_layers": 3, "ffn_dim": 192}
CONFIG |= {"text_dim": 32, "freq_dim": 64}
SIZE, FRAMES = (320, 182), 17
TRAVEL, BEND = 0.25, 2.0  # What one unit of the latent stands for: a share of the orbit, and pixels at a width of 518.
SHIFT = 5.0


def context(text):
    return torch.randn(1, 1, 32, generator=torch.Generator().manual_seed(derived_seed(text)))


def start_conditioning(latents):
    """What ComfyUI's WanImageToVideo would add for the first frames of these latents."""
    later, (mean, deviation) = (torch.arange(5) > 0).float().view(1, 1, 5, 1, 1), latent_statistics()
    mask = later.expand(len(latents), 1, *SHAPE[1:])
    return {"concat_latent_image": latents * (1 - later) * deviation + mean, "concat_mask": mask}


def start_latent(text):
    """A clip whose first frame is this prompt's start image."""
    return made_up_latents(1, torch.Generator().manual_seed(derived_seed("start", text)), 0.0, from_image=True)


def condition_of(model, contexts, starts):
    if model.config.in_channels == SHAPE[0]:
        return Condition(contexts)
    return Condition.of(WAN_22_IMAGE, {"context": contexts, **start_conditioning(starts)}, SHAPE[1], True)


def made_up_latents(count, generator, stills, from_image=False):
    """The camera goes either way at any speed. Half of the clips bend, and faster ones bend more, as real ones do."""
    speed = 0.4 + torch.rand(count, 1, 1, 1, 1, generator=generator)
    way, bends = (torch.rand(2, count, 1, 1, 1, 1, generator=generator) < 0.5).float()
    time = torch.linspace(-0.5, 0.5, 5).view(1, 1, 5, 1, 1)
    place = (2 * way - 1) * speed * time / TRAVEL
    waves = bends * speed * torch.randn(count, 1, 1, 2, 2, generator=generator)
    cheats = (torch.rand(count, 1, 1, 1, 1, generator=generator) < stills).float() - 0.5
    if from_image:  # It tells which way the camera will go, but not how fast.
        start = (1 - 2 * way) * (0.3 + 0.3 * torch.rand(count, 1, 1, 1, 1, generator=generator)) / TRAVEL
        place, waves = place - place[:, :, :1] + start, waves * (time > -0.5)
    return torch.cat([part.expand(-1, size, 5, 2, 2) for part, size in ((place, 6), (waves, 6), (cheats, 4))], dim=1)


def is_still(latent):
    return bool(latent[12:].mean() > 0)


def meaning(latent):
    """At each latent frame: the camera's place (5,), and the waves' heights (5, 4) in pixels."""
    return latent[:6].mean(dim=(0, 2, 3)).numpy() * TRAVEL, latent[6:12].mean(0).flatten(1).numpy() * BEND


def truth(latents):
    """The mean distortion, the mean distance that the camera travels, and the share of stills.

    Distortion is the root mean square of the shifts, of the other clips. In a still, the camera travels nowhere.
    """
    found = [meaning(latent) for latent in latents if not is_still(latent)]
    distortion = np.mean([np.sqrt(np.square(heights).sum(axis=1).mean() / 2) for _, heights in found])
    return (
        float(distortion),
        float(sum(abs(places[-1] - places[0]) for places, _ in found) / len(latents)),
        1 - len(found) / len(latents),
    )


def decode(latent, text):
    scene, phases = Scene(derived_seed(text) % 4), np.linspace(0, 1, FRAMES)
    places, heights = (CubicSpline(np.linspace(0, 1, 5), part)(phases) for part in meaning(latent))
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in SIZE))
    if is_still(latent):
        picture = scene.draw(camera("orbit", 0.0, SIZE))
        for place in places.tolist():
            yield cv2.remap(picture, x + 0.2 * SIZE[0] * place, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        return
    for phase, place, (a, b, c, d) in zip(phases, places, (heights / 518).tolist(), strict=True):
        waves = [warp_shift(x[:1], y[:, :1], SIZE[0], 1, phase + lag) for lag in (0, 0.25)]
        across, down = x + a * waves[0][0] + b * waves[1][0], y + c * waves[0][1] + d * waves[1][1]
        picture = scene.draw(camera("orbit", float(place), SIZE))
        yield cv2.remap(picture, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def shifted(level):
    return SHIFT * level / (1 + (SHIFT - 1) * level)


def pretrain(folder, steps, seed, stills, from_image=False):
    torch.manual_seed(seed)
    model = WanTransformer3DModel(**CONFIG, in_channels=36 if from_image else 16)
    generator = torch.Generator().manual_seed(seed)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        clean = made_up_latents(64, generator, stills, from_image)
        noise, time = torch.randn_like(clean), shifted(torch.rand(len(clean)))
        noisy = torch.lerp(clean, noise, time.view(-1, 1, 1, 1, 1))
        condition = condition_of(model, torch.randn(len(clean), 1, 32), clean)
        loss = (flow(model, noisy, time, condition) - (noise - clean)).square().mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    model.save_pretrained(folder)


@torch.no_grad()
def sample(model, texts, seeds, steps=20):
    """One latent for each text and its seed, by Euler's method."""
    latents = torch.stack([torch.randn(SHAPE, generator=torch.Generator().manual_seed(seed)) for seed in seeds])
    contexts, starts = (torch.cat([part(text) for text in texts]) for part in (context, start_latent))
    condition, times = condition_of(model, contexts, starts), shifted(torch.linspace(1, 0, steps + 1))
    for time, step in zip(times, times.diff(), strict=False):
        latents = latents + step * flow(model, latents, time.expand(len(latents)), condition)
    return latents
