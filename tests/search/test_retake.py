from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import Clip, VigorError
from vigor_core.reward.score import Break, Score
from vigor_core.search.retake import LatentGrid, objection, pasted, retake_mask
from vigor_core.video.bars import Bars

GRID = LatentGrid(33, 96, 160, 4, 8)
CORNER = (0.7, 0.1, 0.8, 0.2)


def score_with(*breaks, verdict="flawed"):
    found = tuple(Break(kind, start, end, 0, 0, *box) for kind, start, end, *box in breaks)
    return Score(0.3, "ok", "", breaks=found, frames=33, verdict=verdict)


def frames_of(mask, grid=GRID):
    return np.flatnonzero(grid.in_pixels(mask).any(axis=(1, 2))).tolist()


@given(st.integers(0, 30), st.integers(1, 12), st.integers(0, 6), st.sampled_from([4, 8]))
def test_the_mask_covers_the_break_with_whole_latent_frames_and_never_the_first(start, length, margin, stride):
    grid, end = replace(GRID, stride=stride), min(start + length, 32)
    frames = frames_of(retake_mask(score_with(("bends", start, end)), grid, margin=margin), grid)
    wanted = range(max(start + 1 - margin, 1), min(end + margin, 32) + 1)
    assert frames == list(range(frames[0], frames[-1] + 1))
    assert (frames[0] % stride, frames[-1] % stride) == (1, 0)
    assert 0 <= wanted[0] - frames[0] < stride
    assert 0 <= frames[-1] - wanted[-1] < stride


def test_the_extent_decides_the_place_and_a_cut_runs_to_the_end():
    score = score_with(("bends", 8, 12, CORNER))
    local = GRID.in_pixels(retake_mask(score, GRID, margin=0))[10]
    assert local[10:20, 112:128].all()
    assert not local[32:].any()
    assert not local[:, :96].any()
    assert retake_mask(score, GRID, "whole frames", 0).mean(axis=(1, 2)).tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 0]
    assert frames_of(retake_mask(score, GRID, "to the end", 0)) == list(range(9, 33))
    assert frames_of(retake_mask(score_with(("cut", 16, 17)), GRID, margin=0)) == list(range(17, 33))


def test_a_box_is_placed_within_the_black_bars():
    mask = retake_mask(score_with(("bends", 8, 12)), GRID, bars=Bars(y=0.25))
    assert mask[3].any(axis=1).tolist() == [False] * 3 + [True] * 6 + [False] * 3


def test_without_a_break_only_a_faulty_take_is_made_again():
    assert frames_of(retake_mask(score_with(), GRID)) == list(range(1, 33))
    assert not retake_mask(score_with(verdict="consistent"), GRID).any()
    assert not retake_mask(score_with(verdict="unknown"), GRID).any()


def test_pasting_changes_nothing_outside_the_mask():
    original, retake = np.random.default_rng(0).random((2, 33, 96, 160, 3), np.float32)
    mask = GRID.in_pixels(retake_mask(score_with(("bends", 8, 12, CORNER)), GRID))
    result = pasted(original, retake, mask.astype(np.float32))
    assert (result[~mask] == original[~mask]).all()
    np.testing.assert_allclose(result[10, 10:20, 112:128], retake[10, 10:20, 112:128], atol=1e-6)


@pytest.mark.parametrize("failure", ["black", "grey", "frozen", None])
def test_a_failed_retake_never_replaces_even_a_broken_take(failure, render, score):
    broken, retake = render(fault="warp", size=1.0), np.array(render())
    retake[14:] = {"black": 0, "grey": 128, "frozen": retake[13], None: retake[14:]}[failure]
    why_not = objection(Clip.from_array(broken), score(broken), Clip.from_array(retake), score(retake))
    assert why_not == ("the retake is blank or frozen" if failure else "")


def test_what_does_not_fit_is_refused():
    frames = np.zeros((33, 96, 160, 3), np.float32)
    mistakes = {
        "Trim it to 29": replace(GRID, frames=32).check_fit,
        "own score": lambda: retake_mask(score_with(), replace(GRID, frames=29)),
        "no breaks to go by": lambda: retake_mask(Score(0.5, "ok", "brightness"), GRID),
        "the retake 29 frames": lambda: pasted(frames, frames[4:], frames[..., 0]),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(VigorError, match=message):
            mistake()
