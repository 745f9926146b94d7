"""VIGOR/3d: reconstruct a clip, export it, and train splats on it."""

import math
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import comfy.model_management
import numpy as np

from ..vigor_core.reconstruction.files import point_cloud_ply, write_colmap
from ..vigor_core.reconstruction.scene import FRAMES, TYPICAL_DEPTH, Reconstruction, reconstruct_from_depth
from ..vigor_core.reconstruction.sfm import reconstruct
from ..vigor_core.reconstruction.splats import STEPS, cuda_rasteriser, train_splats
from .host import api
from .host.api import Types, io
from .host.folders import numbered_output, output_name, scratch_folder
from .host.memory import compute_device
from .host.progress import progress_bar
from .host.videos import as_clip, as_images
from .inputs import clip_input
from .rewards import backend_of, geometry_input

CATEGORY = "VIGOR/3d"
_SPLAT_BYTES = 4 * 2**30


def _reconstruction_input() -> Any:
    return api.Reconstruction.Input("reconstruction", tooltip="The 3D points and cameras, from Reconstruct 3D.")


def _view(position: Sequence[float], target: Sequence[float], fov: float) -> dict[str, Any]:
    places = {
        name: dict(zip("xyz", map(float, xyz), strict=True))
        for name, xyz in (("position", position), ("target", target))
    }
    return {**places, "zoom": 1, "cameraType": "perspective", "fov": fov}


class Reconstruct(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorReconstruct",
            display_name="Reconstruct 3D",
            category=CATEGORY,
            description="Rebuilds a video's scene as a 3D point cloud, with the camera's path. It works best when the "
            "camera travels.",
            search_aliases=["colmap", "structure from motion", "point cloud"],
            inputs=[
                clip_input(),
                geometry_input(
                    True,
                    "Connect VGGT or Depth Anything 3 for a dense point cloud. Without one, COLMAP makes a "
                    "sparse cloud, which needs the pycolmap package.",
                ),
                io.Int.Input(
                    "frames",
                    default=FRAMES,
                    min=3,
                    max=200,
                    tooltip="How many frames to use, spread over the whole video. More give more views of the scene, "
                    "but take more time and memory.",
                ),
            ],
            outputs=[
                api.Reconstruction.Output(
                    "reconstruction", tooltip="The 3D points and cameras, for Export COLMAP or Train Splats."
                ),
                io.File3DPLY.Output("point_cloud", tooltip="Points and cameras, for Preview Point Cloud."),
                io.Load3DCamera.Output("camera_info", tooltip="A view from behind the cameras, for the preview."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, clip: Any, frames: int, geometry_model: Any = None) -> Any:
        if geometry_model is None:
            found = reconstruct(as_clip(clip), frames, progress_bar(), scratch_folder())
            error = f", reprojection error {found.errors().mean():.2f} px"
        else:
            found, error = reconstruct_from_depth(backend_of(geometry_model), as_clip(clip), frames, progress_bar()), ""
        text = f"{len(found.frames)} of {found.offered} frames registered, {len(found.points):,} points{error}."
        ply, size = point_cloud_ply(found)
        view = _view((0, 0.4 * size.max(), size[2] / 2 + 0.4 * size.max()), (0, size[1] / 3, 0), 45)
        return io.NodeOutput(found, Types.File3D(BytesIO(ply), "ply"), view, ui={"vigor_text": [text]})


class ExportColmap(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorExportColmap",
            display_name="Export COLMAP",
            category=CATEGORY,
            description="Saves the 3D points, cameras and frames as a COLMAP project, which most Gaussian splat "
            "trainers can open.",
            inputs=[
                _reconstruction_input(),
                io.String.Input(
                    "filename_prefix",
                    default="vigor/colmap/scene",
                    tooltip="Where to save the project, inside ComfyUI's output folder.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, reconstruction: Reconstruction, filename_prefix: str) -> Any:
        write_colmap(reconstruction, folder := numbered_output(filename_prefix, "colmap"))
        return io.NodeOutput(ui={"vigor_text": [f"Saved in {output_name(folder)}"]})


class TrainSplats(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorTrainSplats",
            display_name="Train Splats",
            category=CATEGORY,
            description="Turns a reconstruction into Gaussian splats, a 3D scene that you can look around in, and "
            "tests them on frames left out of training. It needs an NVIDIA GPU and the gsplat package, which does not "
            "compile on Windows.",
            search_aliases=["gaussian splatting", "gsplat"],
            inputs=[
                _reconstruction_input(),
                api.Lpips.Input(
                    "lpips",
                    optional=True,
                    tooltip="Optional, from Load LPIPS: also reports how different the splats look from the real "
                    "frames.",
                ),
                io.Int.Input(
                    "steps",
                    default=STEPS,
                    min=10,
                    max=30_000,
                    tooltip="How many training steps to run. Raise it for a closer fit, or lower it for a quicker "
                    "preview.",
                ),
            ],
            outputs=[
                io.File3DPLY.Output("splats", tooltip="The trained splats, for Preview Splat."),
                io.Load3DCamera.Output(
                    "camera_info", tooltip="The view from the middle of the video, for Preview Splat."
                ),
                io.Image.Output(
                    "held_out", tooltip="Each frame that was left out of training, beside the splats' version of it."
                ),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, reconstruction: Reconstruction, steps: int, lpips: Any = None) -> Any:
        rasterise = cuda_rasteriser(device := compute_device())
        comfy.model_management.free_memory(_SPLAT_BYTES, device)
        try:
            splats = train_splats(reconstruction, rasterise, device, steps, progress_bar())
        finally:
            comfy.model_management.soft_empty_cache()
        figures = ", ".join(f"{name[6:].upper()} {value:.3g}" for name, value in splats.metrics(lpips).items())
        pictures = as_images(np.stack([np.hstack([each.actual, each.image]) for each in splats.held_out]))
        fov = math.degrees(2 * math.atan(pictures.shape[1] / 2 / reconstruction.cameras.intrinsics[0, 1, 1]))
        outputs = Types.File3D(BytesIO(splats.ply), "ply"), _view((0, 0, 0), (0, 0, -TYPICAL_DEPTH), fov), pictures
        return io.NodeOutput(*outputs, ui={"vigor_text": [f"{splats.count:,} splats. On held-out frames: {figures}."]})
