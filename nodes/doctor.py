"""Doctor."""

from typing import Any

from comfyui_version import __version__ as comfyui_version

from ..vigor_core.doctor.checkup import check_up
from .host.api import io
from .host.memory import compute_device, managed
from .host.progress import progress_bar, tell_panel
from .loaders import COTRACKER, DETR, DIFFUSION, LPIPS, SAM2, VGGT


class Doctor(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = (
            "Also test the scoring: render one good video and six faulty ones, and check their ranking with the "
            "built-in scoring and each VGGT and CoTracker3 file you have. Turn it off for a quicker report."
        )
        return io.Schema(
            node_id="VigorDoctor",
            display_name="Doctor",
            category="VIGOR/help",
            description="Checks your installation: lists versions, the device and model files, and tests that scoring "
            "works on this machine.",
            inputs=[io.Boolean.Input("ranking", default=True, tooltip=tooltip)],
            outputs=[io.String.Output("report", tooltip="The findings as text, to paste into a bug report.")],
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> float:
        return float("nan")

    @classmethod
    def execute(cls, ranking: bool) -> Any:
        files = {folder.name: folder.files() for folder in (VGGT, COTRACKER, DETR, SAM2, LPIPS, DIFFUSION)}
        text = f"ComfyUI {comfyui_version}, on {compute_device()}"
        for line in check_up(files, ranking, compute_device(), managed, progress_bar()):
            text += f"\n{line.text}"
            tell_panel({"vigor_text": [text]})
        return io.NodeOutput(text, ui={"vigor_text": [text]})
