"""Datasets, shots, the spreadsheet and the editor's timeline."""

import csv
import io

import av
import numpy as np
import opentimelineio as otio
import pytest

from support.files import animate, cut_off, encode
from vigor_core import (
    Clip,
    PointwiseReward,
    VigorError,
    clips_at,
    export_dataset,
    markers_otio,
    score_clips,
    scores_csv,
    split_at_cuts,
)
from vigor_core.video.encode import write_video
from vigor_core.video.sound import SAMPLE_RATE


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def sources(tmp_path, render):
    folder, frames = tmp_path / "sources", render()[:4, :96, :128]
    for day in ("day 1", "day 2"):
        (folder / day).mkdir(parents=True)
    write_video(folder / "day 1" / "take.MP4", frames)
    write_video(folder / "day 2" / "take-audio.mp4", frames[::-1])
    animate(folder / "day 2" / "loop.gif", frames)
    (folder / "day 1" / "take.txt").write_bytes("\ufeffA café\r\nat night\r\n".encode())
    (folder / "day 2" / "take.txt").write_text("A hall")
    return folder


def test_a_dataset_is_flat_with_a_caption_for_each_video_and_leaves_the_sources(sources, tmp_path):
    before = contents(sources)
    dataset = export_dataset(clips_at(sources), tmp_path / "set")
    made = contents(tmp_path / "set")
    assert [path.name for path in dataset.videos] == ["day 1_take.mp4", "day 2_loop.mp4", "day 2_take-audio.mp4"]
    assert [made[f"{path.stem}.txt"].decode() for path in dataset.videos] == ["A café\nat night", "", "A hall"]
    assert (made["day 1_take.mp4"], len(made), contents(sources)) == (before["day 1/take.MP4"], 6, before)
    assert len(Clip.open(dataset.videos[1]).frame_times()) == 4
    assert "Captions are empty for 1" in dataset.summary("set")


def test_a_second_export_adds_no_copies_and_replaces_nothing(sources, tmp_path):
    folder = tmp_path / "set"
    export_dataset(clips_at(sources), folder, "a room")
    (folder / "day 1_take.txt").write_text("edited since")
    first = contents(folder)
    export_dataset(clips_at(sources), folder, "a room")
    assert (contents(folder), first["day 2_loop.txt"]) == (first, b"a room")
    assert export_dataset(clips_at(sources)[:1], folder).videos == (folder / "day 1_take.mp4",)
    other = export_dataset([Clip.from_array(np.zeros((2, 32, 32, 3)), name="DAY 1_take")], folder)
    assert ([path.name for path in other.videos], other.others) == (["DAY 1_take (2).mp4"], 3)
    assert first.items() <= contents(folder).items()


def test_a_damaged_file_or_caption_is_named_and_left_out_of_a_dataset(sources, tmp_path, render):
    cut_off(sources / "cut.mkv", render())
    (sources / "junk.mp4").write_text("no video")
    (sources / "day 2" / "take.txt").write_text("A hall", encoding="utf-16")
    dataset = export_dataset(clips_at(sources), tmp_path / "set")
    assert (len(dataset.videos), len(contents(tmp_path / "set"))) == (2, 4)
    assert all(
        name in dataset.summary("set") for name in ("Left out 3 videos", "cut.mkv", "junk.mp4", "Save it as UTF-8")
    )


def test_a_folder_of_sources_is_refused_before_anything_is_written(sources):
    before = contents(sources)
    with pytest.raises(VigorError, match="Name another folder"):
        export_dataset(clips_at(sources), sources / "day 1")
    assert contents(sources) == before


@pytest.fixture(scope="module")
def film(tmp_path_factory, render):
    """Two shots of 12 and 16 frames, with a tone under the second."""
    path = tmp_path_factory.mktemp("film") / "=film 部屋.mp4"
    seconds = np.arange(2 * SAMPLE_RATE, dtype=np.float32)[None] / SAMPLE_RATE
    write_video(path, [*render()[:12], *render(seed=8)[:16]], sound=[np.sin(2000 * seconds) * (seconds > 0.75) / 2])
    path.with_suffix(".txt").write_text("Two rooms")
    return Clip(path, path.name)


def test_shots_are_exported_with_their_own_frames_sound_and_caption(film, tmp_path):
    videos = export_dataset(split_at_cuts(film), tmp_path).videos
    assert [path.name for path in videos] == ["=film 部屋 shot 01.mp4", "=film 部屋 shot 02.mp4"]
    scores = score_clips(PointwiseReward(), list(map(Clip.open, videos)))
    assert [(score.frames, score.breaks) for score in scores] == [(12, ()), (16, ())]
    for path, loudness in zip(videos, (0, 0.35), strict=True):
        with av.open(str(path)) as container:
            samples = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
        assert samples.std() == pytest.approx(loudness, abs=0.03)
        assert path.with_suffix(".txt").read_text() == "Two rooms"


def test_a_clip_of_one_shot_is_not_split_at_a_flash(render, tmp_path):
    frames = render().copy()
    frames[10] = 255
    encode(tmp_path / "flash.mp4", frames)
    assert split_at_cuts(clip := Clip.open(tmp_path / "flash.mp4")) == [clip]


@pytest.fixture(scope="module")
def scored(film):
    clips = [film, Clip.open(film.path.with_name("absent.mp4")), split_at_cuts(film)[1]]
    return clips, [PointwiseReward().inspect_or_report(clip).score for clip in clips]


def test_the_spreadsheet_has_a_row_for_each_clip_and_no_formula(scored):
    film, absent, shot = csv.DictReader(io.StringIO(scores_csv(*scored).decode("utf-8-sig")))
    assert (film["video"], film["cuts"], film["frames"]) == ("'=film 部屋.mp4", "1", "28")
    assert (absent["verdict"], absent["reward"], "no such file" in absent["reason"]) == ("unreadable", "", True)
    assert (shot["verdict"], shot["file"], shot["first_frame"]) == ("consistent", film["file"], "12")


def test_the_timeline_marks_a_cut_on_its_frame_and_shows_a_shot_as_part_of_its_file(scored):
    (track,) = otio.adapters.read_from_string(markers_otio(*scored).decode(), "otio_json").tracks
    film, shot = track
    assert [marker.marked_range.start_time.value for marker in film.markers if marker.name == "cut"] == [12]
    assert (shot.source_range.start_time.value, shot.duration().value, shot.duration().rate) == (12, 16, 16)
    assert shot.media_reference.target_url == scored[0][0].path.as_uri()
    assert [(marker.name, marker.marked_range.start_time.value) for marker in track.markers] == [("unreadable", 28)]
