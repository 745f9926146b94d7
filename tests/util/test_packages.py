import importlib.metadata
import runpy
import sys
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement

from vigor_core import VigorError
from vigor_core.util.packages import _TRAINING, how_to_get, install_command


def test_the_default_install_asks_for_nothing_that_would_raise_comfyuis_packages():
    lines = (Path(__file__).parents[2] / "requirements.txt").read_text().splitlines()
    wanted = [Requirement(line) for line in lines if not line.startswith("#")]
    assert {each.name for each in wanted} == {
        "accelerate",
        "opencv-contrib-python",
        "opencv-contrib-python-headless",
        "threadpoolctl",
    }
    assert all(bound.operator == ">=" for each in wanted for bound in each.specifier)


def test_the_installer_keeps_every_version_and_any_opencv(monkeypatch):
    script = runpy.run_path(str(Path(__file__).parents[2] / "add_packages.py"))
    assert f"transformers=={importlib.metadata.version('transformers')}" in script["installed"]()
    assert script["wanted"](training=True) == ["accelerate>=1.1", "threadpoolctl>=3.5", *_TRAINING]
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert sum(line.startswith("opencv") for line in script["wanted"](training=False)) == 2


def test_the_line_for_training_keeps_what_is_installed_and_is_safe_in_cmd(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    line = install_command("peft")
    assert '"diffusers>=0.36" "peft>=0.18"' in line
    assert all(f" {name}=={importlib.metadata.version(name)}" in line for name in ("transformers", "huggingface_hub"))


def test_gsplat_is_not_offered_for_compiling_on_windows(monkeypatch):
    pytest.importorskip("gsplat")
    from vigor_core.reconstruction.splats import cuda_rasteriser

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(sys, "platform", "win32")
    assert "pip install" not in how_to_get("gsplat")
    with pytest.raises(VigorError, match="a CUDA toolkit will not help"):
        cuda_rasteriser(torch.device("cuda"))
