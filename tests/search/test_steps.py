"""The algorithm, on a generator whose frames are plain and whose reward is their brightness."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import FunctionReward, VigorError
from vigor_core.search import steps
from vigor_core.search.generator import FrameLayout
from vigor_core.search.methods import search
from vigor_core.search.report import read_seed_path, report
from vigor_core.search.scoring import WindowScorer
from vigor_core.util.seeds import derived_seed
from vigor_core.video.clip import Frame


@dataclass(frozen=True)
class Grey:
    layout: FrameLayout = FrameLayout(4, given=1, stride=1)
    grown: list = field(default_factory=list)

    def grow(self, parent, seed, progress):
        self.grown.append(seed)
        return derived_seed(parent and parent.latent, seed) % 25 * 8 + 30

    def frames(self, block, progress):
        first = self.layout.end(block.index) if block.index else 0
        return [
            Frame(np.full((32, 118, 3), block.latent, np.uint8), i, 0.0)
            for i in range(first, self.layout.end(block.index + 1))
        ]

    def retain(self, tips):
        pass


NEWEST = WindowScorer(FunctionReward(lambda frames: frames[-1, 0, 0, 0] / 255))
seeds, small = st.integers(0, 2**64 - 1), st.integers(1, 3)


def outcome(beam):
    return [(path.seeds, path.reward) for path in beam.paths], beam.tree


def true_reward(path):
    return np.exp(np.mean([np.log(block.latent / 255) for block in path.tip.chain()]))


@given(seeds, small, small, st.booleans())
def test_the_one_search_equals_its_steps_and_searches_chain(seed, paths, children, from_text):
    root = beam = steps.start(Grey(FrameLayout(4, given=not from_text, stride=1)), seed, paths)
    while beam.remaining:
        beam = steps.keep(steps.score(steps.branch(beam, children), NEWEST), paths)
    settings = NEWEST, "beam", paths, children
    assert outcome(search(root, *settings)) == outcome(beam)
    assert outcome(search(search(root, *settings, blocks=1), *settings)) == outcome(beam)
    assert beam.tree[0].seeds[0] == seed
    assert beam.paths[0].windows[0].blocks == 1 + from_text


@pytest.mark.parametrize("seed", range(3))
def test_with_no_pruning_beam_search_is_brute_force(seed):
    leaves = root = steps.start(Grey(), seed)
    for _ in range(3):
        leaves = steps.branch(leaves, 3)
    best = max(leaves.paths, key=true_reward)
    found = steps.finish(search(root, NEWEST, "beam", 27, 3)).paths[0]
    assert len({path.seeds for path in leaves.paths}) == 27
    assert found.reward == pytest.approx(true_reward(best)) == true_reward(found)
    assert found.seeds in [path.seeds for path in leaves.paths]


def test_sos_scores_each_whole_clip_once_and_the_plain_rollout_is_among_them():
    lengths = []
    scorer = WindowScorer(FunctionReward(lambda frames: lengths.append(len(frames)) or frames.mean() / 255))
    beam = search(steps.start(Grey(), 5), scorer, "sos", 4, 9)
    assert len(lengths) == len({path.seeds for path in beam.paths}) == 4
    assert {candidate.blocks for candidate in beam.tree} == {3}
    assert (5, 5, 5) in [path.seeds for path in beam.paths]


def test_good_enough_stops_branching_at_each_block():
    generator = Grey()
    beam = search(steps.start(generator, 1), NEWEST, "sop", 1, 16, good_enough=0.5)
    assert len(generator.grown) < 16
    assert all(block.latent / 255 >= 0.5 for block in beam.paths[0].tip.chain())


def test_good_enough_leaves_a_beam_all_its_paths():
    generator = Grey()
    beam = search(steps.start(generator, 1), NEWEST, "beam", 3, 8, good_enough=0.01)
    assert (len(beam.paths), len(generator.grown)) == (3, 3 * 3)


@pytest.mark.parametrize(("roots", "paths"), [(4, 2), (4, 5), (1, 3)])
def test_sos_makes_as_many_clips_as_it_is_asked_for(roots, paths):
    assert len(search(steps.start(Grey(), 1, roots), NEWEST, "sos", paths, 4).tree) == paths


def test_after_a_rewind_the_tree_forks_from_the_picked_path_at_that_block():
    beam = steps.score(steps.branch(steps.start(Grey(), 1), 3, blocks=2), NEWEST)
    picked = beam.tree[2]
    beam = steps.score(steps.branch(steps.rewind(steps.pick(beam, 2), 1), 2, blocks=2), NEWEST)
    nodes = {candidate.id: candidate for candidate in beam.tree}
    fork = nodes[nodes[picked.id].parent]
    assert (fork.blocks, fork.reward, fork.parent) == (1, None, None)
    assert [candidate.parent for candidate in beam.tree if candidate.blocks > 1] == [None, None, *[fork.id] * 3]


def test_an_unscorable_window_neither_wins_nor_ends_the_run():
    picky = WindowScorer(FunctionReward(lambda frames: 0.1 if frames[-1, 0, 0, 0] > 130 else None))
    assert search(steps.start(Grey(), 1), picky, "sop", 1, 8).paths[0].reward == pytest.approx(0.1)
    hopeless = search(steps.start(Grey(), 1), WindowScorer(FunctionReward(lambda frames: None)), "sop", 1, 3)
    assert hopeless.paths[0].seeds == (1, 1, 1)


@given(seeds, st.integers(0, 2))
def test_rewinding_keeps_the_prefix_changes_the_rest_and_replays(seed, blocks):
    first = search(steps.start(Grey(), seed), NEWEST, "sop", 1, 2)
    plans = {first.paths[0].seeds}
    for attempt in (1, 2):
        again = steps.finish(steps.rewind(first, blocks, attempt))
        path = again.paths[0]
        assert path.tip.chain()[:blocks] == first.paths[0].tip.chain()[:blocks]
        assert path.windows == first.paths[0].windows[:blocks]
        plans.add(path.seeds)
        replay = steps.finish(steps.start(Grey(), 0, roots=4, seed_path=read_seed_path(report(again))))
        assert replay.paths[0].tip.latent == path.tip.latent
    assert len(plans) == 3


def test_a_seed_path_may_be_typed_in_any_plain_way():
    assert read_seed_path(" [1, 2]\n3 ") == read_seed_path('"1 2 3"') == [1, 2, 3]


def test_steps_out_of_order_say_what_is_missing():
    root = steps.start(Grey(), 0)
    grown = steps.branch(root, 2)
    mistakes = {
        "Put Branch before Score": lambda: steps.score(root, NEWEST),
        "Put Score before Keep": lambda: steps.finish(grown),
        "scored already": lambda: steps.score(steps.score(grown, NEWEST), NEWEST),
        "from 1 to 2": lambda: steps.pick(grown, 2),
        "Keep fewer blocks": lambda: steps.rewind(grown, 1),
        "branch less": lambda: steps.branch(grown, 200),
        "at least 2 latent frames": lambda: replace(NEWEST, window=1),
        "4 seeds for 3 blocks": lambda: steps.start(Grey(), 0, seed_path=[1] * 4),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(VigorError, match=message):
            mistake()
