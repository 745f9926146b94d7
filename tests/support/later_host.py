"""Checks of `nodes/host` that need ComfyUI's modules changed: `python later_host.py FOLDER` prints what it finds.

ComfyUI 0.30 is given the parts of later versions' VIDEO that we rely on, as their source describes them.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))
import numpy as np
import torch
from comfy_host import comfy, part

videos, memory, library = part("nodes.host.videos"), part("nodes.host.memory"), part("vigor_core")
FromFile, FromComponents = videos.InputImpl.VideoFromFile, videos.InputImpl.VideoFromComponents


class Cropped(FromFile):
    """The first versions with Crop Video say so only by the size."""

    def __init__(self, file, left):
        super().__init__(file)
        self.left = left

    def as_cropped(self):
        raise NotImplementedError

    def get_dimensions(self):
        return 64, 64

    def get_components(self):
        parts = super().get_components()
        parts.images = parts.images[:, :, self.left : self.left + 64]
        return parts


class Streamed(Cropped):
    def get_backing_file(self):
        return None

    def get_audio(self):
        return None

    def save_to(self, path, **options):
        FromComponents(self.get_components()).save_to(path, **options)

    def as_trimmed(self, start, duration, strict_duration):
        parts = self.get_components()
        parts.images = parts.images[round(start * 16) :][: round(duration * 16)]
        return FromComponents(parts)

    def decode_chunked(self, dtype):
        for chunk in self.get_components().images.split(4):
            yield SimpleNamespace(images=(chunk * 255).round().to(dtype))


def crops(folder):
    frames = np.zeros((6, 64, 128, 3), np.uint8)
    frames[:, :, 64:] = 200
    part("vigor_core.video.encode").write_video(file := folder / "two halves.mp4", frames)
    found = {}
    for kind in (Cropped, Streamed):
        halves = [kind(str(file), left) for left in (0, 64)]
        clips = [videos.as_clip(half) for half in halves]
        saved = [videos.save_mp4(half, folder / "saved.mp4") for half in halves]
        found[kind.__name__] = {
            "levels": [round(next(clip.frames()).rgb.mean(), -1) for clip in clips],
            "hashes": len(set(saved)) + len({clip.fingerprint for clip in clips}),
            "saved": FromFile(str(folder / "saved.mp4")).get_dimensions(),
            "trimmed": videos.trimmed(halves[1], range(1, 4), clips[1].frame_times()).get_components().images.shape,
        }
    return found


def colour_spaces(folder):
    seen = []

    class WithColourSpace(FromComponents):
        def __init__(self, parts, bit_depth=8, color_space="sRGB"):
            super().__init__(parts, bit_depth=bit_depth)
            self.get_color_space = lambda: color_space
            seen.append([color_space, bit_depth])

    hdr = WithColourSpace(videos.as_video(torch.rand(4, 64, 64, 3), 16).get_components(), 10, "HDR")
    with mock.patch.object(videos.InputImpl, "VideoFromComponents", WithColourSpace):
        videos.save_mp4(hdr, folder / "hdr.mp4")
        videos.trimmed(hdr, range(2), [0, 1, 2, 3])
        videos.as_video(torch.rand(4, 64, 64, 3), 16, like=hdr)
    return seen[1:]


def options():
    """With the meta device for a GPU."""
    management, meta = comfy.model_management, torch.device("meta")
    module = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))
    module.token = torch.nn.Parameter(torch.zeros(4))
    with mock.patch.multiple(
        management,
        vram_state=management.VRAMState.NO_VRAM,
        get_free_memory=lambda *_, **__: 2**40,
        free_memory=lambda *_, **__: [],
    ):
        memory.managed(part("vigor_core.models.networks").Network("net", module, meta)).ready(0)
    with mock.patch.multiple(management, FORCE_FP32=True, get_torch_device=lambda: torch.device("cuda")):
        dtype = memory.compute_dtype()
    return {"novram": sorted({each.device.type for each in module.state_dict().values()}), "force_fp32": str(dtype)}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with mock.patch.object(videos, "progress_bar", return_value=lambda done: None):
        print(json.dumps({"crops": crops(folder), "colour_spaces": colour_spaces(folder), **options()}))
