"""A folder's whole tree is listed, and whatever is left out is named."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vigor_core import Clip, clips_at
from vigor_core.video.encode import write_video
from vigor_core.video.names import readable_names
from vigor_core.video.paths import list_clips


def listed(folder, *names):
    for path in (folder / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".png", ".webp"):
            Image.new("RGB", (8, 8)).save(path)
        elif path.name.startswith("wan"):
            write_video(path, np.full((2, 32, 32, 3), 20 * (path.stem == "wan_00002"), np.uint8))
        else:
            path.write_bytes(b"only listed")
    listing = list_clips(folder)
    return list(map(listing.name_of, listing.clips)), " ".join(listing.notes())


def test_videos_come_in_natural_order_without_their_thumbnails_and_captions(tmp_path):
    clips, notes = listed(tmp_path, "take 10.mp4", "Take 2.MP4", "take 10.webp", "take 10.txt", ".hidden.mp4")
    assert clips == ["Take 2.MP4", "take 10.mp4"]
    assert notes.startswith("Left out '.hidden.mp4': hidden")
    assert notes.partition(". ")[2].startswith("Left out 'take 10.webp': pictures beside or above videos")
    assert "txt" not in notes


def test_subfolders_and_a_folder_of_frames_beside_a_video_are_found(tmp_path):
    names = "a.mp4", "frames/1.png", "frames/2.png", "day 1/kitchen/b.mov"
    assert listed(tmp_path, *names) == (["a.mp4", "day 1/kitchen/b.mov", "frames"], "")


def test_thumbnails_are_never_a_clip(tmp_path):
    names = (
        "x/a.mp4",
        "x/a.png",
        "x/b.mp4",
        "x/b.png",
        "cover.png",
        "logo.png",
        "thumbs/a.png",
        "thumbs/b.mp4.png",
        "posters/a_thumb.png",
        "posters/b_thumb.png",
        "refs/cat.png",
        "refs/dog.png",
        "a/a_1.png",
        "a/a_2.png",
    )
    clips, notes = listed(tmp_path, *names)
    assert clips == ["a", "x/a.mp4", "x/b.mp4"]
    assert all(name in notes for name in ("'cover.png'", "'posters/a_thumb.png'", "'refs/cat.png'"))


def test_a_folder_of_numbered_thumbnails_is_no_clip(tmp_path):
    clips, notes = listed(
        tmp_path,
        "take1.mp4",
        "take2.mp4",
        "small/take1_thumb.png",
        "small/take2_thumb.png",
        "Thumbs/t1.png",
        "Thumbs/t2.png",
    )
    assert (clips, notes.count("they are thumbnails")) == (["take1.mp4", "take2.mp4"], 2)


def test_a_subfolder_that_is_turned_off_or_may_not_be_read_is_named_and_never_opened(tmp_path):
    listed(tmp_path, "a.mp4", "private/b.mp4", "private/tax.pdf")
    for listing in (list_clips(tmp_path, subfolders=False), list_clips(tmp_path, may_read=lambda path: False)):
        assert (listing.clips, list(listing.left_out.values())) == ([tmp_path / "a.mp4"], [[tmp_path / "private"]])


def test_an_audio_twin_is_the_one_clip(tmp_path):
    clips, notes = listed(
        tmp_path,
        "wan_00001.mp4",
        "wan_00001-audio.mp4",
        "wan_00002.mp4",
        "wan_00002-audio.mp4",
        "talk.mp4",
        "talk-audio.mp4",
    )
    assert clips == ["talk.mp4", "talk-audio.mp4", "wan_00001-audio.mp4", "wan_00002.mp4", "wan_00002-audio.mp4"]
    assert "'wan_00001.mp4': the same video" in notes


def test_an_unknown_type_and_a_loop_of_links_are_told(tmp_path):
    (tmp_path / "again").symlink_to(tmp_path)
    assert listed(tmp_path, "a.mp4", "b.braw")[0] == ["a.mp4"]
    with pytest.warns(UserWarning, match="Left out") as told:
        clips_at(tmp_path)
    assert [str(each.message).split("'")[1] for each in told] == ["b.braw", "again"]


def test_a_readable_name_has_the_folders_that_tell_it_apart():
    names = "/shoot/day 1/take.mp4", "/shoot/day 2/take.mp4", "/shoot/day 2/Take.mov", "/shoot/v1.2", "/shoot/con.mp4"
    assert readable_names(list(map(Clip.open, names))) == [
        "day 1_take",
        "day 2_take",
        "day 2_Take (2)",
        "v1.2",
        "video_con",
    ]


@given(st.lists(st.text("aA./\\:?* (2)\n部", max_size=8) | st.text(max_size=200), max_size=12))
def test_readable_names_are_distinct_and_safe_on_windows(names):
    stems = readable_names([Clip.from_array([], name=name) for name in names])
    assert len({stem.casefold() for stem in stems}) == len(names)
    for stem in stems:
        assert 0 < len(stem.encode()) < 128
        assert stem == stem.strip(". ")
        assert not set(stem) & set('<>:"/\\|?*\n\0')
