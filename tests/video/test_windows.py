from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from vigor_core.video.framing import working_size
from vigor_core.video.windows import LONGEST_WINDOW, OVERLAP, Window, split


@given(st.integers(1, 2000))
def test_windows_cover_the_clip_and_overlap(count):
    windows = list(split(range(count)))
    assert (windows[0][0], windows[-1][-1]) == (0, count - 1)
    assert all(before[-OVERLAP:] == after[:OVERLAP] for before, after in pairwise(windows))
    assert all(min(count, 40) <= len(window) <= LONGEST_WINDOW for window in windows)


@given(st.integers(1, LONGEST_WINDOW), st.integers(1, 10))
def test_key_and_reference_frames_are_distinct_and_start_at_the_first(count, references):
    window = Window.of(range(count), 10, references)
    assert (window.keys[0], window.keys[-1], window.references[0]) == (0, max(count - 1, 1), 0)
    assert len(set(window.keys)) == len(window.keys)
    assert len(set(window.references)) == min(references, len(window.keys))


def test_the_papers_frames_and_size():
    window = Window.of(range(81), 10, 3)
    assert window.keys == (0, 9, 18, 27, 36, 44, 53, 62, 71, 80)
    assert window.references == (0, 4, 8)
    assert (working_size(832 / 480), working_size(480 / 832), working_size(9)) == ((518, 294), (294, 518), (518, 140))
