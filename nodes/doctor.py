"""Doctor."""

from functools import cache
from pathlib import Path
from typing import Any

import comfy.sd
import folder_paths
from comfyui_version import __version__ as comfyui_version

from ..vigor_core.doctor.checkup import SECTIONS, Installation, check_up
from ..vigor_core.doctor.findings import Finding, report_text
from .host.api import io
from .host.depth_anything import DepthAnythingBackend
from .host.graph import node_types
from .host.memory import compute_device, compute_dtype, managed
from .host.progress import progress_bar, tell_panel
from .host.videos import as_clips
from .inputs import single_value


def _files_in(folder: str) -> list[Path]:
    names = folder_paths.get_filename_list(folder) if folder in folder_paths.folder_names_and_paths else []
    return [Path(path) for name in names if (path := folder_paths.get_full_path(folder, name))]


def _depth_anything(path: Path) -> DepthAnythingBackend:
    return DepthAnythingBackend(comfy.sd.load_diffusion_model(str(path)))


class Doctor(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        ranking = (
            "Also test the scoring: render one good video and six faulty ones, and check their ranking with the "
            "built-in scoring and each geometry model and tracker that you have. Turn it off for a quicker report."
        )
        footage = (
            "Optional: 5 to 16 videos from a real camera, from Load Videos. Doctor then measures each geometry model "
            "and tracker on them, and recommends one."
        )
        return io.Schema(
            node_id="VigorDoctor",
            display_name="Doctor",
            category="VIGOR/help",
            description="Checks your installation: what is wrong, which workflows can run, and where to get the "
            "models that the others need.",
            inputs=[
                io.Boolean.Input("ranking", default=True, tooltip=ranking),
                io.Video.Input("footage", optional=True, tooltip=footage),
            ],
            outputs=[io.String.Output("report", tooltip="The findings as text, to paste into a bug report.")],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> float:
        return float("nan")

    @classmethod
    def execute(cls, ranking: list[bool], footage: list[Any] | None = None) -> Any:
        device = compute_device()
        installation = Installation(cache(_files_in), device, compute_dtype(), managed, _depth_anything, node_types())
        findings = [Finding("Versions", f"ComfyUI {comfyui_version}, on {device}")]
        for finding in check_up(
            installation, single_value(ranking, "ranking"), as_clips(footage or []), progress_bar()
        ):
            findings.append(finding)
            tell_panel({"vigor_text": [report_text(findings, SECTIONS, finished=False)]})
        text = report_text(findings, SECTIONS)
        return io.NodeOutput(text, ui={"vigor_text": [text]})
