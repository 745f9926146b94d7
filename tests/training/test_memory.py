import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from random_wan import CASES
from training_memory import counted_activations

from support.stores import filled, tiny_wan
from vigor_core import TrainingSettings, VigorError, build_pairs, train_lora
from vigor_core.training import run
from vigor_core.training.memory import FreeMemory, MemoryPlan, plan_memory
from vigor_core.training.storage import as_fp8
from vigor_core.util.tensor_files import read_tensors

DPO = TrainingSettings.of("dpo")
CPU = torch.device("cpu")


@pytest.mark.parametrize("name", ["wan22_5b_image", "wan21_14b_image_fp8"])
def test_the_estimate_covers_what_a_full_size_block_holds(name):
    counted, estimated = counted_activations(CASES[name])
    assert counted <= estimated < 1.25 * counted


@pytest.mark.parametrize("name", CASES)
def test_each_family_fits_a_24_gb_card_with_32_gb_of_ram(name):
    step = CASES[name].step(DPO, torch.bfloat16)
    assert step.device_bytes(plan_memory(step, FreeMemory(23e9, 28e9))) <= 23e9


@given(st.sampled_from(list(CASES)), st.floats(1e9, 90e9), st.floats(1e9, 90e9))
def test_a_plan_fits_and_moves_no_more_than_it_must(name, gpu, ram):
    step = CASES[name].step(DPO, torch.bfloat16)
    try:
        plan = plan_memory(step, FreeMemory(gpu, ram))
    except VigorError:
        everything = MemoryPlan(CASES[name].fp8, step.blocks, step.blocks)
        assert step.device_bytes(everything) > gpu or step.ram_bytes(everything) > ram
        return
    assert step.device_bytes(plan) <= gpu
    assert step.ram_bytes(plan) <= ram
    if part := next((part for part in ("offloaded_weights", "offloaded_inputs") if getattr(plan, part)), None):
        assert step.device_bytes(replace(plan, **{part: getattr(plan, part) - 1})) > gpu


def test_a_run_that_will_not_fit_says_what_would():
    step = replace(CASES["wan22_14b_text_fp8"], fp8=False).step(DPO, torch.bfloat16)
    with pytest.raises(VigorError, match=r"GB of RAM, and 26\.0 GB are free.*turn fp8_storage on"):
        plan_memory(step, FreeMemory(23e9, 26e9))
    with pytest.raises(VigorError, match=r"GB on the GPU, and 11\.0 GB.*lower rank to 16.*videos with \d0% of"):
        plan_memory(step, FreeMemory(11e9, math.inf))


def test_a_run_is_refused_before_its_model_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(FreeMemory, "on", lambda device: FreeMemory(None, 1000))
    with pytest.raises(VigorError, match="will not fit"):
        train_lora(build_pairs(filled(tmp_path / "store", 2)), tiny_wan(tmp_path / "wan"), tmp_path / "run", device=CPU)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_offloading_changes_nothing_and_fp8_little(tmp_path, monkeypatch, device):
    pairs, model = build_pairs(filled(tmp_path / "store", 3)), tiny_wan(tmp_path / "wan")
    settings = TrainingSettings.of(
        "dpo", steps=2, batch=2, rank=2, learning_rate=1e-3, warmup_steps=0, precision="fp32"
    )

    def trained(plan):
        monkeypatch.setattr(run, "plan_memory", lambda step, room: plan)
        lora = train_lora(pairs, model, tmp_path / str(hash(plan)), settings, device=torch.device(device))
        return torch.cat([tensor.flatten() for name, tensor in sorted(read_tensors(lora)[0].items()) if "_B" in name])

    plain, fp8 = trained(MemoryPlan()), trained(MemoryPlan(True))
    torch.testing.assert_close(trained(MemoryPlan(False, 1, 2)), plain, rtol=0, atol=1e-5)
    torch.testing.assert_close(trained(MemoryPlan(True, 2, 1)), fp8, rtol=0, atol=1e-5)
    assert 0.8 < torch.cosine_similarity(plain, fp8, dim=0) < 1


@given(st.integers(0, 99), st.sampled_from([0, 1e-6, 0.02, 1e4]))
def test_fp8_keeps_weights_of_any_size(seed, size):
    weight = torch.randn(16, 16, generator=torch.Generator().manual_seed(seed)) * size
    stored, scale = as_fp8(weight)
    assert (stored.float() * scale - weight).norm() <= 0.04 * weight.norm()
