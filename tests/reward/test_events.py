"""Cuts, flashes, fades and whip pans, and the stretch that is left between them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import spoiling
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import Scene, Score
from vigor_core.reward.breaks import longest_stable_stretch
from vigor_core.reward.score import Break
from vigor_core.synthetic.shots import camera


def events(score):
    return [(found.kind, found.start_frame, found.end_frame) for found in score.breaks]


def dimmed(frames, gains):
    return [cv2.convertScaleAbs(frame, alpha=gain) for frame, gain in zip(frames, gains, strict=True)]


@pytest.fixture(scope="module")
def sound(render, score):
    return score(render())


@pytest.mark.parametrize("at", [1, 13, 27])
def test_a_cut_is_found_to_the_frame(at, render, score):
    found = score([*render()[:at], *render(seed=8)[at:]])
    assert [event for event in events(found) if event[0] == "cut"] == [("cut", at - 1, at)]
    assert found.verdict in ("flawed", "broken")
    assert f"(frame {at})" in found.reason


def test_a_slide_show_has_cuts(render, score):
    assert events(score([render(seed=seed)[0] for seed in (7, 8, 9) for _ in range(10)])) == [
        ("cut", 9, 10),
        ("cut", 19, 20),
    ]


@pytest.mark.parametrize(("move", "speed"), [("orbit", 1.0), ("forward", 0.3)])
def test_a_jump_cut_is_a_cut_and_a_dropped_frame_is_not(move, speed, render, score):
    frames = list(render(move, speed=speed, count=44))
    assert events(score(spoiling.jump_cut(frames, 11))) == [("cut", 10, 11)]
    assert events(score(spoiling.jump_cut(frames, 11, 1))) == []


@pytest.mark.parametrize("kind", ["bright", "white", "black", "other picture"])
def test_a_flash_is_reported_and_costs_little(kind, render, score, sound):
    frames = spoiling.flashed(list(render()))
    if kind != "bright":
        frames[14:16] = (
            render(seed=8)[:2] if kind == "other picture" else [np.full_like(frames[0], 255 * (kind == "white"))] * 2
        )
    found = score(frames)
    assert (events(found), found.verdict) == ([("flash", 13, 16)], "consistent")
    assert sound.reward - 0.1 < found.reward < sound.reward


def test_a_flash_that_dies_away_is_one_flash_and_no_cut(render, score):
    assert events(score(dimmed(render(), [*[1] * 13, 3.5, 2.2, 1.5, *[1] * 12]))) == [("flash", 12, 16)]


def test_blank_and_fading_ends_are_left_out(render, score, sound):
    found = score(dimmed(render(), [0, 0, 0.25, 0.5, 0.75, *[1] * 20, 0.7, 0.4, 0.1]))
    assert (found.verdict, found.breaks, longest_stable_stretch(found, 28)) == ("consistent", (), range(5, 25))
    assert found.reason.endswith("frames outside 5 to 24.")
    assert found.reward == pytest.approx(sound.reward, abs=0.05)


@pytest.mark.parametrize("level", [0, 128])
def test_a_take_that_is_mostly_blank_is_flawed_and_ranks_low(level, render, score):
    frames = np.array(render())
    frames[6:] = level
    found = score(frames)
    assert (found.verdict, [(each.kind, each.end_frame) for each in found.breaks]) == ("flawed", [("fade", 27)])
    assert found.reward < 0.15


def test_a_fade_through_black_is_no_cut(render, score):
    frames = dimmed([*render()[:14], *render(seed=8)[14:]], (np.abs(np.arange(28) - 14) / 5).clip(0, 1))
    assert events(score(frames)) == [("fade", 9, 19)]


def test_a_whip_pan_is_no_cut_and_no_fault(score):
    scene, speeds = Scene(7), [0.02] * 10 + [0.3, 0.6, 0.7, 0.6, 0.3] + [0.02] * 10
    frames = [
        cv2.blur(scene.draw(camera("pan", travel - 1.4, (518, 294))), (1 + int(60 * speed), 1))
        for travel, speed in zip(np.cumsum(speeds).tolist(), speeds, strict=True)
    ]
    found = score(frames)
    assert (found.verdict, found.breaks, found.moves[0]) == ("consistent", (), "pan_right")


def test_the_stable_stretch_is_found_when_the_rest_is_noise(render, score):
    noise = np.random.default_rng(0).integers(0, 256, (30, 294, 518, 3), np.uint8)
    found = score([*noise[:8], *render()[:12], *noise[8:]])
    assert (found.verdict, longest_stable_stretch(found, 42)) == ("broken", range(8, 20))


def test_a_long_clip_is_scored_in_windows_and_each_event_is_reported_once(render, score):
    frames = [*render(), *render()[-2:0:-1]] * 4
    whole = score(frames)
    assert (whole.timeline[-1].frame, whole.breaks) == (len(frames) - 1, ())
    frames[99:101] = render(seed=9)[:2]  # The first window ends within this flash.
    spoiled = score(frames[:170] + list(render(seed=8)))
    assert events(spoiled) == [("flash", 98, 101), ("cut", 169, 170)]
    assert spoiled.reward < whole.reward / 2


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(1, 9)), max_size=5))
def test_the_stable_stretch_is_the_longest_that_spans_no_break(spans):
    breaks = tuple(Break("bends", start, start + length, 0, 0) for start, length in sorted(spans))
    stretch = longest_stable_stretch(replace(Score(0.5, "ok", ""), breaks=breaks), 100)
    steps = "".join("x" if any(b.start_frame <= i < b.end_frame for b in breaks) else "." for i in range(99))
    longest = max(steps.split("x"), key=len)
    assert steps[stretch.start : stretch.stop - 1] == longest
