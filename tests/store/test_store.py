import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch

from support.stores import ORIGIN
from vigor_core import CandidateStore, FunctionReward, Score, VigorError, build_pairs, rescore_store
from vigor_core.store.entries import Generated, Prompt, entry_id
from vigor_core.store.filling import fill_store
from vigor_core.util.errors import ClipError
from vigor_core.util.tensor_files import read_tensors
from vigor_core.video.encode import write_video

PROMPTS = [Prompt("../<b>a room 🎬"), Prompt("a hall")]


def brightness(frames):
    return frames.mean() / 255


class Maker:
    def __init__(self, pause=0, broken=()):
        self.made, self.pause, self.broken = [], pause, broken

    def __call__(self, prompt, seeds):
        def generate(seed):
            time.sleep(self.pause)
            if seed in self.broken or prompt.text in self.broken:
                raise ClipError("NaN")
            self.made.append((prompt.text, seed))
            frames = [np.full((32, 32 + 2 * len(prompt.text), 3), 40 * seed + 20 * i, np.uint8) for i in (1, 2)]
            latent = {"latent": torch.full((1, 16, 1, 2, 2), float(seed))}
            return Generated(partial(write_video, frames=frames), latent, {"context": torch.ones(1, 2, 3)})

        return generate


def fill(store, maker, prompts=PROMPTS, seeds=(1, 2)):
    return fill_store(store, prompts, seeds, ORIGIN, maker, FunctionReward(brightness))


def assert_whole(store, entries):
    found = list(store)
    assert len(found) == entries
    for entry in found:
        assert read_tensors(entry.latent_file)[0]["latent"].mean() == entry.seed
        assert read_tensors(entry.conditioning_file)[0]["context"].shape == (1, 2, 3)
        assert entry.score_in(store.rankings()["brightness"]).reward == pytest.approx(
            (40 * entry.seed + 30) / 255, abs=0.02
        )


def test_dying_at_any_write_loses_at_most_the_clip_in_hand(tmp_path, monkeypatch):
    real = Path.replace
    for fatal in count():
        store, maker, writes = CandidateStore(tmp_path / str(fatal)), Maker(), count()

        def replace(source, target, fatal=fatal, writes=writes):
            if next(writes) == fatal:
                raise OSError("No space left on device")
            return real(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            try:
                fill(store, maker, PROMPTS[:1])
                break
            except OSError:
                pass
        fill(store, maker, PROMPTS[:1])
        assert_whole(store, 2)
        assert len(maker.made) <= 3
    assert fatal > 10


def test_several_fillers_share_the_work(tmp_path):
    store, makers = CandidateStore(tmp_path), [Maker(pause=0.1) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        tallies = list(pool.map(partial(fill, store), makers))
    assert [(tally.generated, tally.found) for tally in tallies] == [(2, 2), (2, 2)]
    assert_whole(store, 4)
    assert len(list(tmp_path.glob("prompts/*/conditioning*"))) == 2
    assert {store.prompt(name) for name in store.prompt_ids()} == set(PROMPTS)


def test_a_broken_clip_is_counted_and_a_broken_model_is_refused(tmp_path):
    store = CandidateStore(tmp_path)
    assert len(fill(store, Maker(broken=[2])).failed) == 2
    with pytest.raises(VigorError, match="no usable videos"):
        fill(store, Maker(broken=[3, 4]), seeds=[3, 4])
    assert_whole(store, 2)
    assert fill(store, Maker(broken=[PROMPTS[0].text]), seeds=[2, 3, 4, 5]).generated == 4


def test_rescoring_adds_a_score_and_never_replaces_one(tmp_path):
    store = CandidateStore(tmp_path)
    fill(store, Maker())
    other = FunctionReward(lambda frames: 0.5)
    assert [rescore_store(store, other, "half") for _ in range(2)] == [("half", 4), ("half", 0)]
    with pytest.raises(VigorError, match="other settings"):
        rescore_store(store, other, "brightness")
    assert_whole(store, 4)


def test_another_lambda_gets_scores_of_its_own(tmp_path):
    store = CandidateStore(tmp_path)
    fill(store, Maker())
    models = [FunctionReward(lambda frames, value=value: value) for value in (0.25, 0.75, 0.25)]
    assert [rescore_store(store, model) for model in models] == [("<lambda>", 4), ("<lambda> 2", 4), ("<lambda>", 0)]
    assert {entry.score_in(store.rankings()["<lambda> 2"]).reward for entry in store} == {0.75}


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-9] if path.suffix == ".safetensors" else b"")


@pytest.mark.parametrize("spoil", [Path.unlink, cut_off])
@pytest.mark.parametrize("part", ["video", "latent_file", "conditioning_file"])
def test_a_clip_that_has_lost_a_file_is_not_paired_and_is_generated_again(tmp_path, part, spoil):
    store, maker = CandidateStore(tmp_path), Maker()
    fill(store, Maker(), PROMPTS[:1])
    spoil(getattr(next(iter(store)), part))
    # Training needs no video, so a clip that has only lost that keeps its score.
    too_few = next(iter(build_pairs(store).dropped), "").startswith("fewer than two videos")
    assert too_few == ((part, spoil) != ("video", Path.unlink))
    assert (fill(store, maker, PROMPTS[:1]).found, maker.made) == (1, [(PROMPTS[0].text, 1)])
    assert [entry.seed for entry in store] == [1, 2]
    assert_whole(store, 2)


def test_any_record_that_is_damaged_can_be_removed_as_the_message_says(tmp_path):
    fill(CandidateStore(tmp_path / "whole"), Maker(), PROMPTS[:1])
    for number, record in enumerate(sorted((tmp_path / "whole").rglob("*.json"))):
        store = CandidateStore(shutil.copytree(tmp_path / "whole", tmp_path / str(number)))
        damaged = store.folder / record.relative_to(tmp_path / "whole")
        damaged.write_text("{")
        if "scores" not in damaged.parts:  # Those are simply computed again.
            with pytest.raises(VigorError, match=f"'{damaged.name}' in .* is damaged. Remove it"):
                fill(store, Maker(), PROMPTS[:1]), store.prompt(PROMPTS[0].id)
            damaged.unlink()
        assert store.exists
        fill(store, Maker(), PROMPTS[:1])
        assert_whole(store, 2)
    assert number == 6


def test_other_weights_under_one_file_name_get_clips_of_their_own(tmp_path):
    first, other, again = (CandidateStore(tmp_path).for_weights(ORIGIN, weights) for weights in "aba")
    assert first == again == ORIGIN
    assert other.recipe != ORIGIN.recipe


def test_only_old_scratch_files_are_swept(tmp_path):
    store = CandidateStore(tmp_path)
    fill(store, Maker())
    old, new = (store.folder_of(PROMPTS[0].id) / f".{digit * 32}.mp4" for digit in "ab")
    old.touch(), new.touch(), os.utime(old, (0, 0))
    fill(store, Maker())
    assert (old.exists(), new.exists()) == (False, True)


def test_a_store_of_version_1_opens_and_a_newer_one_is_refused(tmp_path):
    """Written out by hand, so that a change to the format cannot pass unnoticed."""
    folder = tmp_path / "prompts" / "89f49fd332930589"
    folder.mkdir(parents=True)
    origin = {"label": "l", "model": "m", "family": "Wan21", "recipe": "recipe", "details": {}}
    entry = {"origin": origin, "seed": 1, "created": 1.0, "seconds": 2.0, "latent_shape": [1], "conditioning": "c"}
    for path, record in {
        tmp_path / "store.json": {},
        tmp_path / "scores.json": {"names": {"brightness": "brightness"}},
        folder / "prompt.json": {"text": "a hall", "image": None},
        folder / "764d32c8fb5a06a8.json": entry,
        folder / "764d32c8fb5a06a8.score-2d2b5715dd464e82.json": Score(0.25, "ok", "brightness").as_dict(),
    }.items():
        path.write_text(json.dumps({"format_version": 1, **record}))
    store = CandidateStore(tmp_path)
    assert store.entry(PROMPTS[1].id, entry_id(ORIGIN, 1)).seconds == 2
    assert [entry.score_in(store.rankings()["brightness"]).reward for entry in store] == [0.25]
    (tmp_path / "store.json").write_text('{"format_version": 3}')
    with pytest.raises(VigorError, match="newer release"):
        list(store)
