"""VIGOR/evaluation: sets of clips, and the report that compares them."""

import json
from typing import Any

import numpy as np

from ..vigor_core.drawing.matches import disparity_picture, match_picture
from ..vigor_core.drawing.plots import report_plots
from ..vigor_core.drawing.report_page import write_report
from ..vigor_core.drawing.tables import LEGEND, fitted_tables
from ..vigor_core.evaluation.matching import INTERVAL
from ..vigor_core.evaluation.metrics import ABOUT, DEFAULT_METRICS
from ..vigor_core.evaluation.report import evaluate
from ..vigor_core.evaluation.sets import ClipSet, Item, best_of_n, prompt_in, sets_of_store
from ..vigor_core.evaluation.stereo import StereoPair
from ..vigor_core.reward.status import UnmeasurableError
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.files import file_name_for
from .candidates import StoreWire, store_input
from .host import api
from .host.api import io
from .host.folders import folder_of, scratch_folder, view_of
from .host.memory import compute_device
from .host.progress import progress_bar, time_left
from .host.videos import as_clip, as_clips, as_images
from .inputs import clip_input, mask_input, reward_input

CATEGORY = "VIGOR/evaluation"
_MOST_FAILURES = 20


def _only(values: list[Any] | None, name: str) -> Any:
    if values and len(values) > 1:
        raise VigorError(f"{name} got a list of {len(values)}. Connect one.")
    return values[0] if values else None


class MakeClipSet(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = "One for each clip, to pair it with another set's. Without it, file names or positions are used."
        return io.Schema(
            node_id="VigorClipSet",
            display_name="Clip Set",
            category=CATEGORY,
            description="Makes a list of clips into one row of a report.",
            inputs=[
                io.MultiType.Input("clips", [io.Video, io.Image], tooltip="A list, such as Load Clips gives."),
                io.String.Input("prompts", optional=True, force_input=True, tooltip=tooltip),
                io.String.Input("name", default="base", tooltip="The row's name."),
                mask_input(),
            ],
            outputs=[api.ClipSet.Output("set", tooltip="For Evaluate.")],
            is_input_list=True,
        )

    @classmethod
    def execute(
        cls, clips: list[Any], name: list[str], prompts: list[str] | None = None, mask: list[Any] | None = None
    ) -> Any:
        if prompts and len(prompts) not in (1, len(clips)):
            raise VigorError(f"There are {len(clips)} clips and {len(prompts)} prompts. Give one, or one for each.")
        sources = as_clips(clips, mask)
        keys = [
            prompts[i % len(prompts)] if prompts else prompt_in(clip.name, name[0]) for i, clip in enumerate(sources)
        ]
        return io.NodeOutput(ClipSet(_only(name, "name"), tuple(map(Item, sources, keys))))


class StoreSets(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = "0 gives a row for each label. N gives the first seed, and the best of N by each stored score."
        return io.Schema(
            node_id="VigorStoreSets",
            display_name="Store Sets",
            category=CATEGORY,
            description="Makes a candidate store into rows of a report, such as those of the paper's Table 1.",
            inputs=[store_input(), io.Int.Input("best_of", default=0, min=0, max=256, tooltip=tooltip)],
            outputs=[api.ClipSet.Output("sets", is_output_list=True, tooltip="For Evaluate.")],
        )

    @classmethod
    def execute(cls, store: StoreWire, best_of: int) -> Any:
        return io.NodeOutput(best_of_n(store.store, best_of) if best_of else sets_of_store(store.store))


class Evaluate(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        one = api.ClipSet.Input("set", tooltip="A set, or a list of them.")
        return io.Schema(
            node_id="VigorEvaluate",
            display_name="Evaluate",
            category=CATEGORY,
            description="Compares sets of clips by both papers' measures, and writes the report. It resumes.",
            search_aliases=["compare", "benchmark"],
            inputs=[
                io.Autogrow.Input(
                    "sets",
                    io.Autogrow.TemplatePrefix(one, "set", max=20),
                    tooltip="The rows. The first is the baseline.",
                ),
                reward_input(),
                api.Lpips.Input("lpips", optional=True, tooltip="From Load LPIPS, for the LPIPS and RPX columns."),
                io.String.Input("name", default="comparison", tooltip="The report's folder in output/vigor/reports."),
                *(
                    io.Boolean.Input(name, default=name in DEFAULT_METRICS, tooltip=about)
                    for name, about in ABOUT.items()
                ),
            ],
            outputs=[io.String.Output("report", tooltip="Each set's figures, as JSON.")],
            hidden=[io.Hidden.unique_id],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> float:
        """Always run: VBench's results may have arrived. What is measured already is read from disk."""
        return float("nan")

    @classmethod
    def execute(cls, sets: dict[str, list[ClipSet]], **lists: list[Any]) -> Any:
        inputs = {name: _only(values, name) for name, values in lists.items()}
        folder = folder_of("output") / "vigor" / "reports" / file_name_for(inputs["name"].strip())
        report = evaluate(
            [each for listed in sets.values() for each in listed],
            [name for name in ABOUT if inputs[name]],
            inputs.get("reward_model"),
            inputs.get("lpips"),
            folder,
            time_left(cls.hidden.unique_id),
            device=compute_device(),
            scratch=scratch_folder(),
        )
        page = write_report(report, folder, progress_bar())
        panel = {
            "tables": list(fitted_tables(report).items()),
            "legend": LEGEND,
            "plots": report_plots(report),
            "failures": report.notes()[:_MOST_FAILURES],
            "page": view_of("output", page),
        }
        return io.NodeOutput(json.dumps(report.as_dict()["sets"]), ui={"vigor_report": [panel]})


class ShowMatches(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorShowMatches",
            display_name="Show Matches",
            category=CATEGORY,
            description="Draws two frames' kept and rejected SIFT matches, and their stereo disparity.",
            inputs=[
                clip_input(),
                io.Int.Input("frame", default=0, min=0, max=36_000, tooltip="The first of the two, from 0."),
                io.Int.Input("interval", default=INTERVAL, min=1, max=36_000, tooltip="How much later the second is."),
            ],
            outputs=[
                io.Image.Output("pictures", tooltip="The matches, then the disparity if the two can be rectified."),
                io.Float.Output("keep_ratio", tooltip="The share of the matches that fit one epipolar geometry."),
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
            text += f" No disparity. {error}"
        return io.NodeOutput(as_images(np.stack(pictures)), pair.matches.keep_ratio, ui={"vigor_text": [text]})
