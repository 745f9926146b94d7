"""The one import of ComfyUI's node API, and the types of our wires."""

from comfy_api.latest import ComfyExtension, Input, InputImpl, Types, io, ui
from comfy_execution.graph_utils import ExecutionBlocker

__all__ = ["ComfyExtension", "ExecutionBlocker", "Input", "InputImpl", "Types", "io", "ui"]

Backend = io.Custom("VIGOR_BACKEND")
DepthAnything = io.Custom("DA3_MODEL")
Lpips = io.Custom("VIGOR_LPIPS")
Tracker = io.Custom("VIGOR_TRACKER")
Subjects = io.Custom("VIGOR_SUBJECT_FINDER")
Reward = io.Custom("VIGOR_REWARD")
Score = io.Custom("VIGOR_SCORE")
Geometry = io.Custom("VIGOR_GEOMETRY")
Points = io.Custom("VIGOR_POINTS")
Beam = io.Custom("VIGOR_BEAM")
Tracks = io.Custom("VIGOR_TRACKS")
Prompts = io.Custom("VIGOR_PROMPTS")
Store = io.Custom("VIGOR_STORE")
Pairs = io.Custom("VIGOR_PAIRS")
ClipSet = io.Custom("VIGOR_CLIP_SET")
Reconstruction = io.Custom("VIGOR_RECONSTRUCTION")
