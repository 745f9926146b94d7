"""VIGOR/evaluation: sets of clips, and the report that compares them."""

import json
from typing import Any

import numpy as np

from ..vigor_core.drawing.matches import disparity_picture, match_picture
from ..vigor_core.drawing.plots import report_plots
from ..vigor_core.drawing.report_page import own_folder, write_report
from ..vigor_core.drawing.tables import LEGEND, fitted_tables, glossary
from ..vigor_core.evaluation.matching import INTERVAL
from ..vigor_core.evaluation.metrics import ABOUT, DEFAULT_METRICS
from ..vigor_core.evaluation.report import evaluate
from ..vigor_core.evaluation.sets import ClipSet, Item, best_of_n, entries_in, sets_of_store
from ..vigor_core.evaluation.stereo import StereoPair
from ..vigor_core.reward.status import UnmeasurableError
from ..vigor_core.store.decoding import decode_missing
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.files import file_name_for
from .candidates import StoreWire, latents_vae_input, store_input
from .host import api
from .host.api import io
from .host.folders import folder_of, scratch_folder, view_of
from .host.latents import latent_decoder
from .host.memory import compute_device
from .host.progress import progress_bar, time_left
from .host.videos import as_clip, as_clips, as_images
from .inputs import clip_input, mask_input, reward_input, single_value

CATEGORY = "VIGOR/evaluation"
_MOST_FAILURES = 20
_METRIC_LABELS = {
    "rerender": "3D re-render (rerender)",
    "epi": "camera fit error (epi)",
    "rpx": "pixel error (rpx)",
    "rpt": "point error and reward (rpt)",
    "matching": "detail matching",
    "stability": "stability over time",
    "sfm": "3D reconstruction (sfm)",
    "splats": "Gaussian splats",
    "vbench": "VBench export",
}


class MakeClipSet(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = (
            "The prompt of each video, so that Evaluate compares it with the same prompt's video in another row. "
            "Without prompts, videos are matched by file name, or else by position."
        )
        return io.Schema(
            node_id="VigorClipSet",
            display_name="Video Set",
            category=CATEGORY,
            search_aliases=["clip set"],
            description="Groups videos under one name, as one row of an Evaluate report.",
            inputs=[
                io.MultiType.Input(
                    "clips",
                    [io.Video, io.Image],
                    display_name="videos",
                    tooltip="A list of videos, such as Load Videos gives.",
                ),
                io.String.Input("prompts", optional=True, force_input=True, tooltip=tooltip),
                io.String.Input(
                    "name", default="base", tooltip='What the report calls these videos, such as "base" or "my LoRA".'
                ),
                mask_input(),
            ],
            outputs=[api.ClipSet.Output("set", tooltip="The named group of videos, for Evaluate.")],
            is_input_list=True,
        )

    @classmethod
    def execute(
        cls, clips: list[Any], name: list[str], prompts: list[str] | None = None, mask: list[Any] | None = None
    ) -> Any:
        if prompts and len(prompts) not in (1, len(clips)):
            raise VigorError(f"There are {len(clips)} videos and {len(prompts)} prompts. Give one, or one for each.")
        sources = as_clips(clips, mask)
        texts = [prompts[i % len(prompts)] for i in range(len(sources))] if prompts else None
        items = map(Item, sources, texts) if texts else map(Item.of_file, sources)
        return io.NodeOutput(ClipSet(single_value(name, "name"), tuple(items)))


class StoreSets(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = (
            "0 gives one row for each model or label in the store. A number such as 4 compares each prompt's first "
            "video with the best of its first 4, to show what picking the best take gains."
        )
        return io.Schema(
            node_id="VigorStoreSets",
            display_name="Store Sets",
            category=CATEGORY,
            description="Turns the videos in a store into rows for an Evaluate report.",
            inputs=[
                store_input(),
                io.Int.Input("best_of", default=0, min=0, max=256, tooltip=tooltip),
                latents_vae_input(),
            ],
            outputs=[
                api.ClipSet.Output(
                    "sets",
                    is_output_list=True,
                    tooltip="The groups of videos, for Evaluate. Each becomes a row of the report.",
                )
            ],
        )

    @classmethod
    def execute(cls, store: StoreWire, best_of: int, vae: Any = None) -> Any:
        sets = best_of_n(store.store, best_of) if best_of else sets_of_store(store.store)
        decode_missing(entries_in(sets, store.store), latent_decoder(vae), time_left())
        return io.NodeOutput(sets)


class Evaluate(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        one = api.ClipSet.Input(
            "set",
            tooltip="A group of videos from Video Set, Store Sets, Generate Candidates or Search Sweep. A list of "
            "groups works too.",
        )
        return io.Schema(
            node_id="VigorEvaluate",
            display_name="Evaluate",
            category=CATEGORY,
            description="Compares groups of videos, such as with and without a LoRA, and writes a report. A second "
            "run measures only what is new.",
            search_aliases=["compare", "benchmark"],
            inputs=[
                io.Autogrow.Input(
                    "sets",
                    io.Autogrow.TemplatePrefix(one, "set", max=20),
                    tooltip="The groups of videos to compare, one row each. The others are compared with the first.",
                ),
                reward_input(),
                api.Lpips.Input(
                    "lpips",
                    optional=True,
                    tooltip="From Load LPIPS: a measure of how different two pictures look. The pixel error (rpx) "
                    "needs it, and it adds the LPIPS columns.",
                ),
                io.String.Input(
                    "name",
                    default="comparison",
                    tooltip="The report's folder in output/vigor/reports. Keep the name to reuse what is already "
                    "measured.",
                ),
                *(
                    io.Boolean.Input(
                        name, display_name=_METRIC_LABELS.get(name), default=name in DEFAULT_METRICS, tooltip=about
                    )
                    for name, about in ABOUT.items()
                ),
            ],
            outputs=[io.String.Output("report", tooltip="The numbers of every row, as JSON text.")],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> float:
        """Always run: VBench's results may have arrived. What is measured already is read from disk."""
        return float("nan")

    @classmethod
    def execute(cls, sets: dict[str, list[ClipSet]], **lists: list[Any]) -> Any:
        inputs = {name: single_value(values, name) for name, values in lists.items()}
        folder = folder_of("output") / "vigor" / "reports" / file_name_for(inputs["name"].strip())
        report = evaluate(
            [each for listed in sets.values() for each in listed],
            [name for name in ABOUT if inputs[name]],
            inputs.get("reward_model"),
            inputs.get("lpips"),
            folder,
            time_left(),
            device=compute_device(),
            scratch=scratch_folder(),
        )
        write_report(report, folder, progress_bar())
        files = [own_folder(report, folder) / name for name in ("report.html", "summary.csv", "clips.csv")]
        panel = {
            "answers": report.answers(),
            "warnings": report.warnings(),
            "sources": report.sources(),
            "glossary": glossary(report),
            "tables": list(fitted_tables(report).items()),
            "legend": LEGEND,
            "plots": report_plots(report),
            "failures": report.notes()[:_MOST_FAILURES],
            "files": [view_of("output", file) for file in files],
        }
        return io.NodeOutput(json.dumps(report.as_dict()["sets"]), ui={"vigor_report": [panel]})


class ShowMatches(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorShowMatches",
            display_name="Show Matches",
            category=CATEGORY,
            description="Finds the same details in two frames, and draws which of them fit one solid scene (blue) and "
            "which do not (red). It also draws the depth that the two frames imply.",
            inputs=[
                clip_input(),
                io.Int.Input(
                    "frame",
                    default=0,
                    min=0,
                    max=36_000,
                    tooltip="The first of the two frames to compare, counting from 0.",
                ),
                io.Int.Input(
                    "interval",
                    default=INTERVAL,
                    min=1,
                    max=36_000,
                    tooltip="How many frames later the second frame is. Lower it if few matches are found, or raise "
                    "it to test a longer part of the video.",
                ),
            ],
            outputs=[
                io.Image.Output(
                    "pictures",
                    tooltip="A picture of the matches, and a depth picture (disparity) if the camera's move allows "
                    "one.",
                ),
                io.Float.Output(
                    "keep_ratio",
                    tooltip="The share of the matches that fit one solid scene, from 0 to 1. Higher is better.",
                ),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, clip: Any, frame: int, interval: int) -> Any:
        pair = StereoPair.of(as_clip(clip), frame, interval, progress_bar())
        kept, pictures = pair.matches.kept, [match_picture(pair)]
        text = f"Frames {pair.numbers[0]} and {pair.numbers[1]}: {kept.sum()} of {len(kept)} matches kept (blue)."
        try:
            pictures.append(disparity_picture(pair))
        except UnmeasurableError as error:
            text += f" No depth picture. {error}"
        return io.NodeOutput(as_images(np.stack(pictures)), pair.matches.keep_ratio, ui={"vigor_text": [text]})
