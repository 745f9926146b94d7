"""VIGOR/curating: hand videos and scores on to trainers, spreadsheets and editors."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..vigor_core.curation.dataset import caption_file, export_dataset
from ..vigor_core.curation.markers import markers_otio
from ..vigor_core.curation.table import scores_csv
from ..vigor_core.drawing.fault_video import write_overlay_video
from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.reward.score import Score
from ..vigor_core.util.files import atomic_write
from ..vigor_core.util.progress import with_progress
from ..vigor_core.util.words import counted
from ..vigor_core.video.clip import Clip
from ..vigor_core.video.names import readable_names
from .host import api
from .host.api import io, ui
from .host.folders import check_configured, numbered_output, output_name, view_of
from .host.progress import time_left
from .host.video_types import video_from_clip
from .host.videos import as_clips
from .inputs import check_one_each, clip_input, fps_input, mask_input, prefix_input, reward_input, single_value
from .selecting import CATEGORY
from .viewer.scoring import review_all

_made: list[Path] = []
_gone: list[Path] = []


class ExportClips(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorExportClips",
            display_name="Export Videos",
            category=CATEGORY,
            search_aliases=["dataset", "musubi-tuner", "ai-toolkit", "captions"],
            description="Copies videos into a new folder, each with its caption in a .txt file, as musubi-tuner and "
            "ai-toolkit read them. The sources are not changed.",
            inputs=[
                io.Video.Input("clips", display_name="videos", tooltip="The videos to export, as a list."),
                prefix_input(
                    "vigor/datasets/dataset",
                    "The folder to make, inside ComfyUI's output folder. Each export gets the next free number.",
                ),
                io.String.Input(
                    "caption",
                    default="",
                    tooltip="The caption for videos that have none of their own. A video's own is the .txt file of "
                    "the same name beside it, or its prompt in a store.",
                ),
                io.String.Input(
                    "captions",
                    optional=True,
                    force_input=True,
                    tooltip="A list with one caption for each video, to use in place of their own.",
                ),
            ],
            outputs=[io.String.Output("folder", tooltip="The new folder's full path, for your trainer's settings.")],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> int:
        """Run again if a folder that was made has been deleted or moved, and otherwise make no second copy."""
        _gone.extend(folder for folder in _made if not folder.exists())
        _made[:] = filter(Path.exists, _made)
        return len(_gone)

    @classmethod
    def execute(
        cls, clips: list[Any], filename_prefix: list[str], caption: list[str], captions: list[str] | None = None
    ) -> Any:
        sources = as_clips(clips)
        if captions:
            check_one_each(clips, captions, "captions")
            sources = [replace(source, caption=text) for source, text in zip(sources, captions, strict=True)]
        check_configured(filter(None, map(caption_file, sources)))
        folder = numbered_output(single_value(filename_prefix, "filename_prefix"), "")
        dataset = export_dataset(sources, folder, single_value(caption, "caption"), time_left())
        _made.append(folder)
        return io.NodeOutput(str(folder), ui={"vigor_text": [dataset.summary(output_name(folder))]})


class SaveScores(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSaveScores",
            display_name="Save Scores",
            category=CATEGORY,
            search_aliases=["csv", "markers", "otio"],
            description="Saves a CSV file with one row for each video, and if you wish a timeline for your editor, "
            "with a marker at each break.",
            inputs=[
                io.MultiType.Input(
                    "clips", [io.Video, io.Image], display_name="videos", tooltip="The videos that were scored."
                ),
                api.Score.Input(
                    "scores", tooltip="Their scores in the same order, from Score Video, Rank Videos or Filter Videos."
                ),
                prefix_input("vigor/scores", "Where to save, inside ComfyUI's output folder."),
                io.Boolean.Input(
                    "markers",
                    default=False,
                    tooltip="Also save an OpenTimelineIO timeline (.otio). It needs the package opentimelineio.",
                ),
            ],
            outputs=[io.String.Output("file", tooltip="The CSV file's full path.")],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def execute(cls, clips: list[Any], scores: list[Score], filename_prefix: list[str], markers: list[bool]) -> Any:
        check_one_each(clips, scores, "scores", "Connect the same videos that go into the node that scores them.")
        sources, table = as_clips(clips), numbered_output(single_value(filename_prefix, "filename_prefix"), ".csv")
        files = {table: scores_csv(sources, scores)}
        if single_value(markers, "markers"):
            files[table.with_suffix(".otio")] = markers_otio(sources, scores, table.stem)
        for path, data in files.items():
            atomic_write(path, data)
        return io.NodeOutput(str(table), ui={"vigor_files": [view_of("output", path) for path in files]})


class SaveOverlay(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSaveOverlay",
            display_name="Save Overlay Video",
            category=CATEGORY,
            description="Scores a video and saves it with the viewer's overlay, the verdict, a legend and the "
            "timeline, to show someone else where it breaks.",
            inputs=[
                clip_input(),
                prefix_input("vigor/overlays/overlay", "Where to save, inside ComfyUI's output folder."),
                fps_input("The frame rate to save an IMAGE batch at. A video keeps its own."),
                reward_input(),
                mask_input(),
            ],
            outputs=[io.Video.Output("overlay", is_output_list=True, tooltip="The saved video, with its audio.")],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def execute(cls, clip: list[Any], mask: list[Any] | None = None, **lists: list[Any]) -> Any:
        inputs = {name: single_value(values, name) for name, values in lists.items()}
        reviews = review_all(as_clips(clip, mask, inputs["fps"]), as_reward_model(inputs.get("reward_model")))
        readable, saved = [review for review in reviews if review.id], []
        names = readable_names([review.clip for review in readable])
        for (review, step), name in zip(with_progress(readable, time_left()), names, strict=True):
            saved.append(path := numbered_output(inputs["filename_prefix"], f"{name}.mp4"))
            write_overlay_video(path, review.clip, review.score, review.marks, step)
        lines = [f"Saved {counted(len(saved), 'video')} in {output_name(saved[0].parent)}."]
        lines += [review.score.message for review in reviews if not review.id]
        preview = ui.PreviewVideo([view_of("output", saved[0])]).as_dict()
        return io.NodeOutput(
            [video_from_clip(Clip(path, path.name)) for path in saved], ui={**preview, "vigor_text": lines}
        )
