"""The default reward ranks as a careful viewer would."""

import json
from dataclasses import replace

import numpy as np
import pytest
import spoiling
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import Clip, FlowTracker, PointwiseReward, Scene, Score, Shot, VigorError, doubt, ranking, score_clips
from vigor_core.geometry.moves import CAMERA_MOVES
from vigor_core.reward import rules
from vigor_core.reward.liveliness import Liveliness
from vigor_core.reward.score import BROKEN, CONSISTENT, Break
from vigor_core.synthetic.faults import warped


@pytest.fixture(scope="module")
def sound(render, score):
    return score(render())


def test_equal_clips_get_equal_scores(render, score, sound):
    assert score(render() / np.float32(255)) == sound
    assert Score.from_dict(json.loads(json.dumps(sound.as_dict(), allow_nan=False))) == sound
    assert (sound.verdict, sound.status, sound.breaks, sound.span) == ("consistent", "ok", (), (0, 27))
    assert len(sound.timeline) == 10


@pytest.mark.parametrize(
    ("kind", "sizes"), [("warp", (0.1, 0.25, 0.5, 1)), ("drift", (0.1, 0.7)), ("morph", (0.5, 1)), ("cut", (0.4, 1))]
)
def test_a_larger_fault_scores_lower(kind, sizes, render, score, sound):
    rewards = [sound.reward, *(score(render(fault=kind, size=size)).reward for size in sizes)]
    assert all(np.diff(rewards) < 0)
    assert rewards[-1] < sound.reward - 0.15


@pytest.mark.parametrize("move", ["orbit", "locked"])
def test_a_strip_that_slides_further_scores_lower(move, render, score):
    frames = list(render(move, subject=True).transpose(0, 2, 1, 3))  # On its side, so that it cannot pass for parallax.
    rewards = [score(spoiling.with_sliding_strip(frames, pixels)).reward for pixels in (0, 12, 40)]
    assert rewards[0] > rewards[1] > rewards[2]


def test_spoiled_copies_never_win_although_eq_4_prefers_some(render, score, sound):
    frames = list(render())
    assert score(spoiling.frozen(frames), ranking="paper").reward > score(frames, ranking="paper").reward
    half_frozen = score(frames[:14] + frames[13:14] * 14)
    assert [(found.kind, found.start_frame, found.end_frame) for found in half_frozen.breaks] == [("freezes", 13, 27)]
    copies = [
        spoiling.dissolved(frames, render(seed=8), 10),
        spoiling.slowed(warped(frames, 0.01), blend=False),
        spoiling.shaken(frames),
    ]
    assert all(copy.reward < sound.reward - 0.1 for copy in [half_frozen, *map(score, copies)])


def test_a_picture_that_slides_or_zooms_earns_no_more_than_a_frozen_one(render, score):
    frames = list(render())
    frozen = score(spoiling.frozen(frames))
    assert (frozen.reward, frozen.error_px) == pytest.approx((0.1, 0), abs=1e-3)
    for make in (spoiling.frozen, spoiling.sliding_still, spoiling.zoomed_still):
        for copy in map(score, (make(frames), spoiling.shaken(make(frames)))):
            assert (copy.still, copy.status) == (True, "static")
            assert copy.reward <= frozen.reward
            assert "still picture" in copy.reason


def test_a_move_out_and_back_is_no_still(render, score):
    frames = list(render(speed=0.15, count=14))
    assert not score(frames + frames[-2::-1]).still


def test_crawling_is_no_way_to_win(render, score, sound):
    crawl = score(render(speed=0.1))
    assert crawl.error_px < sound.error_px
    assert crawl.reward < sound.reward


@pytest.mark.parametrize("move", ["orbit", "truck", "forward", "locked"])
def test_a_subject_that_has_frozen_never_ranks_higher(move, render, score):
    shot = Shot(Scene(7, subject=True), move, frames=28)
    frozen = score([shot.scene.draw(replace(view, phase=0.5)) for view in shot.views])
    moving = score(render(move, subject=True))
    assert moving.subject_motion > frozen.subject_motion
    assert moving.reward > frozen.reward


def test_a_locked_shot_that_stops_early_ranks_lower(render, score):
    frames = list(render("locked", subject=True))
    stopped = score(frames[:10] + frames[9:10] * 18)
    assert (stopped.verdict, stopped.breaks) == ("consistent", ())
    assert stopped.reward < score(frames).reward - 0.2


def test_grain_and_a_fast_slide_bring_no_picture_to_life(render, score):
    picture, rng = render()[0], np.random.default_rng(0)
    grainy = [(picture // 3 + 60 + rng.normal(0, 10, picture.shape[:2])[..., None]).astype(np.uint8) for _ in range(20)]
    wide = np.hstack([render(seed=seed)[0] for seed in (7, 8, 9)])
    assert score(grainy).still
    assert score([wide[:, x : x + 518] for x in range(0, 1000, 50)]).still


def test_a_large_subject_does_not_pass_for_the_camera(render, score, sound):
    picture = render(seed=8)[0]
    locked, orbit = (score(spoiling.with_subject(list(render(move)), picture)) for move in ("locked", "orbit"))
    assert (locked.verdict, locked.moves, locked.motion) == ("consistent", ("locked",), 0)
    assert (orbit.verdict, orbit.moves) == ("consistent", sound.moves)
    assert orbit.reward < sound.reward + 0.03


def test_a_wanted_move_ranks_first_and_a_locked_camera_then_costs_nothing(render, score, sound):
    flawed, locked = render("forward", "warp", 0.1), render("locked", subject=True)
    made, missed = score(flawed, want="dolly_in"), score(render(), want="dolly_in")
    assert made.reward > 0.5 > missed.reward
    assert "not the dolly in shot" in missed.reason
    assert (
        score(locked).measures["life"]
        < sound.measures["life"] - 0.2
        < score(locked, want="locked").measures["life"] - 0.15
    )
    assert score(render("forward", "warp", 1), want="dolly_in").reward < missed.reward
    sliding = score(spoiling.sliding_still(list(render())), want="pan_right")
    assert (sliding.moves, sliding.reward < 0.1) == (("pan_right",), True)
    for options in ({"want": "crane"}, {"want": "locked", "ranking": "paper"}):
        with pytest.raises(VigorError, match="move"):
            PointwiseReward(**options)


def between(low, high):
    return st.floats(low, high)


LIVELINESS = st.builds(
    Liveliness,
    *(between(0, top) for top in (300, 30, 300, 1, 1, 1, 1, 0.9, 9)),
    st.tuples(*[between(0, 99)] * len(CAMERA_MOVES)),
)


@given(LIVELINESS, LIVELINESS, between(0, 1), between(CONSISTENT, 1))
def test_unknown_ranks_between_any_still_and_any_live_consistent_take(first, second, measured, consistency):
    live, other = replace(first, parallax=first.parallax + 1), replace(second, subject_motion=0.5)
    still = replace(first, parallax=0, subject_motion=0, unseen=0)
    flashes = rules.flash_cost([Break("flash", 0, 2, 0, 0)] * 9)
    unknown = rules.careful_reward(measured, False, other, None)
    assert rules.careful_reward(consistency * flashes, True, live, None) > unknown
    broken = rules.within_verdict(1.0, "broken", measured * BROKEN, live.life())
    assert rules.careful_reward(broken, True, live, None) < unknown
    assert all(rules.careful_reward(1.0, known, still, None) < unknown for known in (True, False))


@given(LIVELINESS, between(0, 1), between(0, 1))
def test_more_motion_of_the_subject_never_costs(liveliness, motion, activity):
    more = replace(
        liveliness,
        subject_motion=max(motion, liveliness.subject_motion),
        activity=max(activity, liveliness.activity),
    )
    assert 1 >= more.life() >= liveliness.life()


def test_a_ranking_of_unknown_takes_says_that_it_cannot_choose(sound):
    unknown = replace(sound, verdict="unknown", consistency=None)
    assert "cannot choose" in doubt([unknown, unknown, Score.unreadable("", ValueError("cut off"))])
    assert doubt([unknown, sound]) == doubt([unknown]) == ""


def test_another_tracker_ranks_by_its_own_points_and_keeps_the_verdict(render, score, sound):
    class Noisy:
        name = "noisy"

        def track(self, geometry, points, progress):
            tracks = FlowTracker().track(geometry, points)
            return replace(tracks, pixels=tracks.pixels + np.random.default_rng(0).normal(0, 20, tracks.pixels.shape))

    noisy = score(render(), tracker=Noisy())
    assert rules.UNKNOWN[1] < noisy.reward < sound.reward - 0.2
    assert (noisy.verdict, noisy.consistency, noisy.moves) == (sound.verdict, sound.consistency, sound.moves)


@pytest.mark.parametrize("kind", ["blank", "flicker"])
def test_a_blank_clip_ranks_last(kind, render, score):
    levels = np.arange(12, dtype=np.uint8) * 20 if kind == "flicker" else np.full(12, 90, np.uint8)
    scores = [
        score(np.broadcast_to(levels[:, None, None, None], (12, 294, 518, 3))),
        score(render(fault="cut", size=1)),
    ]
    assert (scores[0].status, scores[0].verdict, scores[0].reward) == ("unscorable", "unknown", 0)
    assert ranking(scores) == [1, 0]
    json.dumps(scores[0].as_dict(), allow_nan=False)


def test_every_reference_clip_is_scored_and_the_good_ones_mostly_win(shared):
    paths = sorted(shared.glob("clips/*/*.mp4"))
    scores = dict(
        zip((path.stem for path in paths), score_clips(PointwiseReward(), list(map(Clip.open, paths))), strict=True)
    )
    assert len(scores) == 35
    assert not any(found.still or found.status == "unscorable" for found in scores.values())
    prompts = [name.removesuffix("_good") for name in scores if name.endswith("_good")]
    assert sum(scores[f"{prompt}_good"].reward > scores[f"{prompt}_bad"].reward for prompt in prompts) >= 14
