"""VIGOR/stages: the steps of Score Video, one node each. Chained, they give its number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import torch

from ..vigor_core.drawing.overlays import error_overlay, heatmap_overlay, points_overlay
from ..vigor_core.geometry.types import Geometry, Points, Tracker, Tracks
from ..vigor_core.models.networks import to_numpy
from ..vigor_core.reward.export import point_error_file
from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.reward.pointwise import PointwiseReward
from ..vigor_core.reward.reprojection import Reprojection, reproject
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.progress import with_progress
from ..vigor_core.video.clip import Clip
from .host import api
from .host.api import io, ui
from .host.folders import folder_of, numbered_output
from .host.progress import progress_bar
from .host.videos import as_clip, as_images
from .inputs import clip_input, mask_input, prefix_input, reward_input, score_outputs, score_values
from .panels import viewer_row
from .viewer.reviews import review_from_inspection

CATEGORY = "VIGOR/stages"
MOST_WINDOWS = 20
"""The wires hold every window's frames, at 60 MB each."""


@dataclass(frozen=True)
class Stages:
    """What travels on the stages' wires: one entry for each window, as far as the chain has got."""

    clip: Clip
    model: PointwiseReward
    geometries: tuple[Geometry, ...]
    points: tuple[Points, ...] = ()
    tracks: tuple[Tracks, ...] = ()

    def reprojections(self) -> Iterator[Reprojection]:
        return map(reproject, self.geometries, self.tracks)


def _geometry_input() -> Any:
    return api.Geometry.Input("geometry", tooltip="The video's cameras and depth, from Estimate Geometry.")


def _tracks_input() -> Any:
    return api.Tracks.Input("tracks", tooltip="The points' paths through the video, from Track Points.")


class EstimateGeometry(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorEstimateGeometry",
            display_name="Estimate Geometry",
            category=CATEGORY,
            description="The first step of Score Video, as its own node: works out the camera and depth of evenly "
            "spaced key frames. The later steps use the reward model connected here.",
            inputs=[clip_input(), reward_input(), mask_input()],
            outputs=[
                api.Geometry.Output(
                    "geometry", tooltip="The video's cameras and depth, for Attention Heatmap or Sample Points."
                )
            ],
        )

    @classmethod
    def execute(cls, clip: Any, reward_model: Any = None, mask: torch.Tensor | None = None) -> Any:
        model, source = as_reward_model(reward_model), as_clip(clip, mask)
        if not isinstance(model, PointwiseReward):  # These nodes are that one class's methods.
            raise VigorError("Only a Reward Model node has stages. Connect one, or use Score Video.")
        progress, windows = progress_bar(), []
        for window, _ in model.windows(source, lambda done: progress(0.0)):
            windows.append(window)
            if len(windows) > MOST_WINDOWS:
                raise VigorError("The stage nodes take videos of up to 1,800 frames. Trim it, or use Score Video.")
        geometries = (model.estimate(window, step).off_device() for window, step in with_progress(windows, progress))
        return io.NodeOutput(Stages(source, model, tuple(geometries)))


class AttentionHeatmap(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorAttentionHeatmap",
            display_name="Attention Heatmap",
            category=CATEGORY,
            description="Shows where points will be placed for tracking: where VGGT looks most, or without VGGT, "
            "where the picture has the most texture.",
            inputs=[_geometry_input()],
            outputs=[
                io.Image.Output(
                    "overlay", tooltip="The heatmap drawn over each key frame. Points go on the brightest areas."
                ),
                io.Mask.Output(
                    "heatmap",
                    tooltip="The heatmap as one mask for each key frame. Edit it and connect it to Sample Points to "
                    "steer where points go.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, geometry: Stages) -> Any:
        overlay = as_images(np.concatenate([heatmap_overlay(window) for window in geometry.geometries]))
        heatmaps = torch.from_numpy(np.concatenate([window.heatmaps for window in geometry.geometries]))
        return io.NodeOutput(overlay, heatmaps, ui=ui.PreviewImage(overlay, cls=cls))


class SamplePoints(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSamplePoints",
            display_name="Sample Points",
            category=CATEGORY,
            description="Chooses the points to track, on the brightest areas of the heatmap.",
            inputs=[
                _geometry_input(),
                io.Mask.Input(
                    "heatmap",
                    optional=True,
                    tooltip="Optional: your own heatmap, with white where points should go. Connect one mask, or "
                    "one for each key frame.",
                ),
            ],
            outputs=[
                api.Points.Output("points", tooltip="The chosen points, for Track Points."),
                io.Image.Output("overlay", tooltip="The chosen points, drawn on the frames where they start."),
            ],
        )

    @classmethod
    def execute(cls, geometry: Stages, heatmap: torch.Tensor | None = None) -> Any:
        windows = geometry.geometries if heatmap is None else _with_heatmaps(geometry.geometries, heatmap)
        points = tuple(map(geometry.model.sample, windows))
        overlay = as_images(np.concatenate(list(map(points_overlay, windows, points))))
        return io.NodeOutput(replace(geometry, geometries=windows, points=points), overlay)


def _with_heatmaps(windows: tuple[Geometry, ...], masks: torch.Tensor) -> tuple[Geometry, ...]:
    masks = masks.reshape(-1, *masks.shape[-2:])
    counts = [len(window.heatmaps) for window in windows]
    if len(masks) not in (1, sum(counts)):
        raise VigorError(
            f"The heatmap has {len(masks)} masks. Give one, or one for each of the {sum(counts)} key frames."
        )
    maps = np.stack([cv2.resize(mask, windows[0].window.size) for mask in to_numpy(masks.nan_to_num().clamp(0, 1))])
    parts = np.split(np.broadcast_to(maps, (sum(counts), *maps.shape[1:])), np.cumsum(counts)[:-1])
    return tuple(replace(window, heatmaps=part) for window, part in zip(windows, parts, strict=True))


class TrackPoints(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorTrackPoints",
            display_name="Track Points",
            category=CATEGORY,
            description="Follows the chosen points through the video's other key frames.",
            inputs=[
                api.Points.Input("points", tooltip="The points to follow, from Sample Points."),
                api.Tracker.Input(
                    "tracker",
                    optional=True,
                    tooltip="Optional: another tracker, from Load Tracker. Without one, the reward model's tracker is "
                    "used.",
                ),
            ],
            outputs=[
                api.Tracks.Output(
                    "tracks",
                    tooltip="The points' paths through the video, for Reprojection Error or Save Point Errors.",
                )
            ],
        )

    @classmethod
    def execute(cls, points: Stages, tracker: Tracker | None = None) -> Any:
        model = points.model if tracker is None else replace(points.model, tracker=tracker)
        windows = list(zip(points.geometries, points.points, strict=True))
        tracks = tuple(model.track(*window, step) for window, step in with_progress(windows, progress_bar()))
        return io.NodeOutput(replace(points, model=model, tracks=tracks))


class ReprojectionError(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorReprojectionError",
            display_name="Reprojection Error",
            category=CATEGORY,
            description="The last step of Score Video: measures how far each point ended up from where a solid scene "
            "would put it, and gives the score.",
            inputs=[_tracks_input()],
            outputs=[
                *score_outputs(),
                io.Image.Output(
                    "overlay",
                    tooltip="Each tracked point, with a line to where it should be. Blue is no error, yellow is 3 "
                    "pixels off, and red is 6 or more.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, tracks: Stages) -> Any:
        reprojections = list(tracks.reprojections())
        overlays = [error_overlay(window) for window, _ in with_progress(reprojections, progress_bar())]
        review = review_from_inspection(tracks.clip, tracks.model.conclude(reprojections), progress_bar())
        overlay = as_images(np.concatenate(overlays))
        return io.NodeOutput(*score_values(review.score), overlay, ui={"vigor_scores": [viewer_row(review)]})


class SavePointErrors(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSavePointErrors",
            display_name="Save Point Errors",
            category=CATEGORY,
            description="Saves each tracked point's error in each key frame as a CSV file, for your own analysis.",
            inputs=[
                _tracks_input(),
                prefix_input("vigor/points", "Where to save the file, inside ComfyUI's output folder."),
            ],
            outputs=[io.String.Output("file", tooltip="The file's path inside the output folder.")],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, tracks: Stages, filename_prefix: str) -> Any:
        path = numbered_output(filename_prefix, ".csv")
        with point_error_file(path) as write:
            for window in tracks.reprojections():
                write(window)
        name = path.relative_to(folder_of("output")).as_posix()
        return io.NodeOutput(name, ui=ui.PreviewText(name))
