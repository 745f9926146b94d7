import csv
import json

import pytest

from vigor_core import CandidateStore, Clip, PointwiseReward, rescore_store
from vigor_core.command import main
from vigor_core.store.entries import Generated, Origin, Prompt
from vigor_core.video.encode import write_video


@pytest.fixture
def footage(tmp_path, render):
    (folder := tmp_path / "footage" / "day 1").mkdir(parents=True)
    write_video(folder / "two shots.mp4", [*render()[:12], *render("pan", seed=8)[:14]])
    write_video(folder / "warped.mp4", render(fault="warp", size=0.5))
    (folder / "two shots.txt").write_text("Two rooms")
    (folder / "notes.docx").write_text("no video")
    return folder.parent


def test_a_tree_is_split_selected_and_handed_on_and_a_second_run_changes_nothing(footage, tmp_path, capsys):
    kept, table, timeline = footage / "kept", tmp_path / "all.csv", tmp_path / "kept.otio"
    options = ["--split", "--verdict=Consistent, flawed", "--move=pan_right", "--json"]
    for _ in range(2):
        assert (
            main(["score", str(footage), *options, f"--copy-to={kept}", f"--csv={table}", f"--markers={timeline}"]) == 0
        )
        printed = capsys.readouterr()
        records = list(map(json.loads, printed.out.splitlines()))
        assert [(each["selected"], each.get("first_frame")) for each in records] == [
            (False, 0),
            (True, 12),
            (False, None),
        ]
        assert sorted(path.name for path in kept.glob("[!.]*")) == ["two shots shot 02.mp4", "two shots shot 02.txt"]
        assert "Left out 'day 1/notes.docx'" in printed.err
    with table.open(encoding="utf-8-sig") as file:
        assert [row["left_out_for"] for row in csv.DictReader(file)] == ["no pan_right", "", "broken"]
    assert len(json.loads(timeline.read_text())["tracks"]["children"][0]["children"]) == 1


def test_overlays_are_written_for_each_clip(footage, tmp_path):
    assert main(["score", str(footage), f"--overlays={tmp_path / 'seen'}"]) == 0
    assert [len(Clip.open(path).frame_times()) for path in sorted((tmp_path / "seen").iterdir())] == [26, 28]


def test_a_folder_of_sources_takes_no_output_and_pictures_are_no_source(footage, capsys):
    assert main(["score", str(footage), f"--copy-to={footage / 'day 1'}"]) == 2
    assert "Name another folder" in capsys.readouterr().err
    for _ in range(2):
        assert main(["score", str(footage), "--json", f"--pictures={footage / 'pictures'}"]) == 0
        assert len(capsys.readouterr().out.splitlines()) == 2


def test_a_stores_winners_are_exported_with_their_prompts(tmp_path, render, capsys):
    store, origin = CandidateStore(tmp_path / "store"), Origin("toy", "toy.safetensors", "Wan21", "recipe")
    sound, warped = render(), render(fault="warp", size=0.5)
    for text, takes in {"A hall / at night?": (warped, sound), "Nothing holds": (warped,)}.items():
        for seed, frames in enumerate(takes):
            store.add(Prompt(text), origin, seed, Generated(lambda path, frames=frames: write_video(path, frames)))
    rescore_store(store, PointwiseReward())
    assert main(["score", str(store.folder), "--winners", f"--copy-to={tmp_path / 'set'}"]) == 0
    (caption,) = (tmp_path / "set").glob("*.txt")
    assert (caption.stem, caption.read_text()) == ("A hall   at night_ seed 1", "A hall / at night?")
    assert "1 of 2 prompts have a winner" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--verdict", "good"], "Choose from consistent"),
        (["--csv", "take.mp4"], "ends in .csv"),
        (["--caption", "a room"], "only with --copy-to"),
        (["--reward", "epipolar", "--cuts", "without"], "gives no verdicts"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(options, remedy, footage, capsys):
    assert main(["score", str(footage), *options]) == 2
    assert remedy in capsys.readouterr().err
