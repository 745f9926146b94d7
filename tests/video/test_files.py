"""Files as users have them give the clean file's frames, or a message that names the cause."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image

from support.files import (
    an_hour_of_audio,
    animate,
    cover_picture,
    cut_off,
    deep_frames,
    encode,
    exr_frames,
    joined,
    number,
)
from vigor_core import Clip, PointwiseReward, VigorError
from vigor_core.video.containers import VideoFile
from vigor_core.video.encode import write_video
from vigor_core.video.paths import list_clips
from vigor_core.video.sources import MAX_FRAMES


def with_latin_title(path, frames):
    write_video(path, frames)
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))


def padded(frames, rows, columns):
    return np.pad(frames, ((0, 0), (rows, rows), (columns, columns), (0, 0)))


def subtitled(path, frames):
    frames = padded(frames, 48, 0)
    for frame in frames[5:]:
        cv2.putText(frame, "Where were you?", (130, 372), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 2)
    encode(path, frames)


FORMS = {
    "phone.MOV": lambda path, frames: encode(path, np.rot90(frames, 1, (1, 2)), rotation=-90),
    "variable rate.mp4": lambda path, frames: encode(path, frames, times=np.cumsum([5, 20, 9, 30] * len(frames))),
    "doubled.mp4": lambda path, frames: encode(path, frames.repeat(2, axis=0), crf="20"),
    "ten bit.mp4": lambda path, frames: encode(path, frames, "libx265", "yuv420p10le", preset="ultrafast"),
    "alpha.webm": lambda path, frames: encode(path, frames, "libvpx-vp9", "yuva420p", deadline="realtime", b="0"),
    "comfy.webp": lambda path, frames: animate(path, frames, quality=90, method=0),
    "palette.gif": animate,
    "letterbox.mp4": lambda path, frames: encode(path, padded(frames, 48, 0)),
    "pillarbox.mp4": lambda path, frames: encode(path, padded(frames, 0, 90)),
    "odd size.mkv": lambda path, frames: encode(path, [cv2.resize(f, (777, 441)) for f in frames], pixels="yuv444p"),
    "anamorphic.mp4": lambda path, frames: encode(path, frames.repeat(2, axis=1), aspect=Fraction(2)),
    "old tags.mp4": with_latin_title,
    "late start.mkv": lambda path, frames: encode(path, frames, times=3600 * 160 + 10 * np.arange(len(frames))),
    "long audio.mkv": lambda path, frames: encode(path, frames, extra=an_hour_of_audio),
    "cover first.mkv": lambda path, frames: encode(path, frames, extra=cover_picture),
    "joined.ts": joined,
    "b-frames.avi": encode,
    "old web.flv": encode,
    "signed frames": lambda path, frames: deep_frames(path, frames * 2.0 - 255, ".tif", np.float32(1)),
    "subtitle.mp4": subtitled,
    "frames": number,
    "exr frames": exr_frames,
    "float frames": lambda path, frames: deep_frames(path, frames, ".tif", np.float32(1)),
    "16-bit frames": lambda path, frames: deep_frames(path, frames, ".png", np.uint16(65535)),
    "部屋 %03d: take 🎬.MP4": lambda path, frames: write_video(path, frames),
}


@pytest.fixture(scope="module")
def clean(render, score):
    return render(count=19), score(render(count=19))


@pytest.mark.parametrize("name", FORMS)
def test_a_users_file_scores_as_the_clean_one(name, clean, tmp_path):
    frames, expected = clean
    FORMS[name](tmp_path / name, frames)
    (path,) = list_clips(tmp_path).clips
    read = np.stack([frame.rgb for frame in Clip.open(path).frames()])
    assert read.shape == frames.shape
    assert np.abs(read.astype(int) - frames).mean() < 4
    found = PointwiseReward().score(Clip.open(path))
    assert (found.status, found.breaks) == ("ok", ())
    assert found.reward == pytest.approx(expected.reward, abs=0.05)


def mixed_sizes(path, frames):
    number(path, [frames[0], frames[1][:200]])


BROKEN = {
    "empty.mp4": (lambda path, frames: path.touch(), "is empty"),
    "notes.mp4": (lambda path, frames: path.write_text("no video here\n" * 99), "not a video"),
    "notes.txt": (lambda path, frames: path.write_text("no video here\n" * 999), "not a video"),
    "notes.webp": (lambda path, frames: path.write_text("no image here"), "not an image"),
    "playlist.mp4": (lambda path, frames: path.write_text("ffconcat version 1.0\nfile other.mp4\n"), "not a video"),
    "one.mp4": (lambda path, frames: encode(path, frames[:1]), "one frame"),
    "one.png": (lambda path, frames: Image.fromarray(frames[0]).save(path), "one frame"),
    "cut.mp4": (cut_off, "cut off"),
    "cut.mov": (cut_off, "cut off"),
    "cut.mkv": (cut_off, "cut off"),
    "cut.gif": (cut_off, "cut off"),
    "cut.webp": (cut_off, "cut off"),
    "tiny.mp4": (lambda path, frames: encode(path, frames[:, :16, :16]), "16x16"),
    "missing.mp4": (lambda path, frames: None, "no such file"),
    "nothing": (lambda path, frames: path.mkdir(), "no videos and no frames"),
    "mixed": (mixed_sizes, "differ in size"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_with_its_cause(name, clean, tmp_path):
    make, cause = BROKEN[name]
    encode(tmp_path / "other.mp4", clean[0][:3])
    make(tmp_path / name, clean[0])
    with pytest.raises(VigorError, match=f"{name}.*{cause}"):
        list(Clip.open(tmp_path / name).frames())


def test_nan_pixels_are_refused(clean):
    frames = clean[0][:4] / 255
    frames[2, 5, 5] = np.nan
    with pytest.raises(VigorError, match="frame 2 has NaN"):
        list(Clip.from_array(frames).frames())


def test_too_long_a_clip_is_refused_before_any_frame_is_read(clean):
    calls = []
    with pytest.raises(VigorError, match="36,000 frames"):
        next(Clip.from_array(np.broadcast_to(clean[0][0], (MAX_FRAMES + 1, 294, 518, 3))).frames(calls.append))
    assert calls == []


def test_portrait_clips_are_whole(clean):
    upright = np.rot90(clean[0][:2], 1, (1, 2))
    assert np.array_equal(next(Clip.from_array(upright).frames()).rgb, upright[0])


def test_a_dark_sky_or_a_fade_is_no_bar(clean):
    night = clean[0][:4].copy()
    night[:, :80] = 0
    night[0] = 0
    assert np.array_equal(list(Clip.from_array(night).frames())[1].rgb, night[1])


@pytest.mark.parametrize("name", ["late-start.mkv", "joined.ts", "cover-first.mkv", "subtitle-in-bar.mp4"])
def test_an_awkward_copy_of_a_real_clip_scores_as_the_clean_one(name, shared):
    paths = (shared / "samples" / "awkward" / each for each in ("clean.mp4", name))
    expected, found = (PointwiseReward().score(Clip.open(path)) for path in paths)
    assert (found.verdict, found.frames) == (expected.verdict, expected.frames)
    assert found.reward == pytest.approx(expected.reward, abs=0.05)


@pytest.mark.parametrize(
    "name", ["late start.mkv", "joined.ts", "variable rate.mp4", "frames", "comfy.webp", "b-frames.avi", "old web.flv"]
)
def test_an_excerpt_has_exactly_its_frames(name, clean, tmp_path):
    FORMS[name](tmp_path / name, clean[0])
    whole = Clip.open(tmp_path / name)
    times, every = whole.frame_times(), [picture.image.to_ndarray(format="gray") for picture in whole.pictures()]
    for start in (0, 4, 5, 11, 2, 15):
        part = whole.excerpt(range(start, start + 4), times[start], "part")
        read = [picture.image.to_ndarray(format="gray") for picture in part.pictures()]
        assert np.array_equal(read, every[start : start + 4])
        assert (part.path, part.first_frame) == (whole.path, start)


def test_the_shots_of_a_file_that_cannot_seek_are_read_in_one_pass(clean, tmp_path, monkeypatch):
    joined(tmp_path / "film.ts", clean[0])
    whole, opened, real = Clip.open(tmp_path / "film.ts"), [], VideoFile.pictures
    monkeypatch.setattr(VideoFile, "pictures", lambda self: opened.append(self) or real(self))
    assert [len(whole.excerpt(range(start, start + 3), 0, "").frame_times()) for start in range(0, 18, 3)] == [3] * 6
    assert len(opened) == 1


def test_a_part_of_a_file_whose_rate_varies_has_its_own_rate(clean, tmp_path):
    encode(tmp_path / "phone.mp4", clean[0], times=np.cumsum([5] * 10 + [20] * 9))
    whole = Clip.open(tmp_path / "phone.mp4")
    parts = (whole.excerpt(frames, whole.frame_times()[frames.start], "") for frames in (range(10), range(10, 19)))
    assert [part.opened().frame_rate() for part in parts] == pytest.approx([32, 8])


def test_floats_from_minus_one_are_rescaled_and_a_decoders_overshoot_is_not(clean):
    def read(images):
        return np.stack([frame.rgb for frame in Clip.from_array(images).frames()])

    frames = clean[0][:3]
    assert np.array_equal(read(frames / 127.5 - 1), frames)
    overshot = frames / 255
    overshot[:, 0] = -0.05
    assert np.array_equal(read(overshot)[:, 1:], frames[:, 1:])
    line_art = cv2.resize((np.indices((49, 87)) % 4 == 0).any(axis=0) * 1.0, (518, 294), interpolation=cv2.INTER_CUBIC)
    assert np.mean(line_art < -0.15) > 0.005
    assert np.abs(read([np.dstack([line_art] * 3)] * 2)[0, ..., 0] - 255 * line_art.clip(0, 1)).max() < 1
    with pytest.raises(VigorError, match="Pass floats in"):
        read(frames.astype(np.float32))
