"""Whether sets are compared like with like, and what the report concludes."""

from dataclasses import replace

import numpy as np
import pytest

from vigor_core import Clip, ClipSet, VigorError, evaluate
from vigor_core.evaluation.columns import COLUMNS
from vigor_core.evaluation.conclusion import Side, conclude
from vigor_core.evaluation.pairing import paired
from vigor_core.evaluation.rates import common_rate, pictures_at
from vigor_core.evaluation.sets import Item
from vigor_core.evaluation.statistics import FAILED, prompt_results
from vigor_core.util.progress import silent


def prompts_of(**files):
    sets = [ClipSet(name, tuple(Item.of_file(Clip.open(file)) for file in own)) for name, own in files.items()]
    return [[item.prompt for item in each.items] for each in paired(sets)]


@pytest.mark.parametrize(
    ("files", "prompts"),
    [
        ({"base": ["moon base.mp4"], "tuned": ["moon base.webm"]}, ["moon base"]),
        ({"A": ["a cat in a garden.mp4"], "B": ["A cat in a garden.mp4"]}, ["a cat in a garden"]),
        (
            {"base": ["x/07_Base.mp4", "basement_base.mp4"], "lora": ["y/lora-07.webm", "basement.mp4"]},
            ["07", "basement"],
        ),
        (
            {"a": ["a hall-0.mp4", "a hall-1.mp4", "take-2.mp4"], "b": ["a hall-3.mp4", "a hall-4.mp4", "take-2.mp4"]},
            ["a hall", "a hall", "take-2"],
        ),
        (dict.fromkeys("AB", ("prompt-0.mp4", "prompt-7.mp4")), ["prompt-0", "prompt-7"]),
    ],
)
def test_files_meet_by_name(files, prompts):
    assert prompts_of(**files) == [prompts, prompts]


def concluded(wins, losses, ties=0, **changes):
    def side(name, ratios, motion=40.0, subject_motion=0.1, stills=0.0, epi=None):
        values = {"keep_ratio": ratios, "epi": epi or [1.0] * len(ratios), "reward": [1 - each for each in ratios]}
        values |= {
            key: [value] * len(ratios)
            for key, value in zip(("motion", "subject_motion", "stills"), (motion, subject_motion, stills), strict=True)
        }
        return Side(
            name,
            {key: {str(i): [x] for i, x in enumerate(own)} for key, own in values.items()},
            dict.fromkeys(map(str, range(len(ratios))), "a.mp4"),
        )

    own = side("tuned", [0.6] * wins + [0.4] * losses + [0.5] * ties, **changes)
    return conclude(
        own, side("base", [0.5] * (wins + losses + ties)), [each for each in COLUMNS if each.key in own.values]
    )


@pytest.mark.parametrize(
    ("tally", "answer"),
    [
        ((14, 2), "better"),
        ((1, 9), "worse"),
        ((4, 0), "too few prompts"),
        ((11, 9), "too few prompts"),
        ((32, 28), "no clear difference"),
        ((0, 0, 8), "no clear difference"),
    ],
)
def test_the_answer_follows_the_prompts_won_and_never_the_reward(tally, answer):
    found = concluded(*tally)
    assert (found.answer, found.warnings) == (answer, ())


def test_the_sentence_says_how_many_prompts_would_do():
    assert concluded(11, 9).sentence.endswith("it wins 11 and loses 9 of 20 prompts by keep_ratio; about 50 would do.")


def test_measures_that_contradict_each_other_decide_nothing():
    assert concluded(10, 0, epi=[2.0] * 10).answer == "no clear difference"


def test_a_gain_from_standing_still_is_warned_of():
    camera, subjects, stills = concluded(10, 0, motion=20.0, subject_motion=0.02, stills=0.3).warnings
    assert "camera fell by 50%" in camera
    assert "subjects fell by 80%" in subjects
    assert "from 0% to 30%" in stills


def test_more_failures_lose_a_prompt_whatever_the_mean():
    assert prompt_results({"a": [0.9, FAILED]}, {"a": [0.5, 0.5]}, 1) == [-1]


@pytest.fixture(scope="module")
def sound(render):
    return ClipSet("sound", tuple(Item(Clip.from_array(render()[start::4]), str(start)) for start in range(3)))


def test_one_good_clip_and_two_of_noise_lose_to_a_sound_set(sound):
    noise = np.random.default_rng(0).integers(0, 256, (2, 4, 294, 518, 3), np.uint8)
    spoilt = [replace(item, clip=Clip.from_array(frames)) for item, frames in zip(sound.items[1:], noise, strict=True)]
    base, other = (
        row.cells["epi"] for row in evaluate([sound, ClipSet("noisy", (sound.items[0], *spoilt))], ["epi"]).rows
    )
    assert other.mean.value > base.mean.value
    assert (other.wins.value, other.wins.samples) == (pytest.approx(0.5 / 3), 3)


def test_prompts_that_a_lora_learnt_from_leave_every_set(sound):
    report = evaluate([sound, replace(sound, name="LoRA", trained_on=frozenset("01"))], ["epi"])
    assert [len(row.clips) for row in report.rows] == [1, 1]
    assert report.warnings() == ["Left out 2 prompts that a LoRA was trained on."]
    with pytest.raises(VigorError, match="held-out or new"):
        evaluate([sound, replace(sound, trained_on=frozenset("012"))], ["epi"])


def test_sets_that_share_no_prompt_say_why(sound):
    other = ClipSet("other", (replace(sound.items[0], prompt="elsewhere"),))
    assert "no video shares a prompt" in evaluate([replace(sound, items=sound.items[:1]), other], ["epi"]).answers()[0]


def test_frames_are_counted_at_the_rate_of_new_pictures(render):
    frames = render()
    plain, repeated = Clip.from_array(frames, 16), Clip.from_array(frames[np.arange(105) * 16 // 60], 60)
    assert (common_rate([plain]), common_rate([repeated]), common_rate([plain, Clip.from_array(frames, 24)])) == (
        None,
        16,
        16,
    )
    np.testing.assert_array_equal(
        [each.image.to_ndarray(format="rgb24") for each in pictures_at(repeated, 16, silent)], frames
    )
