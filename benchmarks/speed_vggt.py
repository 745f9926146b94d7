"""VGGT's part of `speed.py`: our wall time and peak memory beside the plain implementation's, on random weights."""

from statistics import median

import torch
from common import timed
from plain_vggt import plain_reprojection
from vggt.models.vggt import VGGT

from support.networks import open_lens, random_cotracker, tiny_vggt
from vigor_core import Clip, CoTracker, PointwiseReward, Shot, VggtBackend
from vigor_core.geometry.cotracker import cotracker_from_weights
from vigor_core.geometry.vggt.loading import vggt_from_weights
from vigor_core.models.networks import best_device


def measure():
    """Full size on CUDA. Elsewhere that would take hours, so a VGGT of width 384 and depth 4 is timed once."""
    device = best_device()
    cuda = device.type == "cuda"
    torch.manual_seed(0)
    upstream = open_lens(VGGT()) if cuda else tiny_vggt(dino=True, levels=7, radius=4)
    clip = Clip.from_array(Shot(frames=81, size=(832, 480)).render())
    figures = {"vggt_device": torch.cuda.get_device_name() if cuda else f"{device.type}, small model"}

    def run(name, work):
        if cuda:
            work()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
        results = []
        figures[f"{name}_s"] = median(timed(lambda: results.append(work())) for _ in range(3 if cuda else 1))
        figures[f"{name}_error_px"] = results[0].error_px
        if cuda:
            figures[f"{name}_peak_gib"] = torch.cuda.max_memory_allocated() / 2**30
            figures[f"{name}_reserved_gib"] = torch.cuda.max_memory_reserved() / 2**30

    run("vggt_plain", lambda: plain_reprojection(upstream.to(device), clip, device))
    backend = VggtBackend(vggt_from_weights(upstream.cpu().state_dict(), "random", device))
    for preset in ("paper", "default"):
        run(f"vggt_{preset}", lambda preset=preset: PointwiseReward(backend, preset=preset).score(clip))
        figures[f"vggt_{preset}_speedup"] = figures["vggt_plain_s"] / figures[f"vggt_{preset}_s"]
    if cuda:
        figures["vggt_weights_gib"] = sum(tensor.nbytes for tensor in backend.network.module.parameters()) / 2**30
        tracker = CoTracker(cotracker_from_weights(random_cotracker().state_dict(), "random", device))
        run("vggt_cotracker", lambda: PointwiseReward(backend, tracker).score(clip))
        square = Clip.from_array(Shot(frames=20, size=(518, 518)).render())
        run("vggt_square", lambda: PointwiseReward(backend).score(square))
    return figures
