"""The parts of `gpu_check.py`. `python gpu_parts.py PART [--tiny]` prints one's figures as JSON."""

import gc
import importlib.util
import json
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from common import COMFYUI

from vigor_core import Clip, PointwiseReward, Shot, VggtBackend, VigorError
from vigor_core.models.networks import best_device, half_precision

DEVICE = best_device()
HALF = half_precision(DEVICE) if DEVICE.type == "cuda" else torch.bfloat16


def relative_error(found, expected):
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def precision(tiny):
    """Half precision against float32, with the same weights."""
    from random_wan import CASES
    from speed_vggt import random_vggt

    from support.networks import tiny_vggt
    from vigor_core.geometry.vggt.loading import vggt_from_weights
    from vigor_core.reward.sampling import Sampling
    from vigor_core.training.memory import MemoryPlan
    from vigor_core.training.wan import flow

    weights = (tiny_vggt() if tiny else random_vggt(DEVICE)).state_dict()
    clip = Clip.from_array((Shot(frames=2, size=(518, 140)) if tiny else Shot(frames=20)).render())
    window, _ = next(PointwiseReward().windows(clip))
    full = VggtBackend(vggt_from_weights(weights, "random", DEVICE, torch.float32))
    expected = full.estimate(window)
    points = PointwiseReward(full, sampling=Sampling(max_points=32)).sample(expected)
    tracks, figures = full.tracker.track(expected, points).pixels, {}
    case = replace(CASES["wan21_1.3b"], video=(832, 480, 17))
    case = case.tiny if tiny else case
    batch = case.batch(DEVICE)

    def wan(dtype, fp8=False):
        torch.manual_seed(0)
        model = case.model(dtype, DEVICE, MemoryPlan(fp8))
        return flow(model, batch.noise, batch.time, batch.condition).cpu().numpy()

    exact = wan(torch.float32)
    for dtype in dict.fromkeys([HALF] if tiny else [HALF, torch.float16]):
        half = VggtBackend(vggt_from_weights(weights, "random", DEVICE, dtype))
        found = half.estimate(window)
        shifts = np.linalg.norm(half.tracker.track(found, points).pixels - tracks, axis=-1)
        figures[str(dtype).removeprefix("torch.")] = {
            "vggt_depth_error": relative_error(found.depth.maps[0], expected.depth.maps[0]),
            "vggt_pose_error": relative_error(found.cameras.extrinsics, expected.cameras.extrinsics),
            "vggt_track_shift_px": float(np.median(shifts[shifts > 0])),
            "wan_flow_error": relative_error(wan(dtype), exact),
            "wan_flow_error_fp8_storage": relative_error(wan(dtype, fp8=True), exact),
        }
    return figures


def rewards(tiny):
    from speed_vggt import measure

    return measure(tiny)


def search(tiny):
    if not COMFYUI.is_dir():
        return {"skipped": "There is no ComfyUI. Name its folder in COMFYUI_ROOT."}
    os.environ["BENCHMARK_DEVICE"] = DEVICE.type
    from gpu_search import one_block

    return one_block(tiny)


def training(tiny):
    """One pair of DPO for each family, under a cap of 24 GB."""
    from random_wan import CASES
    from training_memory import account

    def attempt(case, **options):
        try:
            return account(case.tiny if tiny else case, measure=True, **options)
        except Exception as error:
            return {"failed": f"{type(error).__name__}: {error}"[:400]}

    figures = {}
    for name, case in CASES.items():
        figures[name] = attempt(case)
        gc.collect()
        if "OutOfMemory" in figures[name].get("failed", ""):  # To learn by how much the estimate is wrong.
            figures[name]["without_the_cap"] = attempt(case, capped=False)
            gc.collect()
    return figures


def training_speed(tiny):
    from speed_training import FULL_SIZE, measure

    with tempfile.TemporaryDirectory() as folder:
        return measure(Path(folder), {"tiny": (128, 1, (2, 4, 4), 1)} if tiny else FULL_SIZE, ["dpo"], 1 if tiny else 2)


def splats(tiny):
    """On a rendered room's true cameras and depth, so that COLMAP is not needed."""
    if importlib.util.find_spec("gsplat") is None:
        return {"skipped": "gsplat is not installed."}
    from support import rasteriser
    from support.truth import TrueBackend
    from vigor_core.reconstruction.scene import reconstruct_from_depth
    from vigor_core.reconstruction.splats import STEPS, cuda_rasteriser, train_splats

    shot = Shot(frames=3 if tiny else 24)
    found = reconstruct_from_depth(TrueBackend(shot), Clip.from_array(shot.render()))
    small = rasteriser.shrunk(found, every=200)
    dense = train_splats(small, rasteriser.rasterise, torch.device("cpu"), 1).held_out[0].image
    figures = {"stand_in_mean_level": float(dense.mean())}
    if DEVICE.type != "cuda":
        return figures
    try:
        rasterise = cuda_rasteriser(DEVICE)
    except VigorError as error:
        return {"skipped": str(error)}
    real = train_splats(small, rasterise, DEVICE, 1).held_out[0].image
    start, trained = time.perf_counter(), train_splats(found, rasterise, DEVICE, 10 if tiny else STEPS)
    return (
        figures
        | trained.metrics()
        | {
            "seconds": time.perf_counter() - start,
            "splats": trained.count,
            "peak_gb": torch.cuda.max_memory_allocated() / 1e9,
            "levels_from_stand_in": float(np.abs(real.astype(int) - dense).mean()),
        }
    )


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]("--tiny" in sys.argv)))
