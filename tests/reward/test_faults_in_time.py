"""The curve and the overlay show a fault when and where it is."""

import numpy as np
import pytest
import spoiling
from hypothesis import given
from hypothesis import strategies as st

from support.files import encode
from vigor_core import Clip, PointwiseReward, Score, write_overlay_video
from vigor_core.drawing.fault_video import FaultOverlay
from vigor_core.reward.curve import BREAK_LEVEL, fault_curve
from vigor_core.reward.marks import Kind, Marks
from vigor_core.reward.score import Break, Moment


@pytest.mark.parametrize("share", [0.01, 0.02])
@pytest.mark.parametrize("start", [2, 16, 30])
def test_the_curve_peaks_where_the_set_bends(start, share, render, score):
    frames = list(render(count=44))
    frames[start : start + 12] = spoiling.swayed(frames[start : start + 12], share)
    curve = fault_curve(score(frames))
    assert start <= curve.argmax() < start + 12
    assert curve.max() > BREAK_LEVEL


def test_the_curve_peaks_at_a_cut_is_low_for_a_sound_clip_and_is_absent_when_nothing_is_known(render, score):
    curve = fault_curve(score([*render()[:13], *render(seed=8)[13:]]))
    assert np.flatnonzero(curve > BREAK_LEVEL / 2).tolist() == [13]
    assert fault_curve(score(render())).max() < BREAK_LEVEL / 2
    assert not len(fault_curve(score(render(), np.ones((30, 52)))))


@given(st.lists(st.floats(0, 50), min_size=10, max_size=10), st.integers(0, 80), st.integers(1, 9))
def test_the_curve_is_above_the_line_in_a_break_and_nowhere_else(faults, start, length):
    timeline = tuple(Moment(10 * key, 0, None, fault=fault) for key, fault in enumerate(faults))
    breaks = (Break("bends", start, start + length, 0, 0),)
    curve = fault_curve(Score(0.5, "ok", "", timeline=timeline, breaks=breaks, consistency=0.5, frames=91))
    assert np.flatnonzero(curve > BREAK_LEVEL).tolist() == list(range(start + 1, start + max(length, 2)))


def test_the_overlay_follows_the_fault_through_frames_that_are_not_key_frames(render):
    frames = list(render(count=44))
    frames[16:28] = spoiling.swayed(frames[16:28], 0.02)
    clip = Clip.from_array(frames)
    found = PointwiseReward().inspect(clip)
    marked = [frame for frame in range(44) if (found.marks.at(frame)[2] == Kind.FAULT).any()]
    assert set(range(18, 26)) <= set(marked) <= set(range(10, 34))
    assert all(not np.array_equal(found.marks.at(frame)[0], found.marks.at(frame + 1)[0]) for frame in range(43))

    def redness(frame):
        picture = FaultOverlay.of(clip, found.score, found.marks).draw(frame, np.full_like(frames[0], 128))
        return np.mean(picture[..., 0].astype(int) - picture[..., 2] > 40)

    assert redness(21) > 5 * redness(2)


def test_the_overlay_video_has_every_frame_and_a_legend_below(render, tmp_path):
    clip = Clip.from_array(render(fault="warp", size=0.5)[:12].repeat(2, axis=0), fps=24)
    found = PointwiseReward().inspect(clip)
    (tmp_path / "marks").write_bytes(found.marks.encode())
    write_overlay_video(tmp_path / "a.mp4", clip, found.score, Marks.read(tmp_path / "marks"))
    written = Clip.open(tmp_path / "a.mp4")
    width, height = written.opened().header.size
    assert (len(written.frame_times()), written.opened().frame_rate()) == (24, 24)
    assert height > width * 294 / 518 + 40
    (tmp_path / "marks").write_bytes(found.marks.encode()[:-40])
    assert Marks.read(tmp_path / "marks") is None


def test_the_overlay_video_keeps_a_frame_rate_that_varies(render, tmp_path):
    encode(tmp_path / "phone.mp4", render()[:16], times=np.cumsum([5] * 8 + [20] * 8))
    found = PointwiseReward().inspect(clip := Clip.open(tmp_path / "phone.mp4"))
    write_overlay_video(tmp_path / "a.mp4", clip, found.score, found.marks)
    expected = np.subtract(clip.frame_times(), clip.frame_times()[0])
    assert Clip.open(tmp_path / "a.mp4").frame_times() == pytest.approx(expected, abs=1e-3)
