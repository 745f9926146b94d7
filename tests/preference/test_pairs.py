import json
import shutil
import tarfile
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from support.stores import ORIGIN, RANKING, SETTINGS, add, filled
from vigor_core import CandidateStore, PairRules, Pairs, Score, VigorError, build_pairs
from vigor_core.command import main
from vigor_core.preference.split import held_out_prompts
from vigor_core.preference.trials import GenerationCost, trials_among
from vigor_core.store.entries import Generated, Prompt
from vigor_core.store.rankings import Ranking
from vigor_core.util.tensor_files import read_tensors
from vigor_core.video.encode import write_video


@pytest.mark.parametrize(
    ("clips", "outcome"),
    [
        ([(0.5,), (0.9,), (0.2,)], (0.9, 0.2)),
        ([(0.9, "static"), (0.6,), (0.1, "static"), (0.0, "unscorable")], (0.6, 0.1)),
        ([(0.5,)], "fewer than two videos"),
        ([(0.5,), (0.5,)], "a tie"),
        ([(0.5,), (0.47,)], "the gap is below 0.05"),
        ([(0.24,), (0.1,)], "the winner's reward is below 0.25"),
        ([(0.9, "static"), (0.1, "static")], "every video is a still picture, broken, or of unknown consistency"),
        ([(0.9, "static"), (0.5,)], "only videos that may not win score higher"),
        ([(0.9,), (0.0, "unscorable")], "fewer than two videos could be judged"),
        ([(0.9,), (0.1, "ok", (1, 16, 3, 2, 2))], "no two videos have the same size and settings"),
        ([(0.9,), (0.1, "ok", (1, 16, 3, 4, 6), ORIGIN, "other settings")], "fewer than two videos have this score"),
    ],
)
def test_the_rules(tmp_path, clips, outcome):
    store = CandidateStore(tmp_path)
    for seed, clip in enumerate(clips):
        add(store, "a room", seed, *clip)
    pairs = build_pairs(store)
    found = [(pair.winner_reward, pair.loser_reward) for pair in pairs.training]
    assert (found, pairs.dropped) == (([], {outcome: 1}) if isinstance(outcome, str) else ([outcome], {}))
    assert Pairs.load(pairs.path) == Pairs.load(tmp_path) == pairs


@pytest.mark.parametrize(
    ("verdict", "consistency", "still"),
    [("unknown", None, False), ("flawed", None, False), ("broken", 0.4, False), ("consistent", 1, True)],
)
def test_a_still_a_broken_or_an_unknown_clip_never_wins(tmp_path, verdict, consistency, still):
    """With a wanted move, any of them can have the highest reward. A locked shot with a live subject may win."""
    store = CandidateStore(tmp_path)
    for seed, (reward, said) in enumerate(
        [(0.9, (verdict, consistency, still)), (0.6, ("flawed", 0.7, False)), (0.1, ("broken", 0.1, False))]
    ):
        score = Score(reward, "static", SETTINGS, verdict=said[0], consistency=said[1], still=said[2])
        add(store, "a room", seed, reward).attach_score(store.add_ranking(RANKING), score)
    assert build_pairs(store).training[0].winner_reward == 0.6


def test_a_trial_run_is_not_paired_but_an_added_clip_is(tmp_path):
    store = CandidateStore(tmp_path)
    for recipe, side, rewards in (("rough", 6, (0.4, 0.0)), ("real", 6, (0.7, 0.5)), ("small", 2, (1.0, 0.1, 0.2))):
        origin = replace(ORIGIN, recipe=recipe, details={"steps": 1})
        for seed, reward in enumerate(rewards):
            add(store, "a room", seed, reward, shape=(1, 16, 3, 4, side), origin=origin)
    pairs = build_pairs(store)
    assert (pairs.training[0].winner_reward, pairs.training[0].loser_reward) == (0.7, 0.5)
    assert "Left out 5 videos" in pairs.summary()
    add(store, "a room", 9, 0.8)
    (pair,) = build_pairs(store).training
    assert (pair.winner_reward, pair.loser_reward) == (0.8, 0.5)


def test_a_reward_that_ignores_motion_cannot_crown_a_frozen_clip(tmp_path, render):
    store, moving = CandidateStore(tmp_path), render()[:12]
    tensors = {"latent": torch.zeros(1, 16, 1, 2, 2)}, {"context": torch.zeros(1, 1, 1)}
    for seed, (frames, reward) in enumerate([([moving[0]] * 12, 0.9), (moving, 0.7), (moving, 0.2)]):
        entry = store.add(Prompt("a"), ORIGIN, seed, Generated(partial(write_video, frames=frames), *tensors))
        entry.attach_score(store.add_ranking(RANKING), Score(reward, "ok", SETTINGS))
    assert build_pairs(store).training[0].winner_reward == 0.7


@settings(max_examples=8)
@given(st.integers(2, 9), st.integers(1, 9), st.integers(0, 99), st.sampled_from([0.1, 0.5, 0.9]))
def test_a_prompt_keeps_its_side_as_the_store_grows(tmp_path_factory, first, more, seed, share):
    folder, rules = tmp_path_factory.mktemp("store"), PairRules(held_out=share, split=seed)
    before, after = (build_pairs(filled(folder, count), rules=rules) for count in (first, first + more))
    assert before.training
    assert before.held_out
    assert set(before.training) <= set(after.training)
    assert set(before.held_out) <= set(after.held_out)
    assert not {pair.prompt for pair in after.training} & set(after.held_out_prompts)
    assert Pairs.load(before.path) == before


def test_the_score_must_be_named_when_there_are_several(tmp_path):
    store = filled(tmp_path, 2)
    ranking = store.add_ranking(Ranking("epipolar", "epipolar"))
    assert build_pairs(store).score == "made up"
    next(iter(store)).attach_score(ranking, Score(0.5, "ok", "epipolar"))
    with pytest.raises(VigorError, match="made up, epipolar"):
        build_pairs(store)


def test_the_command_imports_gb3dv(tmp_path, capsys):
    records, errors = [], {"a": [2.0, 6.0, -1.0], "b": [0.1, 1.0, 5.0], "c": [12.5, 20.0, float("nan")]}
    for name, values in errors.items():
        folder = tmp_path / "data" / "input_latent" / "indoor" / name
        folder.mkdir(parents=True)
        torch.save(
            {"prompt_emb" if name == "a" else "prompt_embedding": {"context": torch.ones(1, 4, 8)}}, folder / "c.pt"
        )
        for seed, error in enumerate(values):
            frozen = (name, seed) == ("b", 0)
            latent = torch.randn(16, 1 if frozen else 5, 4, 4).expand(16, 5, 4, 4).bfloat16()
            torch.save(latent[None] if seed else latent, folder / f"{seed}.pt")
            paths = {"latent_path": f"/x/y/indoor/{name}/{seed}.pt", "condition_path": f"/x/y/indoor/{name}/c.pt"}
            records.append({**paths, "original_video_path": name, "reprojection_euclidean": error})
    records[0]["caption"] = "a room"
    torch.save({"prompt_emb": Score}, tmp_path / "data/input_latent/indoor/a/code.pt")
    records.append({**records[0], "latent_path": "/indoor/a/code.pt"})
    (tmp_path / "data" / "annotated_metadata.json").write_text(json.dumps(records))

    for unseen in (9, 8):
        assert main(["pairs", str(tmp_path / "store"), f"--import-gb3dv={tmp_path / 'data'}", "--held-out=0"]) == 1
        printed = capsys.readouterr()
        assert "Imported 9 videos, and left out 1" in printed.err
        assert f"{unseen} have no video" in printed.err
        (folder / "0.mp4").write_text("arrives late")
    assert "more than plain weights" in printed.err
    assert main(["pairs", str(tmp_path / "data"), f"--import-gb3dv={tmp_path / 'data'}"]) == 2
    assert "holds other files" in capsys.readouterr().err
    pairs = Pairs.load(tmp_path / "store")
    assert printed.out.strip() == str(pairs.path)
    found = {pairs.store.prompt(pair.prompt).text: (pair.winner_reward, pair.loser_reward) for pair in pairs.training}
    assert found == {"a room": (4 / 6, 4 / 10), "b": (4 / 5, 4 / 9)}
    assert read_tensors(pairs.entries(pairs.training[0])[0].latent_file)[0]["latent"].shape == (1, 16, 5, 4, 4)


def gb3dv_as_downloaded(folder):
    """Two tar archives and the listing, with the names that the authors' scripts give."""
    records = []
    for part in (1, 2):
        with tarfile.open(folder / f"input_latent_part{part}.tar", "w") as archive:
            for seed in (0, 1, 9):
                names = {
                    kind: f"input_latent/indoor/{part}/seed{seed:02}_{kind}.pt" for kind in ("latent", "condition")
                }
                condition = {"prompt_embedding": {"context": torch.ones(1, 4, 8)}}
                for name, content in zip(names.values(), (torch.randn(16, 5, 4, 4), condition), strict=True):
                    torch.save(content, folder / "file")
                    archive.add(folder / "file", name)
                paths = {f"{kind}_path": f"/data/{name}" for kind, name in names.items()}
                records.append(
                    {**paths, "original_video_path": part, "seed": f"seed{seed:02}", "reprojection_euclidean": seed}
                )
    (folder / "annotated_metadata.json").write_text(json.dumps(records))
    return ["pairs", str(folder / "store"), f"--import-gb3dv={folder}"]


def test_gb3dv_is_read_from_its_archives_with_its_seeds(tmp_path, capsys):
    command = gb3dv_as_downloaded(tmp_path)
    assert [main(command), main(command)] == [0, 0]
    assert "GB of disk" in capsys.readouterr().err
    assert [entry.seed for entry in CandidateStore(tmp_path / "store")] == [0, 1, 9] * 2


def test_an_import_says_when_the_disk_is_too_small_or_an_archive_is_cut_off(tmp_path, capsys, monkeypatch):
    command = gb3dv_as_downloaded(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    assert main(command) == 2
    assert "Free some" in capsys.readouterr().err
    (archive := tmp_path / "input_latent_part2.tar").write_bytes(archive.read_bytes()[:5000])
    assert main(command) == 2
    assert "'input_latent_part2.tar' is cut off" in capsys.readouterr().err


def test_start_images_that_share_a_text_are_split_and_one_image_keeps_one_side(tmp_path):
    store, images = CandidateStore(tmp_path / "store"), [tmp_path / f"{number}.png" for number in range(10)]
    for image in images:
        Image.new("L", (4, 4), int(image.stem)).save(image)
    prompts = [Prompt(text, image) for image in images for text in ("orbit", "dolly")]
    held = held_out_prompts(store, [prompts], 0.2, 0)
    assert (len(held), len({prompt.image for prompt in held})) == (4, 2)
    for image in images:  # The same pixels in other bytes.
        Image.new("RGB", (4, 4), (int(image.stem),) * 3).save(image)
    again = [Prompt(prompt.text, prompt.image) for prompt in prompts]
    assert held_out_prompts(store, [[Prompt("orbit")], again], 0.2, 0) == held
    assert store.prompt(store.add_prompt(again[0]).name).title == "0.png: orbit"


def test_a_split_by_text_keeps_its_sides_when_its_images_get_new_texts(tmp_path):
    store, images = CandidateStore(tmp_path / "store"), [tmp_path / f"{number}.png" for number in range(20)]
    for image in images:
        Image.new("L", (4, 4), int(image.stem)).save(image)
    texts = {prompt.text for prompt in held_out_prompts(store, [[Prompt(image.stem) for image in images]], 0.1, 0)}
    prompts = [Prompt(text, image) for image in images for text in (image.stem, "orbit")]
    for _ in range(2):
        assert held_out_prompts(store, [prompts], 0.1, 0) == {each for each in prompts if each.image.stem in texts}


def test_only_runs_that_are_small_in_themselves_are_trials():
    def dropped(*runs):
        costs = [GenerationCost(("wan",), size, steps) for count, size, steps in runs for _ in range(count)]
        return len(trials_among(dict(enumerate(costs))))

    p480, p720 = 16 * 21 * 60 * 104, 16 * 21 * 90 * 160
    assert dropped((88, p480, 20), (12, p720, 50)) == 0
    assert dropped((50, 16 * 5 * 32 * 32, 20), (7, p480, 4), (5, p480, 20)) == 57


def test_a_small_trial_of_other_prompts_is_neither_trained_on_nor_held_out(tmp_path):
    store = filled(tmp_path)
    for text in ("a trial", "another trial"):
        for seed, reward in enumerate((0.9, 0.2)):
            add(store, text, seed, reward, shape=(1, 16, 2, 2, 2))
    pairs = build_pairs(store)
    assert len(pairs.training) + len(pairs.held_out) == 6
    assert "Dropped 2: only a trial" in pairs.summary()
    assert "'another trial'" in pairs.summary()
