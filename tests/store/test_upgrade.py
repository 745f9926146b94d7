"""Scores from older rules are never compared with new ones, and masks stay with their clips."""

from functools import partial

import numpy as np
import pytest
import spoiling
import torch

from support.stores import ORIGIN
from vigor_core import CandidateStore, PointwiseReward, Score, VigorError, build_pairs, rescore_store
from vigor_core.reward.rules import RULES
from vigor_core.store.entries import Generated, Prompt
from vigor_core.store.filling import ranking_for_new_clips
from vigor_core.store.rankings import Ranking
from vigor_core.store.takes import Takes
from vigor_core.synthetic.faults import warped
from vigor_core.video.encode import write_video

OLD = "classic; tracker flow; default preset; careful ranking; top 20% of 8 px patches, at most 2048"


@pytest.fixture
def store(tmp_path, render):
    """As the older rules ranked them: a sliding still, a sound clip, a bent one."""
    store, frames = CandidateStore(tmp_path), list(render()[:12])
    tensors = {"latent": torch.zeros(1, 16, 1, 2, 2)}, {"context": torch.zeros(1, 1, 1)}
    for seed, clip in enumerate([spoiling.sliding_still(frames), frames, warped(frames, 0.01)]):
        entry = store.add(Prompt("a"), ORIGIN, seed, Generated(partial(write_video, frames=clip), *tensors))
        entry.attach_score(store.add_ranking(Ranking("classic", OLD)), Score(0.9 - 0.3 * seed, "ok", OLD, motion=20.0))
    return store


@pytest.mark.parametrize("name", ["", "classic"])
def test_a_store_rescores_itself_before_it_is_paired(store, name):
    pairs = build_pairs(store, name)
    assert pairs.entries(pairs.training[0])[0].seed == 1
    assert store.rankings() == {"classic": Ranking.by(PointwiseReward())}
    assert [entry.score_in(Ranking("classic", OLD)).reward for entry in store] == pytest.approx([0.9, 0.6, 0.3])
    assert rescore_store(store, PointwiseReward(), "classic") == (pairs.score, 0)


def test_another_models_old_score_is_refused_until_it_is_made_again(store):
    model = PointwiseReward(preset="paper")
    old = model.name.replace(f"; {RULES}", "")
    for entry in store:
        entry.attach_score(store.add_ranking(Ranking("mine", old)), Score(0.5, "ok", old))
    with pytest.raises(VigorError, match=r"earlier release.*Rescore Store"):
        build_pairs(store, "mine")
    rescore_store(store, model)
    assert len(build_pairs(store, "mine").training) == 1


def test_a_cancel_while_it_rescores_leaves_the_old_ranking_whole(store):
    def cancel(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rescore_store(store, PointwiseReward(), progress=cancel)
    assert store.rankings_in_use() == {"classic": Ranking("classic", OLD)}


def test_old_scores_stay_while_a_clip_has_no_video_to_be_scored_again(store):
    next(iter(store)).video.unlink()
    assert build_pairs(store, "classic").score == "classic 2"
    assert list(store.rankings_in_use()) == ["classic 2"]
    assert next(iter(store)).score_in(store.rankings()["classic"]).reward == 0.9


def test_of_two_earlier_rules_neither_is_left_in_use(store):
    second = store.add_ranking(Ranking("classic 2", f"{OLD}; rules 2"))
    for entry in store:
        entry.attach_score(second, Score(0.5, "ok", second.model))
    name = build_pairs(store).score
    assert store.rankings_in_use() == {name: Ranking.by(PointwiseReward(), name)}


def test_the_first_new_clip_brings_all_the_others_up_to_date(store):
    ranking = ranking_for_new_clips(store, PointwiseReward())
    assert [entry.score_in(ranking).verdict for entry in store] == ["consistent", "consistent", "broken"]


def test_a_stored_clip_is_scored_again_with_its_mask(store):
    ranking, entry = ranking_for_new_clips(store, PointwiseReward()), next(iter(store))
    with pytest.raises(VigorError, match="the mask has 5"):
        entry.set_mask(np.ones((5, 9, 9)))
    assert entry.score_in(ranking)
    entry.set_mask(torch.ones(1, 720, 1280))
    assert rescore_store(store, PointwiseReward()) == (ranking.name, 1)
    entry.set_mask(np.ones((720, 1280)))
    assert entry.score_in(ranking).status == "unscorable"
    assert len(list(store)) == 3


def test_a_take_keeps_its_mask_until_it_is_added_with_another(tmp_path, render):
    takes, save = Takes(tmp_path), partial(write_video, frames=render()[:4])

    def status(model=PointwiseReward()):
        takes.rank_by(model)
        (score,) = takes.leaderboard().scores.values()
        return score.message or score.status

    takes.add(save, 1, np.ones((4, 9, 9)))
    assert status() == status(PointwiseReward(want="locked")) == "unscorable"
    next(tmp_path.glob("*.mask.npz")).write_text("cut off")
    assert "is damaged" in status()
    takes.add(save, 1)
    assert status() == "ok"
