"""`version_1` holds a store, its pairs, a checkpoint and a LoRA of format 1. Never write them again: they must open."""

import math
import shutil
from pathlib import Path

import pytest
import torch

from support.stores import tiny_wan
from vigor_core import Pairs, TrainingSettings, build_pairs, train_lora
from vigor_core.training.state import read_history
from vigor_core.util.tensor_files import read_tensors


def test_a_run_of_version_1_resumes_and_its_lora_can_be_built_on(tmp_path):
    shutil.copytree(Path(__file__).with_name("version_1"), tmp_path, dirs_exist_ok=True)
    pairs, model, cpu = Pairs.load(tmp_path / "store"), tiny_wan(tmp_path / "wan"), torch.device("cpu")
    assert (len(pairs.training), len(pairs.held_out)) == (1, 1)
    assert build_pairs(pairs.store).held_out == pairs.held_out

    checkpoint, lora = tmp_path / "run" / "checkpoint.safetensors", tmp_path / "run" / "run_1.safetensors"
    first = read_history(checkpoint, {})
    settings = TrainingSettings.of("dpo", steps=2, rank=1, batch=1, learning_rate=0.01, warmup_steps=0)
    train_lora(pairs, model, checkpoint.parent, settings, device=cpu)
    *old, new = read_history(checkpoint, {})
    assert old == first
    assert new["loss"] != pytest.approx(math.log(2))

    kept, both = (
        read_tensors(path)[0] for path in (lora, train_lora(pairs, model, tmp_path / "on", settings, lora, cpu))
    )
    assert all(torch.equal(both[name][:1], kept[name]) for name in kept if "lora_A" in name)
