"""The test ComfyUI's modules and the pack's own, in this process."""

import importlib
import os
import sys
from types import ModuleType

from common import COMFYUI, ROOT

# First on the path, since ComfyUI has a `nodes` module too.
sys.path.insert(0, str(COMFYUI))
importlib.import_module("comfy.cli_args").args.cpu = os.environ.get("BENCHMARK_DEVICE") != "cuda"
importlib.import_module("comfy.cli_args").args.use_pytorch_cross_attention = True
sys.modules["pack"] = ModuleType("pack")  # As inside ComfyUI, where the library is a subpackage of the pack.
sys.modules["pack"].__path__ = [str(ROOT)]

comfy = importlib.import_module("comfy")
for module in ("model_patcher", "samplers", "sd", "supported_models"):
    importlib.import_module(f"comfy.{module}")


def part(name):
    return importlib.import_module(f"pack.{name}")
