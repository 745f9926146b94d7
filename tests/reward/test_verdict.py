"""The verdict judges the set, and accuses neither a subject nor the tracker."""

import cv2
import numpy as np
import pytest
import real_shots
import spoiling

from vigor_core import Clip, PointwiseReward, score_clips
from vigor_core.reward.breaks import longest_stable_stretch
from vigor_core.synthetic.faults import warped


@pytest.mark.parametrize("move", ["orbit", "forward", "locked"])
def test_the_scale_means_the_same_whatever_the_camera_does(move, render, score):
    frames = list(render(move, subject=True))
    whole, slight, bent = (score(warped(frames, share)) for share in (0, 0.002, 0.01))
    assert [found.verdict for found in (whole, slight, bent)] == ["consistent", "flawed", "broken"]
    assert whole.consistency > 0.95
    assert slight.consistency == pytest.approx(0.7, abs=0.15)
    assert whole.reason.startswith("The set holds its shape; ")
    assert f"{whole.measures['judged']:.0%} of the picture" in whole.reason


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


def test_water_is_no_fault_and_a_bending_wall_is_found_where_it_is(render, score):
    assert score(flooded(render())).verdict == "consistent"
    bent = score(bent_third(render()))
    assert bent.verdict == "flawed"
    assert bent.reason.startswith("The set bends at the left from")
    assert all(found.box[2] < 0.45 for found in bent.breaks)


def test_details_that_turn_into_others_are_found_when_they_do(render, score):
    found = score(render(fault="morph", size=0.6))
    assert found.verdict == "flawed"
    assert {each.kind for each in found.breaks} == {"vanishes"}
    assert all(6 <= each.start_frame < each.end_frame <= 24 for each in found.breaks)


def test_a_mask_leaves_a_fault_out(render, score):
    mask = np.zeros((30, 52), np.float32)
    mask[:, :23] = 1
    assert score(bent_third(render()), mask).verdict == "consistent"
    hidden = score(render(), np.ones_like(mask))
    assert (hidden.status, hidden.verdict) == ("unscorable", "unknown")


def test_what_is_left_beside_a_large_mask_is_judged_more_mildly_and_in_the_same_order(render, score):
    mask, copies = np.zeros((30, 52), np.float32), [warped(render(), share) for share in (0.0015, 0.003, 0.01)]
    mask[:, 14:38] = 1
    slight, clear, gross = (score(copy, mask) for copy in copies)
    assert slight.consistency > score(copies[0]).consistency
    assert slight.reward > clear.reward > gross.reward
    assert (slight.verdict, clear.verdict) == ("consistent", "flawed")


def close_up(frames):
    """Something that writhes fills the middle, in front of a plain backdrop."""
    oval = cv2.ellipse(np.zeros(frames[0].shape, np.uint8), ((259, 190), (260, 300), 0), (1, 1, 1), -1)
    return [np.where(oval, frame, np.uint8(120)) for frame in warped(spoiling.frozen(frames), 0.02)]


def test_a_subject_without_a_set_is_unknown_and_ranks_above_a_still(render, score):
    frames = close_up(list(render()))
    found = score(frames)
    assert (found.verdict, found.consistency, found.breaks, found.moves) == ("unknown", None, (), ())
    assert score(spoiling.zoomed_still(frames)).reward < found.reward < score(render("locked", subject=True)).reward


@pytest.mark.parametrize("grain", [1, 8])
def test_noise_is_broken(grain, score):
    blobs = np.random.default_rng(0).integers(0, 256, (14, 294 // grain, 518 // grain, 3), np.uint8)
    found = score([cv2.resize(frame, (518, 294), interpolation=cv2.INTER_CUBIC) for frame in blobs])
    assert (found.verdict, [each.kind for each in found.breaks]) == ("broken", ["noise"])
    assert 0 < found.reward < 0.01


@pytest.mark.parametrize("move", ["orbit", "locked"])
def test_a_melt_of_the_whole_picture_is_broken(move, render, score):
    frames = list(render(move, subject=True))
    for copy in (
        spoiling.melted(frames),
        spoiling.dissolved(frames, render(move, seed=8), 12),
        spoiling.dissolved(frames, render(move, seed=8), 28),
    ):
        assert score(copy).verdict == "broken"


def test_a_melt_that_passes_for_depth_is_found_by_its_straight_edges(render, score):
    picture = render()[0].copy()
    for row in range(30, 294, 45):
        cv2.line(picture, (40, row), (480, row), (20, 20, 20), 5)
    assert score(spoiling.dripping([picture] * 20)).verdict == "broken"


def test_real_footage_is_seldom_accused(shared):
    paths = real_shots.real_footage(shared / "samples")
    scores = score_clips(PointwiseReward(), list(map(Clip.open, paths)))
    verdicts = [found.verdict for found in scores]
    assert sum(verdict in real_shots.ACCUSED for verdict in verdicts) <= 0.1 * len(paths)
    assert verdicts.count("unknown") <= 0.25 * len(paths)
    assert np.median([found.consistency for found in scores if found.consistency is not None]) >= 0.9
    assert not any(each.kind == "cut" for found in scores for each in found.breaks)


def test_a_clean_portrait_is_kept_whole_and_awkward_files_are_read_for_what_they_are(shared):
    def scored(name):
        return PointwiseReward().score(Clip.open(shared / "samples" / f"{name}.mp4"))

    assert longest_stable_stretch(scored("generated/wan-2-2-14b-t2v"), 81) == range(81)
    assert scored("generated/wan2-2-s2v").verdict == "unknown"
    clean, black = scored("awkward/clean"), scored("awkward/black-first-frame")
    assert (black.verdict, black.span[0]) == (clean.verdict, 1)
    assert black.reward == pytest.approx(clean.reward, abs=0.05)
    assert scored("awkward/sliding-still").still
    assert scored("awkward/locked-with-big-subject").moves == ("locked",)
