"""The pointwise error done the plain way, as the yardstick for our speed.

It makes the calls that the VIGOR authors' evaluator makes: upstream's `forward` for the geometry, the aggregator
again for the attention, and `forward` once more for each reference frame. The arithmetic around them is ours.
"""

from contextlib import nullcontext

import numpy as np
import torch
from vggt.utils.pose_enc import pose_encoding_to_extri_intri

from vigor_core.geometry.cameras import Cameras
from vigor_core.geometry.types import DepthMaps, Geometry, Tracks
from vigor_core.geometry.vggt.attention import attention_heatmaps, recording
from vigor_core.models.networks import half_precision, to_numpy
from vigor_core.reward.reprojection import reproject
from vigor_core.reward.sampling import Sampling, sample_points
from vigor_core.video.windows import Window


@torch.inference_mode()
def plain_reprojection(model, clip, device, frames=10):
    """`model` is a whole upstream VGGT in float32, on `device`."""
    window = Window.of(list(clip.frames()), frames, frames)
    images = torch.from_numpy(np.stack([frame.rgb for frame in window.key_frames])).to(device)
    images = images.permute(0, 3, 1, 2).contiguous() / 255
    with torch.autocast("cuda", half_precision(device)) if device.type == "cuda" else nullcontext():
        output = model(images)
        with recording(model.aggregator.global_blocks[0]) as recorded:
            model.aggregator(images[None])
        heatmaps = to_numpy(attention_heatmaps(*recorded, len(images), window.size, 14))
        points = sample_points(window, heatmaps, Sampling(), 4)
        pixels, confidence = [], []
        for reference in window.references:
            order = [reference, *(frame for frame in range(len(images)) if frame != reference)]
            queries = torch.from_numpy(points.pixels[points.frame == reference]).to(device)
            tracked = model(images[order], queries)
            pixels.append(to_numpy(tracked["track"][0])[np.argsort(order)])
            confidence.append(to_numpy(tracked["conf"][0])[np.argsort(order)])
    extrinsics, intrinsics = pose_encoding_to_extri_intri(output["pose_enc"].float(), window.size[::-1])
    cameras = Cameras(to_numpy(intrinsics[0]), to_numpy(extrinsics[0]))
    geometry = Geometry(window, cameras, DepthMaps(dict(enumerate(to_numpy(output["depth"][0, ..., 0])))), heatmaps)
    return reproject(geometry, Tracks(points, np.concatenate(pixels, axis=1), np.concatenate(confidence, axis=1)))
