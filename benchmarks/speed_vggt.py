"""Each reward's wall time and peak memory, beside the plain implementation's, on random weights."""

import tempfile
from pathlib import Path
from statistics import median

import torch
from common import timed
from plain_vggt import plain_reprojection
from safetensors.torch import save_file
from vggt.models.vggt import VGGT

from support.networks import open_lens, random_cotracker, random_vgg16_features, tiny_vggt
from vigor_core import (
    Clip,
    CoTracker,
    EpipolarReward,
    FlowTracker,
    PixelReward,
    PointwiseReward,
    Shot,
    VggtBackend,
    load_lpips,
)
from vigor_core.geometry.cotracker import cotracker_from_weights
from vigor_core.geometry.vggt.loading import vggt_from_weights
from vigor_core.models.networks import best_device
from vigor_core.reward.sampling import Sampling


def random_vggt(device):
    """Upstream's, at full size. It is filled on the device, which is far quicker."""
    torch.manual_seed(0)
    with device:
        return open_lens(VGGT())


def measure(tiny=False):
    """Full size on CUDA. Elsewhere that would take hours, so a VGGT of width 384 and depth 4 is timed once."""
    device = best_device()
    full = device.type == "cuda" and not tiny
    frames = (Shot(frames=2, size=(518, 140)) if tiny else Shot(frames=81, size=(832, 480))).render()
    figures = {"vggt_device": torch.cuda.get_device_name() if full else f"{device.type}, small model"}

    def run(name, work):
        """Each time on a new clip, or the tokens of its frames would be known."""
        if full:
            work(Clip.from_array(frames))
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
        figures[f"{name}_s"] = median(timed(lambda: work(Clip.from_array(frames))) for _ in range(3 if full else 1))
        if full:
            figures[f"{name}_peak_gb"] = torch.cuda.max_memory_allocated() / 1e9

    run("classic", PointwiseReward().score)
    run("epipolar", EpipolarReward().score)
    upstream = random_vggt(device) if full else tiny_vggt() if tiny else tiny_vggt(dino=True, levels=7, radius=4)
    run("vggt_plain", lambda clip: plain_reprojection(upstream.to(device), clip, device))
    backend = VggtBackend(vggt_from_weights(upstream.cpu().state_dict(), "random", device))
    few = {"sampling": Sampling(max_points=8)} if tiny else {}
    for name, options in {"paper": {"preset": "paper"}, "default": {}, "one_pass": {"tracker": FlowTracker()}}.items():
        run(f"vggt_{name}", PointwiseReward(backend, **options, **few).score)
        figures[f"vggt_{name}_speedup"] = figures["vggt_plain_s"] / figures[f"vggt_{name}_s"]
    if full or tiny:
        figures["vggt_weights_gb"] = sum(tensor.nbytes for tensor in backend.network.module.parameters()) / 1e9
        tracker = CoTracker(cotracker_from_weights(random_cotracker().state_dict(), "random", device))
        run("vggt_cotracker", PointwiseReward(backend, tracker, **few).score)
        with tempfile.TemporaryDirectory() as folder:
            save_file(random_vgg16_features(), file := Path(folder, "vgg.safetensors"))
            run("pixel", PixelReward(backend, load_lpips(file, device)).score)
    return figures
