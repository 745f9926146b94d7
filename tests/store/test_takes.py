import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import FunctionReward, PointwiseReward, VigorError
from vigor_core.store.takes import Takes
from vigor_core.util.files import file_name_for
from vigor_core.video.encode import write_video


def bright(frames):
    return frames.mean() / 255


def dark(frames):
    return 1 - bright(frames)


@pytest.fixture
def takes(tmp_path, render):
    takes = Takes(tmp_path / "shot")
    for seed in (2, 1, 3, 1):
        takes.add(lambda path, seed=seed: write_video(path, render()[:2] // seed), seed)
    return takes


def seeds(takes):
    return [take.seed for take in takes.leaderboard().takes]


def test_takes_are_kept_once_and_all_judged_by_the_current_model(takes):
    takes.rank_by(FunctionReward(bright))
    assert seeds(takes) == [1, 2, 3]
    takes.rank_by(FunctionReward(dark))
    assert seeds(Takes(takes.folder)) == [3, 2, 1]


def test_a_pick_overrules_until_it_is_undone_or_its_video_is_removed(takes):
    takes.rank_by(FunctionReward(bright))
    last = takes.leaderboard().takes[-1]
    for undo in (lambda: takes.choose(None), last.video.unlink):
        takes.choose(last.id)
        assert takes.leaderboard().best == last
        undo()
        assert takes.leaderboard().best.seed == 1
    with pytest.raises(VigorError, match="no longer"):
        takes.choose("../elsewhere")


def test_cancel_or_a_full_disk_loses_nothing(takes):
    def full_disk(path):
        path.write_bytes(b"half a video")
        raise OSError("No space left on device")

    def cancel(done):
        raise KeyboardInterrupt

    before = sorted(takes.folder.iterdir())
    with pytest.raises(OSError, match="No space"):
        takes.add(full_disk, 9)
    assert sorted(takes.folder.iterdir()) == before
    with pytest.raises(KeyboardInterrupt):
        takes.rank_by(FunctionReward(bright), cancel)
    assert seeds(takes) == [2, 1, 3]


def test_a_shot_of_format_1_opens_whole_and_is_ranked_anew(tmp_path):
    """`shot_format_1` was written by the first release. Never write it again."""
    takes = Takes(shutil.copytree(Path(__file__).with_name("shot_format_1"), tmp_path / "shot"))
    before, board = {file: file.read_bytes() for file in takes.folder.glob("take-*")}, takes.leaderboard()
    assert (seeds(takes), board.best.seed) == ([7, 2**63], 2**63)
    assert [board.scores[take.id].reward for take in board.takes] == pytest.approx([0.6857, 0.0862], abs=1e-4)
    assert board.is_settled_without(FunctionReward(bright))
    assert not board.is_settled_without(PointwiseReward())

    takes.rank_by(PointwiseReward())
    board = takes.leaderboard()
    assert (seeds(takes), board.best.seed) == ([7, 2**63], 2**63)
    assert {score.model for score in board.scores.values()} == {PointwiseReward().name}
    assert before == {file: file.read_bytes() for file in before}
    (takes.folder / "choice.json").write_text('{"format_version": 3}')
    with pytest.raises(VigorError, match="newer release"):
        takes.leaderboard()


def test_a_take_that_is_replaced_loses_its_score(takes):
    takes.rank_by(FunctionReward(bright))
    first, _, last = takes.leaderboard().takes
    write_video(first.video, np.zeros((2, 32, 32, 3), np.uint8))
    assert first.id not in takes.leaderboard().scores
    takes.rank_by(FunctionReward(bright))
    assert takes.leaderboard().takes[1:] == (last, first)


@given(st.text() | st.sampled_from(["..", "../x", "CON", "a/b", "a\\b", "c:", " x ", "界" * 300]), st.text())
def test_any_text_gives_one_distinct_and_safe_name(text, other):
    name = file_name_for(text)
    assert 0 < len(name.encode()) < 255
    assert not set(name) & set('./\\:*?"<>|\0')
    assert (name == file_name_for(other)) == (text == other)
