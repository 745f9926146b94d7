"""The subject finder, on its real weights."""

import pytest
import spoiling
import torch

from vigor_core import Clip, PointwiseReward, VigorError, load_subject_finder
from vigor_core.command import main
from vigor_core.util.progress import silent
from vigor_core.video.encode import write_video


@pytest.fixture(scope="module")
def finder(subject_weights):
    return load_subject_finder(*subject_weights, torch.device("cpu"))


def test_it_outlines_a_person_and_finds_nobody_in_an_empty_room(finder, shared):
    clips = [
        Clip.open(shared / "samples" / name)
        for name in ("real/woman-running-by-water_moving.mp4", "same-path/4b8658_real.mp4")
    ]
    person, room = finder.find([next(clip.frames()) for clip in clips], silent)
    assert person[300:500, 220:300].all()
    assert not person[:200, :100].any()
    assert 0.15 < person.mean() < 0.5
    assert not room.any()


@pytest.mark.slow
def test_a_close_up_is_judged_by_what_is_behind_it(finder, shared):
    frames = spoiling.every_frame(shared / "samples" / "real" / "wolf-turning-its-head_unsure.mp4")
    alone, helped = (PointwiseReward(subjects=each).score(Clip.from_array(frames)) for each in (None, finder))
    assert (alone.verdict, helped.verdict) == ("unknown", "consistent")
    assert helped.subject_motion > 0.1
    assert helped.model != alone.model


@pytest.mark.slow
def test_a_zoomed_portrait_is_still_a_still(finder, shared):
    first = next(Clip.open(shared / "samples" / "real" / "woman-s-face-close_unsure.mp4").frames()).rgb
    assert PointwiseReward(subjects=finder).score(Clip.from_array(spoiling.zoomed_still([first] * 4))).still


def test_the_wrong_checkpoint_is_named(subject_weights):
    with pytest.raises(VigorError, match=r"not the detector.*detr-resnet-50"):
        load_subject_finder(*subject_weights[::-1])


@pytest.mark.usefixtures("subject_weights")
def test_the_option_takes_no_value(tmp_path, render, capsys):
    write_video(tmp_path / "a.mp4", render()[:2])
    assert main(["score", "--find-subjects", str(tmp_path / "a.mp4"), "--want", "orbit_right"]) == 0
    assert "without subjects by DETR and SAM 2.1; wants orbit_right" in capsys.readouterr().out
