"""The search over drafts, on a generator whose drafts are plain and whose reward is their brightness."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import FunctionReward, PointwiseReward, VigorError
from vigor_core.search.beam import Candidate
from vigor_core.search.drafts.calibration import Measurements, calibrate, calibration_plan
from vigor_core.search.drafts.plan import DraftPlan
from vigor_core.search.drafts.report import steps_computed
from vigor_core.search.drafts.scoring import DraftScorer
from vigor_core.search.drafts.search import search_drafts, start_drafts
from vigor_core.search.drafts.seed_paths import DraftSeedPath
from vigor_core.util.seeds import candidate_seeds, derived_seed

BRIGHTEST = FunctionReward(lambda frames: frames[0, 0, 0, 0] / 255 if frames[0, 0, 0, 0] > 20 else None)
UNJUDGED = 15


def level(*seeds):
    return derived_seed(*seeds) % 200 + 40


@dataclass(frozen=True)
class Plain:
    """`shows` gives the brightness, or the frames, of a seed's draft at a step."""

    layout: DraftPlan
    shows: object = lambda seed, step: level(seed)
    computed: list = field(default_factory=list)

    def grow(self, parent, seed, progress):
        blocks = parent.index + 1 if parent else 0
        stop = self.layout.ends[blocks]
        self.computed.append(stop - self.layout.position(blocks) + len(self.layout.looks_from(stop)))

    def images(self, block, progress):
        shown = self.shows(block.chain()[0].seed, self.layout.ends[block.index])
        return np.full((2, 32, 118, 3), shown, np.uint8) if np.isscalar(shown) else shown

    def retain(self, tips):
        pass


def searched(generator, scorer=None, seed=0, **options):
    scorer = scorer or DraftScorer(BRIGHTEST)
    return search_drafts(start_drafts(generator, generator.layout, seed), generator.layout, scorer, **options)


@given(st.integers(1, 30), st.integers(1, 8), st.integers(0, 3), st.integers(1, 2), st.booleans(), st.integers(0, 99))
def test_true_drafts_find_the_best_seed_at_the_cost_that_the_plan_names(steps, seeds, looks, children, two, seed):
    plan = DraftPlan.of(
        steps, seeds, look_ahead=looks, children=children, switch=steps // 2 if two and steps > 1 else None
    )
    reported = []
    beam = searched(generator := Plain(plan), seed=seed, progress=reported.append)
    assert level(beam.paths[0].seeds[0]) == max(map(level, candidate_seeds(seed, seeds)))
    assert sum(generator.computed) == plan.cost == steps_computed(beam, plan)
    assert (np.diff(reported) > -1e-9).all()
    assert reported[-1] == pytest.approx(1)


@given(st.integers(2, 60), st.integers(0, 8), st.data())
def test_a_look_ahead_goes_forward_and_stays_with_its_expert(steps, looks, data):
    step, switch = data.draw(st.integers(1, steps - 1)), data.draw(st.none() | st.integers(1, steps - 1))
    visited = DraftPlan.of(steps, 4, str(step), look_ahead=looks, switch=switch).looks_from(step)
    assert visited == sorted(set(visited))
    assert len(visited) <= looks
    assert all(step <= later < (switch if switch and step <= switch else steps) for later in visited)


def test_a_draft_that_cannot_be_judged_goes_on_without_branching_and_may_win():
    late = candidate_seeds(0, 6)[4]
    plan = DraftPlan.of(20, 6, "2, 8", "1", children=2)
    beam = searched(Plain(plan, lambda seed, step: level(seed) if seed != late else 250 if step > 2 else UNJUDGED))
    assert [each.seeds[0] == late for each in beam.tree if each.blocks == 2] == [False, False, True]
    assert beam.paths[0].seeds[0] == late


def test_blur_and_noise_are_no_reason_to_drop_a_draft_but_a_bent_set_is(render):
    noise = np.random.default_rng(0).integers(0, 256, render().shape, np.uint8)
    drafts = [render(), render(fault="warp", size=1.0), noise, np.full_like(noise, 90) + render() // 64]
    shown = dict(zip(candidate_seeds(0, 4), drafts, strict=True))
    beam = searched(
        Plain(DraftPlan.of(8, 4, "2", "1"), lambda seed, step: shown[seed]), DraftScorer(PointwiseReward()), rounds=1
    )
    assert sorted(list(shown).index(path.seeds[0]) for path in beam.paths) == [0, 2, 3]


@pytest.mark.parametrize(("step", "going_on"), [("1", 2), ("4", 1)])
def test_a_still_draft_is_dropped_only_once_its_motion_should_have_shown(render, step, going_on):
    generator = Plain(DraftPlan.of(8, 2, step, "1"), lambda seed, step: render(speed=0.0) if seed else render())
    assert len(searched(generator, DraftScorer(PointwiseReward()), rounds=1).paths) == going_on


def test_good_enough_stops_at_the_first_finished_take_that_passes():
    plan = DraftPlan.of(10, 8, "3", "4")
    first, second, *_ = sorted(candidate_seeds(0, 8), key=level, reverse=True)
    generator = Plain(plan, lambda seed, step: level(seed) if step < 10 else 60 if seed == first else 200)
    assert [path.seeds[0] for path in searched(generator, good_enough=0.7).paths] == [second, first]


def test_calibration_recommends_the_first_checkpoint_that_predicts_the_takes(monkeypatch):
    def calibrated(from_step):
        plan = DraftPlan.of(20, 12, "2", "1", look_ahead=0)
        generator = Plain(
            calibration_plan(plan), lambda seed, step: level(seed) if step >= from_step else 280 - level(seed)
        )
        monkeypatch.setattr("time.perf_counter", lambda: sum(generator.computed))
        return calibrate(start_drafts(generator, generator.layout, 0), plan, DraftScorer(BRIGHTEST))[1]

    found = calibrated(6)
    assert [(each.step, round(each.correlation)) for each in found.agreements] == [(2, -1), (4, -1), (6, 1), (10, 1)]
    assert found.current.rank == 12
    assert found.recommended.time_saved == pytest.approx(1 - (12 * 6 + 2 * 14) / (12 * 20))
    assert str(found).startswith("Recommended: checkpoints 6, keep 2.")
    assert str(calibrated(20)).startswith("No checkpoint predicted these takes")


def test_calibration_seldom_recommends_anything_when_drafts_say_nothing():
    plan = calibration_plan(DraftPlan.of(20))

    def recommends(rng):
        tree = [
            Candidate("", None, blocks, (seed,), blocks, rng.random())
            for blocks in range(1, plan.blocks + 1)
            for seed in range(plan.seeds)
        ]
        return Measurements(tree, plan, 1.0).calibration(plan).recommended is not None

    assert sum(recommends(np.random.default_rng(trial)) for trial in range(200)) < 20


@given(st.lists(st.integers(0, 2**64 - 1), min_size=4, max_size=4), st.sampled_from([0.01, 0.3, 1.0]))
def test_a_seed_path_holds_its_own_branches(seeds, variation):
    plan = DraftPlan.of(20, switch=10, variation=variation)
    read = DraftSeedPath.read(str(DraftSeedPath.of(seeds, plan)))
    own = read.plan(20, 10)
    assert DraftSeedPath.of(read.seeds(own), own).branches == DraftSeedPath.of(seeds, plan).branches
    assert own.variation == variation or not read.branches


def test_lists_may_be_typed_in_any_plain_way():
    assert DraftPlan.of(20, 8, " 3;  8,", "2") == DraftPlan.of(20, 8, "3 8", "2, 2")
    assert DraftPlan.of(20, 8, "10%,30 %") == DraftPlan.of(20, 8)
    assert DraftPlan.of(20, 8, "", " Auto ") == DraftPlan.of(20, 8)
    assert DraftPlan.of(20, 8, "None", "3, 1") == DraftPlan(20, 8)


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("rising numbers", {"checkpoints": "8, 3"}),
        ("List whole numbers", {"checkpoints": "0.5"}),
        ("List whole numbers", {"keep": "0"}),
        ("one number for each", {"checkpoints": "1 2 3", "keep": "2 1"}),
        ("limit is 256", {"seeds": 64, "keep": "64", "children": 8}),
    ],
)
def test_bad_settings_are_refused(message, options):
    with pytest.raises(VigorError, match=message):
        DraftPlan.of(20, **options)
