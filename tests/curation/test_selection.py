from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import Score, Selection, VigorError, passes
from vigor_core.curation.selection import selection_summary
from vigor_core.reward.passing import failure_reason
from vigor_core.reward.score import Break

GOOD = Score(0.6, "ok", "classic", verdict="consistent", consistency=0.9, moves=("pan_left", "dolly_in"), frames=81)
CUT = replace(GOOD, verdict="flawed", breaks=(Break("cut", 15, 16, 0.9, 1.0),))
UNKNOWN = replace(GOOD, verdict="unknown", consistency=None)


@pytest.mark.parametrize(
    ("conditions", "kept", "left_out", "rejection"),
    [
        ({"verdicts": ["consistent"]}, GOOD, CUT, "flawed"),
        ({"min_consistency": 0.9}, GOOD, replace(GOOD, consistency=0.89), "consistency below 0.9"),
        ({"min_consistency": 0.1}, GOOD, UNKNOWN, "consistency unknown"),
        ({"moves": ["dolly_in", "roll"]}, GOOD, replace(GOOD, moves=("locked",)), "no dolly_in or roll"),
        ({"cuts": "without"}, GOOD, CUT, "has a cut"),
        ({"cuts": "with"}, CUT, GOOD, "has no cut"),
        ({"min_frames": 81}, GOOD, replace(GOOD, frames=80), "fewer than 81 frames"),
        ({"stills": False}, GOOD, replace(GOOD, still=True), "a still picture"),
        ({}, UNKNOWN, Score.unreadable("classic", OSError()), "unreadable"),
    ],
)
def test_each_condition_says_why_it_leaves_a_clip_out(conditions, kept, left_out, rejection):
    assert list(map(Selection(**conditions).rejection_reason, (kept, left_out))) == ["", rejection]


def test_the_summary_counts_each_reason():
    assert (
        selection_summary(["", "broken", "", "broken", "has a cut"])
        == "Kept 2 of 5. Left out: broken (2), has a cut (1)."
    )


@pytest.mark.parametrize(
    "conditions", [{"verdicts": ["good"]}, {"verdicts": []}, {"moves": ["left"]}, {"min_consistency": 85}]
)
def test_a_condition_that_cannot_be_met_is_refused(conditions):
    with pytest.raises(VigorError, match=r"Choose|Allow"):
        Selection(**conditions)


def test_a_reward_without_verdicts_cannot_select_but_can_pass():
    own = Score(0.9, "ok", "mine")
    with pytest.raises(VigorError, match="gives no verdicts"):
        Selection(min_consistency=0.5).rejection_reason(own)
    assert (passes(own, 0.9), passes(own, 0.95)) == (True, False)


@pytest.mark.parametrize(
    ("score", "cause"),
    [
        (CUT, "there is a cut at 1.0 s"),
        (UNKNOWN, "could not be judged"),
        (replace(GOOD, still=True), "still picture"),
        (replace(GOOD, missed_move="roll"), "camera move"),
        (replace(GOOD, status="unscorable"), "unscorable"),
    ],
)
def test_some_takes_fail_whatever_is_good_enough(score, cause):
    assert cause in failure_reason(score, 0)


@given(st.floats(0, 1), st.floats(0, 1))
def test_any_other_take_passes_by_its_consistency(consistency, good_enough):
    assert passes(replace(GOOD, consistency=consistency), good_enough) == (consistency >= good_enough)
