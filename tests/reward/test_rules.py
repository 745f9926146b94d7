"""The default reward ranks as a careful viewer would."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spoiling import dissolved, frozen, slowed, warped

from vigor_core import Clip, PointwiseReward, ranking, score_clips
from vigor_core.reward.breaks import longest_stable_stretch
from vigor_core.reward.score import Break, Score


@pytest.fixture(scope="module")
def sound(render, score):
    return score(render())


def test_equal_clips_get_equal_scores(render, score, sound):
    assert score(render() / np.float32(255)) == sound
    assert (sound.status, sound.breaks) == ("ok", ())
    assert len(sound.timeline) == 10


@pytest.mark.parametrize(
    ("kind", "sizes"), [("warp", (0.15, 0.5)), ("drift", (0.1, 0.4)), ("morph", (0.5, 1)), ("cut", (0.4, 1))]
)
def test_a_larger_fault_scores_lower(kind, sizes, render, score, sound):
    small, large = (score(render(fault=kind, size=size)).reward for size in sizes)
    assert sound.reward > small > large
    assert large < sound.reward - 0.15


def test_spoiled_copies_never_win_although_eq_4_prefers_some(render, score, sound):
    frames = list(render())
    still = score(frozen(frames))
    assert (still.status, still.error_px) == ("static", pytest.approx(0, abs=1e-3))
    assert score(frozen(frames), ranking="paper").reward > score(frames, ranking="paper").reward
    half_frozen = score(frames[:14] + frames[13:14] * 14)
    assert [(found.kind, found.start_frame, found.end_frame) for found in half_frozen.breaks] == [("freezes", 13, 27)]
    copies = [dissolved(frames, render(seed=8), 10), slowed(warped(frames, 0.01), blend=False)]
    assert all(copy.reward < sound.reward - 0.1 for copy in [still, half_frozen, *map(score, copies)])


def test_crawling_is_no_way_to_win(render, score, sound):
    crawl = score(render(speed=0.1))
    assert crawl.error_px < sound.error_px
    assert crawl.reward < sound.reward


def test_a_score_says_when_and_where(render, score):
    (found,) = score(render(fault="cut", size=0.4)).breaks
    assert (found.kind, found.start_frame, found.end_frame) == ("vanishes", 12, 15)
    assert found.box[2] < 0.45
    assert str(found) == "vanishes at the left from 0.8 to 0.9 s"


def bent_third(frames):
    """Only the left third bends."""
    share = np.clip((210 - np.arange(518)) / 60, 0, 1)[None, :, None]
    return (np.stack(warped(frames, 0.01)) * share + frames * (1 - share)).astype(np.uint8)


def flooded(frames):
    """The bottom fifth ripples like water."""
    rng, frames = np.random.default_rng(0), frames.copy()
    for frame in frames:
        frame[-60:] = cv2.resize(rng.integers(40, 200, (20, 60), np.uint8), (518, 60))[..., None]
    return frames


def test_things_that_move_cost_little_and_a_bending_wall_costs_a_lot(render, score, sound):
    assert score(render(subject=True)).reward > sound.reward - 0.07
    assert score(flooded(render())).reward > sound.reward - 0.1
    assert score(bent_third(render())).reward < sound.reward - 0.15


def test_a_mask_leaves_a_fault_out(render, score, sound):
    mask = np.zeros((30, 52), np.float32)
    mask[:, :23] = 1
    assert score(bent_third(render()), mask).reward > sound.reward - 0.08
    assert score(render(), np.ones_like(mask)).status == "unscorable"


def test_locked_cameras_are_ranked_among_themselves(render, score, sound):
    live = render("locked", subject=True)
    scores = [
        score(clip)
        for clip in (live, warped(live, 0.003), warped(live, 0.01), dissolved(live, render("locked", seed=8), 0))
    ]
    assert scores[0].status == "static"
    assert sound.reward > scores[0].reward > max(other.reward for other in scores[1:])
    assert scores[0].reward > score(frozen(live)).reward > scores[2].reward


@pytest.mark.parametrize("kind", ["blank", "noise", "flicker"])
def test_too_little_evidence_ranks_last(kind, render, score):
    shape = (12, 294, 518, 3)
    frames = {
        "blank": np.full(shape, 90, np.uint8),
        "noise": np.random.default_rng(0).integers(0, 256, shape, np.uint8),
        "flicker": np.broadcast_to(np.arange(12, dtype=np.uint8)[:, None, None, None] * 20, shape),
    }[kind]
    scores = [score(frames), score(render(fault="cut", size=1))]
    assert (scores[0].status, scores[0].reward) == ("unscorable", 0)
    assert ranking(scores) == [1, 0]
    json.dumps(scores[0].as_dict(), allow_nan=False)


def test_a_long_clip_is_scored_in_windows_and_its_cut_is_found(render, score):
    frames = [*render(), *render()[-2:0:-1]] * 4
    whole, cut = score(frames), score(frames[:170] + list(render(seed=8)))
    assert whole.timeline[-1].frame == len(frames) - 1
    assert cut.reward < whole.reward / 2
    assert any(found.start_frame < 170 <= found.end_frame for found in cut.breaks)


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(1, 9)), max_size=5))
def test_the_sound_stretch_is_the_longest_that_spans_no_break(spans):
    breaks = tuple(Break("bends", start, start + length, 0, 0) for start, length in sorted(spans))
    stretch = longest_stable_stretch(replace(Score(0.5, "ok", ""), breaks=breaks), 100)
    steps = "".join("x" if any(b.start_frame <= i < b.end_frame for b in breaks) else "." for i in range(99))
    longest = max(steps.split("x"), key=len)
    assert steps[stretch.start : stretch.stop - 1] == longest


def test_every_reference_clip_is_scored_and_the_good_ones_mostly_win(shared):
    paths = sorted(shared.glob("clips/*/*.mp4"))
    scores = dict(
        zip((path.stem for path in paths), score_clips(PointwiseReward(), list(map(Clip.open, paths))), strict=True)
    )
    assert len(scores) == 35
    assert {found.status for found in scores.values()} == {"ok"}
    prompts = [name.removesuffix("_good") for name in scores if name.endswith("_good")]
    assert sum(scores[f"{prompt}_good"].reward > scores[f"{prompt}_bad"].reward for prompt in prompts) >= 14
