"""Which models are taken, and what each family trains on. tests/nodes/test_families.py compares them with ComfyUI."""

import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from support.stores import filled, tiny_wan
from vigor_core import TrainingSettings, VigorError, build_pairs, train_lora
from vigor_core.training import families, losses
from vigor_core.training.lora_record import record_of
from vigor_core.training.model_files import trainable_wan
from vigor_core.training.samples import Samples, check_pairs

CPU = torch.device("cpu")


def header(path, changes=None, metadata=None, width=128, channels=(16, 16)):
    """Only the tensors by which a model is told."""
    layers = ("text_embedding.0", "time_embedding.0", "blocks.0.ffn.0")
    weights = {"head.modulation": torch.zeros(1), **{f"{layer}.weight": torch.zeros(8, 16) for layer in layers}}
    weights |= {
        "patch_embedding.weight": torch.zeros(width, channels[0]),
        "head.head.weight": torch.zeros(4 * channels[1]),
    }
    weights = {f"model.diffusion_model.{k}": v for k, v in (weights | (changes or {})).items() if v is not None}
    save_file(weights, path, metadata)
    return path


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"changes": {"blocks.0.ffn.0.weight": torch.zeros(8, 64, dtype=torch.uint8)}}, "quantised in another way"),
        ({"changes": {"blocks.0.ffn.0.weight_scale": torch.zeros(8, 4)}}, "quantised in another way"),
        ({"metadata": {"config": '{"transformer": {"causal_ar": true}}'}}, "a causal model"),
        ({"channels": (48, 16)}, "a control model"),
        ({"changes": {"vace_patch_embedding.weight": torch.zeros(1)}}, "another variant of Wan"),
        ({"changes": {"img_emb.emb_pos": torch.zeros(1)}}, "another variant of Wan"),
        ({"changes": {"head.modulation": None}}, "not a Wan model"),
    ],
)
def test_other_models_are_refused(tmp_path, options, kind):
    with pytest.raises(VigorError, match=f"'a.safetensors' cannot be trained: it is {kind}"):
        trainable_wan(header(tmp_path / "a.safetensors", **options))


@pytest.mark.parametrize("name", ["wan2.2_low_noise", "LOW", "model"])
def test_a_model_is_told_by_its_tensors_and_an_expert_is_asked_for(tmp_path, name):
    path = tmp_path / f"{name}.safetensors"
    assert trainable_wan(header(path)).noise_range == (0, 1)
    for options, boundary in (({"width": 5120}, 0.875), ({"channels": (36, 16)}, 0.9)):
        with pytest.raises(VigorError, match="Set expert to high"):
            trainable_wan(header(path, **options))
        ranges = [trainable_wan(path, expert).noise_range for expert in ("high", "low", "none")]
        assert ranges == [(boundary, 1), (0, boundary), (0, 1)]
    assert trainable_wan(header(path, channels=(48, 48))).family == families.WAN_22_5B
    with pytest.raises(VigorError, match="has no experts"):
        trainable_wan(path, "high")


def test_a_diffusers_folder_of_two_experts(tmp_path):
    shutil.copytree(tiny_wan(tmp_path / "transformer"), tmp_path / "transformer_2")
    with pytest.raises(VigorError, match="two experts"):
        trainable_wan(tmp_path)
    assert trainable_wan(tmp_path, "low") == trainable_wan(tmp_path / "transformer_2")
    assert trainable_wan(tmp_path, "low").files[0].parent.name == "transformer_2"
    assert trainable_wan(tmp_path / "transformer").expert == "high"


@given(st.floats(0, 1), st.floats(0.1, 100), st.sampled_from([(0, 1), (0.875, 1), (0, 0.9)]))
def test_times_fill_the_experts_range_and_never_leave_it(level, shift, noise_range):
    first, time, last = (Samples(None, noise_range=noise_range).time(each, shift) for each in (0, level, 1))
    assert (first, last) == pytest.approx(noise_range)
    assert first - 1e-9 <= time <= last + 1e-9


def test_given_frames_carry_no_loss():
    clean, noise, flow = torch.randn(3, 2, 4, 3, 2, 2)
    given = torch.tensor([[True, False, False]] * 2)
    error = losses.flow_error(flow.requires_grad_(), clean, noise, given)
    torch.testing.assert_close(error, losses.flow_error(flow[:, :, 1:], clean[:, :, 1:], noise[:, :, 1:]))
    time = torch.full((2,), 0.5)
    estimate = losses.with_given_frames(losses.denoised(noise, flow, time), clean, given)
    (gradient,) = torch.autograd.grad((error + losses.motion_penalty(estimate, 9 * clean)).sum(), flow)
    assert not gradient[:, :, 0].any()
    assert gradient[:, :, 1:].all()


def test_a_run_keeps_its_expert_and_starts_only_from_the_same_one(tmp_path):
    pairs, model = build_pairs(filled(tmp_path / "store", 2)), tiny_wan(tmp_path / "wan")

    def train(name, expert, steps=1, start_from=None):
        settings = TrainingSettings.of("sft", steps=steps, batch=1, rank=1, expert=expert)
        return train_lora(pairs, model, tmp_path / name, settings, start_from, CPU)

    high = train("high", "high")
    assert record_of(high)["expert"] == "high"
    with pytest.raises(VigorError, match="a run with expert high"):
        train("high", "low", 2)
    with pytest.raises(VigorError, match="not trained for the same expert"):
        train("low", "low", start_from=high)


def test_an_image_model_refuses_pairs_that_have_no_start_image(tmp_path):
    changes = {"text_embedding.0.weight": torch.zeros(8, 32)}
    source = trainable_wan(header(tmp_path / "a.safetensors", changes, channels=(36, 16)), "high")
    with pytest.raises(VigorError, match=r"'prompt \d' was made without a start image"):
        check_pairs(build_pairs(filled(tmp_path / "store", 2)), source)
