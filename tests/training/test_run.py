import errno
import json
import math
import shutil
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
import torch
from diffusers import WanPipeline
from safetensors.torch import save_file
from torch.utils.flop_counter import FlopCounterMode

from support.launching import launch_two
from support.stores import add, filled, tiny_wan
from vigor_core import PairRules, TrainingSettings, VigorError, build_pairs, train_lora
from vigor_core.command import main
from vigor_core.training import objective, recomputing, samples
from vigor_core.training.conditions import Condition
from vigor_core.training.lora_record import prompt_hash, record_of, trained_hashes
from vigor_core.training.model_files import trainable_wan
from vigor_core.training.state import pairs_of_run, read_history
from vigor_core.training.trainer import Trainer
from vigor_core.training.wan import flow, load_wan
from vigor_core.util.tensor_files import read_tensors

SMALL = {"steps": 4, "batch": 3, "rank": 4, "alpha": 8.0, "learning_rate": 1e-3, "warmup_steps": 2, "check_every": 2}
CPU = torch.device("cpu")
ROUNDING = 1e-4  # Sums in another order, which Adam magnifies. The weights move 35 times as far.


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_wan(tmp_path_factory.mktemp("wan"))


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return build_pairs(filled(tmp_path_factory.mktemp("store")))


@pytest.fixture(scope="module")
def train(model, pairs):
    def run(folder, method="dpo", options=None, **changes):
        settings = TrainingSettings.of(method, **{**SMALL, **changes})
        return train_lora(pairs, model, folder, settings, device=CPU, **options or {})

    return run


@pytest.fixture(scope="module")
def unbroken(train, tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"))


def history(folder):
    return read_history(folder / "checkpoint.safetensors", {})


def assert_same(first, second, tolerance=0):
    torch.testing.assert_close(read_tensors(first)[0], read_tensors(second)[0], rtol=0, atol=tolerance)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_dpo_starts_at_ln_2_and_learns_its_pairs(train, tmp_path, precision):
    train(tmp_path, steps=8, precision=precision, check_every=8, batch=5)
    points = history(tmp_path)
    assert (points[0]["loss"], points[0]["margin"]) == (pytest.approx(math.log(2)), 0)
    assert points[1]["margin"] != 0  # In fp16 the first tries overflow.
    assert points[-1]["margin"] > 0.2


def test_the_held_out_accuracy_is_the_share_of_pairs_that_the_lora_prefers_rightly(model, pairs, tmp_path):
    """On the very pairs that it has learned it is near 1, and with their sides swapped it is the rest."""
    swapped = tuple(replace(pair, winner=pair.loser, loser=pair.winner) for pair in pairs.training)
    settings, found = TrainingSettings.of("dpo", **{**SMALL, "steps": 16, "batch": 5, "check_every": 16}), []
    for number, held_out in enumerate((pairs.training, swapped)):
        train_lora(replace(pairs, held_out=held_out), model, tmp_path / str(number), settings, device=CPU)
        found.append(history(tmp_path / str(number))[-1]["held_out_accuracy"])
    assert found[0] > 0.85
    assert found[1] == pytest.approx(1 - found[0])


def test_a_lora_that_is_cut_off_is_written_again(train, unbroken, tmp_path):
    lora = train(tmp_path)
    lora.write_bytes(lora.read_bytes()[:-1])
    assert_same(train(tmp_path), unbroken)


def test_a_run_resumes_on_its_own_weights_whatever_their_name(model, pairs, tmp_path):
    def train(name, steps):
        return train_lora(pairs, tmp_path / name, tmp_path / "run", TrainingSettings.of("sft", steps=steps), device=CPU)

    shutil.copytree(model, tmp_path / "wan"), shutil.copytree(model, tmp_path / "renamed")
    train("wan", 1)
    (file,) = (tmp_path / "wan").glob("*.safetensors")
    save_file({name: tensor * 1.01 for name, tensor in read_tensors(file)[0].items()}, file)
    with pytest.raises(VigorError, match="a run on other weights"):
        train("wan", 2)
    train("renamed", 2)
    assert len(history(tmp_path / "run")) == 2


def test_sft_then_dpo_gives_one_lora_that_diffusers_applies(train, model, pairs, tmp_path):
    sft = train(tmp_path / "sft", "sft", learning_rate=1e-2, rank=2, alpha=3.0)
    both = train(tmp_path / "dpo", options={"start_from": sft})
    assert history(tmp_path / "dpo")[0]["loss"] == pytest.approx(math.log(2))
    record = json.loads(read_tensors(both)[1]["vigor"])
    assert (record["settings"]["alpha"], record["start_from"], record["format_version"]) == (8, sft.name, 1)

    trained = load_wan(trainable_wan(model))
    inputs = torch.randn(1, 16, 2, 4, 4), torch.tensor([0.7]), Condition(torch.randn(1, 4, 32))
    base = flow(trained, *inputs)
    trainer = Trainer(trained, samples.Samples(pairs), TrainingSettings.of("dpo", **SMALL), sft)
    trainer.state.restore(tmp_path / "dpo" / "checkpoint.safetensors")
    with trainer.lora.switched_off():
        reference = flow(trained, *inputs)
    for lora, expected in ((sft, reference), (both, flow(trained, *inputs))):
        pipeline = WanPipeline(None, None, None, None, load_wan(trainable_wan(model)))
        pipeline.load_lora_weights(lora.parent, weight_name=lora.name)
        torch.testing.assert_close(flow(pipeline.transformer, *inputs), expected)
    assert min((reference - base).abs().max(), (expected - reference).abs().max()) > 1e-3


def test_cancel_in_mid_step_resumes_to_the_same_weights(train, unbroken, tmp_path):
    def cancel(done):
        if done >= 0.25:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, options={"progress": cancel})
    assert len(history(tmp_path)) == 1
    shorter = train(tmp_path, steps=3)
    assert_same(train(tmp_path), unbroken)
    assert train(tmp_path, steps=3) == shorter
    with pytest.raises(VigorError, match=r"a run with beta 500\.0"):
        train(tmp_path, beta=1.0)


def test_a_full_disk_and_a_nan_leave_the_last_good_checkpoint(train, unbroken, tmp_path, monkeypatch):
    def full(path, data):
        with path.open("wb") as file:
            file.write(data[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    train(tmp_path, steps=1)
    good = (tmp_path / "checkpoint.safetensors").read_bytes()
    faults = {
        "No space left for .* Free some": (Path, "write_bytes", full),
        "not a number": (objective, "flow", lambda *a: flow(*a) / 0),
    }
    for message, fault in faults.items():
        with monkeypatch.context() as patch:
            patch.setattr(*fault)
            with pytest.raises((OSError, VigorError), match=message):
                train(tmp_path, save_minutes=0.0)
        assert (tmp_path / "checkpoint.safetensors").read_bytes() == good
    assert not list(tmp_path.glob(".*.safetensors"))
    assert_same(train(tmp_path), unbroken)


def test_weights_that_give_nan_are_never_saved(train, unbroken, tmp_path, monkeypatch):
    def spoiling(trainer, figures, update=Trainer.update):
        update(trainer, figures)
        trainer.weights[0].data *= math.nan if len(trainer.state.history) == 3 else 1
        return True

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "update", spoiling)
        with pytest.raises(VigorError, match="not a number after 3"):
            train(tmp_path, save_minutes=0.0)
    assert len(history(tmp_path)) == 2
    assert_same(train(tmp_path), unbroken)


def test_a_run_keeps_its_pairs_as_the_store_grows(model, tmp_path):
    first = build_pairs(filled(tmp_path / "store", 2))
    train_lora(first, model, tmp_path / "run", TrainingSettings.of("sft", steps=1), device=CPU)
    grown = filled(tmp_path / "store", 4)
    stricter = build_pairs(grown, rules=PairRules(min_gap=0.2))
    assert [pairs_of_run(tmp_path / "run", each) for each in (build_pairs(grown), stricter)] == [first, stricter]


def test_a_run_that_began_on_a_trial_does_not_go_on_beside_the_real_videos(model, tmp_path):
    store = filled(tmp_path / "store", 2)
    train_lora(build_pairs(store), model, tmp_path / "run", TrainingSettings.of("sft", steps=1), device=CPU)
    for text, seed in product("abcd", (0, 1)):
        add(store, text, seed, 0.9 - 0.7 * seed, shape=(1, 16, 5, 8, 8))
    with pytest.raises(VigorError, match="began on the small videos of a trial"):
        pairs_of_run(tmp_path / "run", build_pairs(store))


def test_one_clip_at_a_time_without_checkpointing_gives_the_same(train, unbroken, tmp_path, monkeypatch):
    for module in (samples, objective):
        monkeypatch.setattr(module, "TOKENS_AT_ONCE", 1)
    assert_same(train(tmp_path, gradient_checkpointing=False), unbroken, ROUNDING)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_keeping_attention_spares_its_second_pass_and_changes_nothing(train, tmp_path, monkeypatch, precision):
    def run(name):
        with FlopCounterMode(display=False, custom_mapping={attention: lambda *_, **__: 1}) as counter:
            lora = train(tmp_path / name, steps=1, precision=precision)
        return lora, counter.get_flop_counts()["Global"][attention]

    attention = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    plain, calls = run("plain")
    monkeypatch.setattr(recomputing, "_LEAST_TOKENS", 1)
    kept, fewer = run("kept")
    assert fewer < calls
    assert_same(kept, plain)


@pytest.mark.slow
def test_two_processes_match_one(model, pairs, unbroken, tmp_path):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    lines = launch_two("train", pairs.path, "--model", model, "--output", tmp_path, *options)
    assert (tmp_path / ".lock-1").exists()
    assert_same(Path(lines[-1]), unbroken, ROUNDING)
    assert history(tmp_path)[-1] == pytest.approx(history(unbroken.parent)[-1], abs=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_no_thread_of_the_process_group_is_left_to_abort_the_exit(tmp_path):
    (tmp_path / "job.py").write_text(
        "import pathlib, torch\n"
        "from vigor_core.util.processes import Processes\n"
        "with Processes.launched('cpu') as processes:\n"
        "    import torch.distributed.nn\n"
        "    processes.all_reduce(torch.ones(1))\n"
        "print(*(name.read_text() for name in pathlib.Path('/proc/self/task').glob('*/comm')))\n"
    )
    threads = " ".join(launch_two(program=[tmp_path / "job.py"]))
    assert "python" in threads
    assert "gloo" not in threads


def test_unfit_pairs_and_settings_are_refused_before_any_work(model, pairs, tmp_path, capsys):
    none = build_pairs(pairs.store, rules=PairRules(min_gap=0.9))
    for path, options, message in (
        (none.path, [], "Dropped 6: the gap is below 0.9"),
        (pairs.store.folder, [], "has 2 sets of pairs"),
        (model / "config.json", [], "is not a file of pairs"),
        (pairs.path, ["--learning-rate=nan"], "learning_rate is nan"),
        (pairs.path, ["--method=sft", "--beta=3"], "only to DPO"),
        (pairs.path, [f"--start-from={pairs.entries(pairs.training[0])[0].latent_file}"], "not a LoRA"),
    ):
        assert main(["train", str(path), f"--model={model}", f"--output={tmp_path}", *options]) == 2
        assert message in capsys.readouterr().err


def test_a_run_goes_on_after_a_prompts_folder_is_deleted(model, tmp_path):
    first = build_pairs(filled(tmp_path / "store"))
    train_lora(first, model, tmp_path / "run", TrainingSettings.of("dpo", **SMALL), device=CPU)
    shutil.rmtree(first.store.folder_of(first.training[0].prompt))
    own = pairs_of_run(tmp_path / "run", build_pairs(first.store))
    lora = train_lora(own, model, tmp_path / "run", TrainingSettings.of("dpo", **SMALL | {"steps": 8}), device=CPU)
    assert len(record_of(lora)["prompts"]) == len(first.training)


def test_another_start_is_refused_by_the_name_of_the_first(train, tmp_path):
    train(tmp_path / "dpo", options={"start_from": train(tmp_path / "sft", "sft")})
    with pytest.raises(VigorError, match=r"started from 'sft_4\.safetensors'"):
        train(tmp_path / "dpo", options={"start_from": train(tmp_path / "sft", "sft", steps=5)})


def test_a_lora_knows_its_prompts_and_an_older_one_finds_them_in_its_store(train, pairs, tmp_path):
    record = record_of(train(tmp_path / "run"))
    older = {key: value for key, value in record.items() if key != "prompts"}
    expected = {prompt_hash(pairs.store.prompt(pair.prompt).text) for pair in pairs.training}
    assert trained_hashes(record, []) == trained_hashes(older, [tmp_path, pairs.store.folder]) == expected


def test_every_held_out_pair_is_checked(pairs):
    many = replace(pairs, held_out=tuple(replace(pairs.training[0], prompt=str(number)) for number in range(50)))
    assert {draw.pair for draw in samples.held_out_draws(many)} == set(many.held_out)
