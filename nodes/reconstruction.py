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
from .host.folders import folder_of, numbered_output, scratch_folder
from .host.memory import compute_device
from .host.progress import progress_bar
from .host.videos import as_clip, as_images
from .inputs import clip_input
from .rewards import backend_of, geometry_input

CATEGORY = "VIGOR/3d"
_SPLAT_BYTES = 4 * 2**30


def _reconstruction_input() -> Any:
    return api.Reconstruction.Input("reconstruction", tooltip="From Reconstruct 3D.")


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
            description="Recovers a clip's cameras and points, with COLMAP or with a depth model.",
            search_aliases=["colmap", "structure from motion", "point cloud"],
            inputs=[
                clip_input(),
                geometry_input(True, "VGGT or Depth Anything 3. Without one, pycolmap is used."),
                io.Int.Input("frames", default=FRAMES, min=3, max=200, tooltip="How many, from the whole clip."),
            ],
            outputs=[
                api.Reconstruction.Output("reconstruction", tooltip="For Export COLMAP and Train Splats."),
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
            description="Saves a reconstruction and its frames as a COLMAP project.",
            inputs=[
                _reconstruction_input(),
                io.String.Input("filename_prefix", default="vigor/colmap/scene", tooltip="In the output folder."),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, reconstruction: Reconstruction, filename_prefix: str) -> Any:
        write_colmap(reconstruction, folder := numbered_output(filename_prefix, "colmap"))
        return io.NodeOutput(
            ui={"vigor_text": [f"Saved in output/{folder.relative_to(folder_of('output')).as_posix()}"]}
        )


class TrainSplats(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorTrainSplats",
            display_name="Train Splats",
            category=CATEGORY,
            description="Fits Gaussian splats to a reconstruction, and scores them on held-out frames. It needs CUDA.",
            search_aliases=["gaussian splatting", "gsplat"],
            inputs=[
                _reconstruction_input(),
                api.Lpips.Input("lpips", optional=True, tooltip="From Load LPIPS, to report LPIPS too."),
                io.Int.Input("steps", default=STEPS, min=10, max=30_000, tooltip="Each one renders one frame."),
            ],
            outputs=[
                io.File3DPLY.Output("splats", tooltip="For Preview Splat."),
                io.Load3DCamera.Output("camera_info", tooltip="The clip's middle camera, for the preview."),
                io.Image.Output("held_out", tooltip="Each held-out frame beside its rendering."),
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
