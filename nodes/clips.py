"""VIGOR/videos: load, render and trim clips."""

from pathlib import Path
from typing import Any

import torch

from ..vigor_core.curation.dataset import caption_file
from ..vigor_core.curation.shots import shots_of
from ..vigor_core.reward.breaks import longest_stable_stretch
from ..vigor_core.reward.score import Score
from ..vigor_core.synthetic.faults import FAULT_KINDS, Fault, FaultKind
from ..vigor_core.synthetic.scene import Scene
from ..vigor_core.synthetic.shots import MAX_SPEED, MOVES, Move, Shot
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.threads import cores, map_in_threads
from ..vigor_core.util.words import counted
from ..vigor_core.video.clip import Clip
from ..vigor_core.video.paths import Listing, frame_files, list_clips
from ..vigor_core.video.sources import DEFAULT_FPS, Excerpt
from .host import api
from .host.api import io
from .host.folders import check_configured, configured_paths, source_places, sources_at
from .host.progress import progress_bar, time_left
from .host.video_types import video_from_clip
from .host.videos import as_clip, as_clips, as_images, as_video, trimmed
from .inputs import same_clip_type
from .panels import viewer_row
from .viewer.reviews import review_from_score

CATEGORY = "VIGOR/videos"


def _list(place: str, folder: str, subfolders: bool) -> tuple[list[Listing], list[Path]]:
    """The clips in each of the place's folders, and all the files that they are read from."""
    if not (paths := sources_at(place, folder)):
        raise VigorError(f"There is no '{folder}' in ComfyUI's {place} folder. Create it, and put your videos in it.")
    listings = [list_clips(path, subfolders, configured_paths()) for path in paths]
    for listing in listings:
        listing.clips = [clip for clip in listing.clips if not clip.is_dir() or frame_files(clip)]
    clips = [clip for listing in listings for clip in listing.clips]
    if not clips:
        cause = f"'{folder}' in ComfyUI's {place} folder holds no videos and no frames. Put videos in it."
        raise VigorError(" ".join([cause, *(note for listing in listings for note in listing.notes())]))
    files = [file for clip in clips for file in (frame_files(clip) if clip.is_dir() else [clip])]
    check_configured(files)
    return listings, files


class LoadClips(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorLoadClips",
            display_name="Load Videos",
            category=CATEGORY,
            search_aliases=["load clips"],
            description="Loads every video in a folder and its subfolders, as a list. Each is read only when another "
            "node uses it, so the folder may be large.",
            inputs=[
                io.Combo.Input(
                    "place",
                    source_places(),
                    tooltip="Where to look: ComfyUI's input or output folder, or one that you have named in "
                    "extra_model_paths.yaml.",
                ),
                io.String.Input(
                    "folder",
                    default="",
                    tooltip="The subfolder with your videos, such as takes/kitchen. Leave it empty for the whole "
                    "place. You may also paste the full path of a folder in any place.",
                ),
                io.Boolean.Input(
                    "subfolders",
                    default=True,
                    optional=True,
                    tooltip="Turn it off to load only the folder's own videos.",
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
                io.String.Output(
                    "names", is_output_list=True, tooltip="The videos' paths within the folder, in the same order."
                ),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def fingerprint_inputs(
        cls, place: str | None = None, folder: str | None = None, subfolders: bool | None = True
    ) -> Any:
        """Run again when the files change. A wired folder name is not known yet, so it always runs."""
        if place is None or folder is None or subfolders is None:
            return float("nan")
        try:
            listings, files = _list(place, folder, subfolders)
            # A caption that is edited changes what Export Videos writes.
            files += filter(None, (caption_file(Clip(path)) for listing in listings for path in listing.clips))
            stamps = [(str(file), file.stat().st_mtime_ns, file.stat().st_size) for file in files]
        except (VigorError, OSError):
            return float("nan")
        return str([stamps, [listing.notes() for listing in listings]])

    @classmethod
    def execute(cls, place: str, folder: str, subfolders: bool = True) -> Any:
        listings, _ = _list(place, folder, subfolders)
        clips = [Clip(path, listing.name_of(path)) for listing in listings for path in listing.clips]
        videos = list(map_in_threads(lambda clip, _: video_from_clip(clip), clips, cores(), progress_bar()))
        lines = [f"Found {counted(len(clips), 'video')}.", *(note for each in listings for note in each.notes())]
        return io.NodeOutput(videos, [clip.name for clip in clips], ui={"vigor_text": lines})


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
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, clip: Any, score: Score) -> Any:
        if score.status == "unreadable":
            raise VigorError(score.message)
        if not score.timeline:
            raise VigorError("This score does not say when the geometry breaks. Score the video with a Reward Model.")
        source = as_clip(clip)
        times = source.frame_times(progress_bar())
        if score.frames != len(times):
            raise VigorError(
                f"The score is of a video with {score.frames} frames, and this one has {len(times)}. "
                "Connect the same video to Score Video and to this node."
            )
        keep = longest_stable_stretch(score, len(times))
        if not keep:
            raise VigorError(f"No part of this video is stable. {score.reason} Use another take.")
        words = (
            f"Kept frames {keep.start} to {keep[-1]}: {len(keep)} of {len(times)}. The verdict is the whole video's."
        )
        row = {**viewer_row(review_from_score(source, score, progress=progress_bar())), "kept": [keep.start, keep.stop]}
        kept = clip if len(keep) == len(times) else trimmed(clip, keep, times)
        return io.NodeOutput(kept, keep.start, len(keep), ui={"vigor_scores": [{**row, "note": words}]})


class SplitAtCuts(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        kind = same_clip_type()
        return io.Schema(
            node_id="VigorSplitAtCuts",
            display_name="Split at Cuts",
            category=CATEGORY,
            search_aliases=["scene detect", "shots"],
            description="Splits videos into their shots, at each cut, jump cut and fade. Flashes and fast pans are not "
            "cuts. The files are not changed.",
            inputs=[io.MatchType.Input("clips", kind, display_name="videos", tooltip="A video, or a list of them.")],
            outputs=[
                io.MatchType.Output(
                    kind,
                    "shots",
                    is_output_list=True,
                    tooltip="Every shot with its own audio, in order. A video of one shot comes out unchanged.",
                )
            ],
            is_input_list=True,
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, clips: list[Any]) -> Any:
        sources = as_clips(clips)
        shots = [
            _as_given(value, shot, source)
            for value, source, own in zip(clips, sources, shots_of(sources, time_left()), strict=True)
            for shot in own
        ]
        return io.NodeOutput(
            shots, ui={"vigor_text": [f"{counted(len(shots), 'shot')} in {counted(len(clips), 'video')}."]}
        )


def _as_given(value: Any, shot: Clip, whole: Clip) -> Any:
    """A shot of an IMAGE or a VIDEO, as the same type."""
    if shot is whole or not isinstance(shot.source, Excerpt):
        return value
    frames = shot.source.frames
    return value[frames.start : frames.stop] if isinstance(value, torch.Tensor) else video_from_clip(shot)
