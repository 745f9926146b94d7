import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import FunctionReward, VigorError
from vigor_core.files import file_name_for
from vigor_core.preference.takes import Takes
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
    takes.score(FunctionReward(bright))
    assert seeds(takes) == [1, 2, 3]
    takes.score(FunctionReward(dark))
    assert seeds(Takes(takes.folder)) == [3, 2, 1]


def test_a_pick_overrules_until_it_is_undone_or_its_video_is_removed(takes):
    takes.score(FunctionReward(bright))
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
        takes.score(FunctionReward(bright), cancel)
    assert seeds(takes) == [2, 1, 3]


def test_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    for name, reward in (("take-a", 0.2), ("take-b", 0.7)):
        (tmp_path / f"{name}.mp4").touch()
        record = {"format_version": 1, "seed": 2**63, "created": 1.0, "score": {"model": "m", "reward": reward}}
        (tmp_path / f"{name}.json").write_text(json.dumps(record))
    (tmp_path / "ranked-by.json").write_text('{"format_version": 1, "model": "m"}')
    (tmp_path / "choice.json").write_text('{"format_version": 1, "take": "take-a"}')
    board = Takes(tmp_path).leaderboard()
    assert ([take.id for take in board.takes], board.best.id, board.best.seed) == (
        ["take-b", "take-a"],
        "take-a",
        2**63,
    )
    (tmp_path / "choice.json").write_text('{"format_version": 2}')
    with pytest.raises(VigorError, match="newer release"):
        Takes(tmp_path).leaderboard()


@given(st.text() | st.sampled_from(["..", "../x", "CON", "a/b", "a\\b", "c:", " x ", "界" * 300]), st.text())
def test_any_text_gives_one_distinct_and_safe_name(text, other):
    name = file_name_for(text)
    assert 0 < len(name.encode()) < 255
    assert not set(name) & set('./\\:*?"<>|\0')
    assert (name == file_name_for(other)) == (text == other)
