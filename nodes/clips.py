"""VIGOR/videos: load, render and trim clips."""

from pathlib import Path
from typing import Any

from ..vigor_core.reward.breaks import longest_stable_stretch
from ..vigor_core.reward.score import Score
from ..vigor_core.synthetic.faults import FAULT_KINDS, Fault, FaultKind
from ..vigor_core.synthetic.scene import Scene
from ..vigor_core.synthetic.shots import MAX_SPEED, MOVES, Move, Shot
from ..vigor_core.util.errors import VigorError
from ..vigor_core.video.paths import clip_paths, frame_files
from ..vigor_core.video.sources import DEFAULT_FPS
from .host import api
from .host.api import io
from .host.folders import PLACES, within
from .host.progress import progress_bar
from .host.videos import as_clip, as_images, as_video, trimmed, video_at
from .inputs import same_clip_type

CATEGORY = "VIGOR/videos"


def _clips_in(place: str, folder: str) -> dict[Path, tuple[Path, ...]]:
    """Each clip's path, with the files that it is read from."""
    path = within(place, folder)
    if not path.exists():
        raise VigorError(f"There is no '{folder}' in ComfyUI's {place} folder. Create it, and put your videos in it.")
    clips = {clip: frame_files(clip) if clip.is_dir() else (clip,) for clip in clip_paths(path)}
    if not any(clips.values()):
        raise VigorError(f"'{folder}' in ComfyUI's {place} folder holds no videos and no frames. Put videos in it.")
    for files in clips.values():
        for file in files:
            within(place, file)  # A link must not lead outside either.
    return clips


class LoadClips(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorLoadClips",
            display_name="Load Videos",
            category=CATEGORY,
            search_aliases=["load clips"],
            description="Loads every video in a folder, as a list. Each is read only when another node uses it, so "
            "the folder may be large.",
            inputs=[
                io.Combo.Input(
                    "place", list(PLACES), tooltip="Whether to look in ComfyUI's input folder or its output folder."
                ),
                io.String.Input(
                    "folder",
                    default="",
                    tooltip="The subfolder with your videos, such as takes/kitchen. Leave it empty for the input "
                    "or output folder itself.",
                ),
            ],
            outputs=[
                io.Video.Output(
                    "clips",
                    display_name="videos",
                    is_output_list=True,
                    tooltip="The videos, sorted by name. An animated image or a folder of frames also counts as a "
                    "video.",
                ),
                io.String.Output("names", is_output_list=True, tooltip="The videos' file names, in the same order."),
            ],
        )

    @classmethod
    def fingerprint_inputs(cls, place: str | None = None, folder: str | None = None) -> Any:
        """Run again when the files change. A wired folder name is not known yet, so it always runs."""
        if place is None or folder is None:
            return float("nan")
        try:
            files = [file for files in _clips_in(place, folder).values() for file in files]
        except VigorError:
            return float("nan")
        return str([(str(file), file.stat().st_mtime_ns, file.stat().st_size) for file in files])

    @classmethod
    def execute(cls, place: str, folder: str) -> Any:
        paths = _clips_in(place, folder)
        return io.NodeOutput([video_at(path) for path in paths], [path.name for path in paths])


class RenderScene(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorRenderScene",
            display_name="Render Test Scene",
            category=CATEGORY,
            description="Renders a test video of a small 3D room, with a fault if you choose one. Use it to try the "
            "scoring without a video model.",
            inputs=[
                io.Int.Input(
                    "scene",
                    default=0,
                    min=0,
                    max=2**31,
                    tooltip="Which room to render. Each number gives a different one.",
                ),
                io.Combo.Input("move", list(MOVES), tooltip="How the camera moves through the room."),
                io.Float.Input(
                    "speed",
                    default=1.0,
                    min=0.0,
                    max=MAX_SPEED,
                    step=0.05,
                    tooltip="How far the camera moves during the video. Raise it for a faster move.",
                ),
                io.Combo.Input(
                    "fault",
                    list(FAULT_KINDS),
                    tooltip="The fault to add. warp bends the picture, drift slides surfaces, morph turns them "
                    "into something else, and cut jumps to another room.",
                ),
                io.Float.Input(
                    "fault_size",
                    default=0.5,
                    min=0.0,
                    max=1.0,
                    step=0.05,
                    tooltip="How strong the fault is: 0 is none, and 1 is severe.",
                ),
                io.Boolean.Input(
                    "subject",
                    default=False,
                    tooltip="Adds a person-sized box that crosses the room, to show how a moving subject is scored.",
                ),
                io.Int.Input(
                    "frames", default=49, min=2, max=401, tooltip="The video's length in frames, at 16 frames a second."
                ),
                io.Int.Input(
                    "width",
                    default=518,
                    min=64,
                    max=1280,
                    step=2,
                    advanced=True,
                    tooltip="The video's width in pixels.",
                ),
                io.Int.Input(
                    "height",
                    default=294,
                    min=64,
                    max=1280,
                    step=2,
                    advanced=True,
                    tooltip="The video's height in pixels.",
                ),
            ],
            outputs=[
                io.Video.Output("video", tooltip="The rendered video."),
                io.Image.Output("images", tooltip="The same frames, as an IMAGE batch."),
            ],
        )

    @classmethod
    def execute(
        cls,
        scene: int,
        move: Move,
        speed: float,
        fault: FaultKind,
        fault_size: float,
        subject: bool,
        frames: int,
        width: int,
        height: int,
    ) -> Any:
        shot = Shot(Scene(scene, subject=subject), move, speed, Fault(fault, fault_size), frames, (width, height))
        images = as_images(shot.render(progress_bar()))
        return io.NodeOutput(as_video(images, DEFAULT_FPS), images)


class TrimToSound(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        kind = same_clip_type()
        return io.Schema(
            node_id="VigorTrimToSoundStretch",
            display_name="Trim to Stable Segment",
            category=CATEGORY,
            search_aliases=["trim to sound stretch"],
            description="Trims a video to its longest part without warping, cuts or blank frames. The audio stays in "
            "sync.",
            inputs=[
                io.MatchType.Input(
                    "clip", kind, display_name="video", tooltip="The video to trim, or its frames as an IMAGE batch."
                ),
                api.Score.Input(
                    "score", tooltip="The score of this same video, from Score Video. It says where the video breaks."
                ),
            ],
            outputs=[
                io.MatchType.Output(
                    kind, "trimmed", tooltip="The longest stable part. A video without breaks comes out unchanged."
                ),
                io.Int.Output(
                    "start_frame", tooltip="The frame of the original at which the kept part starts, counting from 0."
                ),
                io.Int.Output("frame_count", tooltip="How many frames were kept."),
            ],
        )

    @classmethod
    def execute(cls, clip: Any, score: Score) -> Any:
        if not score.timeline:
            raise VigorError("This score does not say when the geometry breaks. Score the video with a Reward Model.")
        times = [picture.time for picture in as_clip(clip).pictures(progress_bar())]
        if score.timeline[-1].frame >= len(times):
            raise VigorError("The score is of a longer video. Connect the same video to Score Video and to this node.")
        keep = longest_stable_stretch(score, len(times))
        if not keep:
            raise VigorError(f"No part of this video is stable. {score.reason} Use another take.")
        return io.NodeOutput(clip if len(keep) == len(times) else trimmed(clip, keep, times), keep.start, len(keep))
