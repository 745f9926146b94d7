import csv
import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.launching import launch_two
from support.stores import SETTINGS, add
from vigor_core import CandidateStore, ClipSet, PointwiseReward, Score, evaluate, sets_at
from vigor_core.command import main
from vigor_core.drawing.plots import report_plots
from vigor_core.evaluation.sets import best_of_n
from vigor_core.evaluation.statistics import mean_estimate, win_rate
from vigor_core.store.entries import Origin
from vigor_core.store.rankings import Ranking
from vigor_core.video.containers import VideoFile
from vigor_core.video.encode import write_video

HOSTILE = "=1+1 <img src=x onerror=alert(1)> 🎬"


@pytest.fixture(scope="module")
def sets(tmp_path_factory, render):
    base, tuned = (tmp_path_factory.mktemp("sets") / name for name in ("base", HOSTILE))
    for folder, size in ((base, 0.5), (tuned, 0)):
        folder.mkdir()
        for name, part in (("a", slice(0, 12, 2)), ("b", slice(12, 24, 2))):
            write_video(folder / f"{name}.mp4", render(fault="warp", size=size)[part])
    write_video(base / "frozen.mp4", [render()[0]] * 6)
    (base / "broken.mp4").write_text("not a video")
    return base, tuned


@pytest.fixture(scope="module")
def folder(sets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    assert main(["evaluate", *map(str, sets), f"--output={folder}"]) == 1
    return folder


def test_a_failure_counts_as_the_worst_value(folder):
    report = json.loads((folder / "report.json").read_text())
    base, tuned = (each["metrics"] for each in report["sets"])
    a, b, broken, frozen = report["clips"][:4]
    assert (broken["status"], frozen["status"], a["statuses"]["matching"]) == ("unreadable", "static", "unscorable")
    assert "too few frames" in a["message"]
    assert (frozen["motion"], frozen["rpt"], frozen["epi"]) == (0, None, None)
    assert base["rpt"]["mean"]["value"] == pytest.approx((a["rpt"] + b["rpt"] + 2 * max(a["rpt"], b["rpt"])) / 4)
    assert (base["rpt"]["failed"], base["motion"]["left_out"], base["keep_ratio"]["mean"]) == (2, 1, None)
    assert (tuned["rpt"]["wins"]["value"], tuned["rpt"]["wins"]["samples"]) == (1, 2)


def test_another_comparison_leaves_the_first_in_its_own_folder(sets, folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    first = json.loads((tmp_path / "report.json").read_text())
    assert main(["evaluate", str(sets[1] / "b.mp4"), f"--output={tmp_path}"]) == 0
    assert json.loads((tmp_path / "comparisons" / first["id"] / "report.json").read_text()) == first
    assert len(json.loads((tmp_path / "report.json").read_text())["clips"]) == 1


def test_names_stay_text_and_the_page_stands_alone(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page
    assert page.count('src="') == page.count('src="data:image/jpeg') >= 4
    for name in ("summary.csv", "clips.csv"):
        with (folder / name).open(encoding="utf-8-sig", newline="") as file:
            assert list(csv.reader(file))[-1][0] == f"'{HOSTILE}"


def test_a_slip_does_not_replace_the_report(sets, folder, capsys):
    before, clips = (folder / "report.json").read_bytes(), [str(clip) for clip in sets[1].iterdir()]
    for arguments, message in (([f"{sets[0]}x"], "There is no"), (["--set", *clips], "a name first")):
        assert main(["evaluate", *arguments, f"--output={folder}"]) == 2
        assert message in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["evaluate", clips[0], f"--output={clips[1]}"])
    assert "is a file. Name a folder" in capsys.readouterr().err
    assert (folder / "report.json").read_bytes() == before


def test_a_second_run_measures_only_what_changed(sets, folder, monkeypatch):
    scored, real = [], PointwiseReward.score
    monkeypatch.setattr(
        PointwiseReward, "score", lambda self, clip, progress: scored.append(clip.name) or real(self, clip)
    )
    (sets[1] / "a.mp4").touch()
    evaluate(sets_at(sets[1]), folder=folder)
    assert scored == []
    with (sets[1] / "a.mp4").open("ab") as file:
        file.write(b"\0\0\0\x08free")
    report = evaluate(sets_at(sets[1]), folder=folder)
    assert scored == [str(sets[1] / "a.mp4")]
    assert report.records() == json.loads((folder / "report.json").read_text())["clips"][4:]
    assert all(HOSTILE in "".join(ElementTree.fromstring(plot).itertext()) for plot in report_plots(report))


@pytest.mark.parametrize(("most_bytes", "decodings"), [(2**28, 1), (1, 3)])
def test_a_clip_is_decoded_once_unless_it_is_too_large_to_hold(sets, folder, monkeypatch, most_bytes, decodings):
    opened, real = [], VideoFile.pictures
    monkeypatch.setattr(VideoFile, "pictures", lambda self: opened.append(self) or real(self))
    monkeypatch.setattr("vigor_core.video.buffering._MOST_BYTES", most_bytes)
    (record,) = evaluate(sets_at(sets[1] / "b.mp4")).records()
    assert len(opened) == decodings
    assert record["reward"] == json.loads((folder / "report.json").read_text())["clips"][5]["reward"]


@pytest.mark.parametrize("command", [["evaluate", "--metrics=rpt"], ["score"]], ids=lambda command: command[0])
def test_two_processes_print_what_one_does(sets, command, capsys):
    arguments = [*command, str(sets[1]), str(sets[0] / "a.mp4"), "--json"]
    assert main(arguments) == 0
    alone = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    together = [json.loads(line) for line in launch_two(*arguments) if line.startswith("{")]
    assert [line["clip"] for line in together] == [line["clip"] for line in alone]
    assert [line["reward"] for line in together] == pytest.approx([line["reward"] for line in alone], abs=1e-3)


def test_vbench_gets_its_clips_and_its_results_are_normalised(sets, folder):
    def run():
        return evaluate(sets_at(sets[1]), ["vbench"], folder=folder).rows[0]

    assert run().statuses == {"waiting": 2}
    videos = sorted((folder / "vbench" / "videos").iterdir())
    assert {video.read_bytes() for video in videos} == {clip.read_bytes() for clip in sets[1].iterdir()}
    raw = {"subject_consistency": 0.5731, "background_consistency": 1.0, "motion_smoothness": 0.706}
    raw |= {"dynamic_degree": True, "aesthetic_quality": 0.6, "imaging_quality": 70.0}
    results = {
        name: [0, [{"video_path": f"D:\\v\\{v.name}", "video_results": x} for v in videos]] for name, x in raw.items()
    }
    (folder / "vbench" / "results_1_eval_results.json").write_text(json.dumps(results))
    means = [cell.mean.value for key, cell in run().cells.items() if key.startswith("vbench")]
    assert means == pytest.approx([50, 100, 0, 100, 60, 70, 56])


def test_best_of_n_has_a_row_for_each_score(tmp_path):
    store = CandidateStore(tmp_path)
    entries = [add(store, "a room", seed, reward) for seed, reward in enumerate((0.2, 0.8, 0.5, 0.9))]
    for entry, reward in zip(entries, (0.1, 0.1, 0.3, 0.0), strict=True):
        entry.attach_score(store.add_ranking(Ranking("other", "other")), Score(reward, "ok", "other"))
    rows = [(each.name, each.chosen_by, each.items[0].clip.source) for each in best_of_n(store, 3)]
    assert rows == [
        ("first seed", "", entries[0].video),
        ("best of 3 by made up", SETTINGS, entries[1].video),
        ("best of 3 by other", "other", entries[2].video),
    ]
    add(store, "a hall", 0, 0.5)
    add(store, "a room", 0, 1.0, origin=Origin("LoRA", recipe="tuned", details={"steps": 1}))
    assert [(each.name, len(each.items)) for each in best_of_n(store)] == [
        ("toy: first seed", 2),
        ("toy: best of 4 by made up", 2),
        ("toy: best of 4 by other, scored on 1 of 2 prompts", 1),
        ("LoRA: first seed", 1),
        ("LoRA: best of 1 by made up", 1),
    ]


def test_a_sweep_is_plotted_against_budget_and_time(sets, folder):
    def row(series, budget, path):
        items = tuple(replace(item, seconds=10.0 * budget) for item in sets_at(path)[0].items[:2])
        return ClipSet(f"{series} {budget}", items, series=series, budget=budget)

    rows = [row("", 1, sets[0]), row("sop", 4, sets[1]), row("sop", 9, sets[1]), row("beam", 4, sets[1])]
    plots = list(map(ElementTree.fromstring, report_plots(evaluate(rows, ["rpt"], folder=folder))))
    assert [[text.text for text in plot[:2]] for plot in plots[6:8]] == [
        ["RPT ↓", "budget"],
        ["RPT ↓", "seconds a video"],
    ]
    lines = [line.get("points").split() for line in plots[6].iterfind("{*}polyline")]
    assert [len(line) for line in lines] == [3, 2]
    assert lines[0][:2] == lines[1]


def test_the_intervals_by_hand():
    mean = mean_estimate({"a": [0, 2], "b": [2], "c": [3]})  # t is 4.303 for two degrees of freedom.
    assert (mean.value, mean.high) == pytest.approx((2, 2 + 4.303 / 3**0.5), abs=1e-3)
    wins = win_rate({str(i): [i] for i in range(11)}, {str(i): [1.5] for i in range(10)}, 1)
    assert (wins.value, wins.low, wins.high, wins.samples) == pytest.approx((0.8, 0.490, 0.943, 10), abs=1e-3)


@given(*[st.dictionaries(st.sampled_from("abcd"), st.lists(st.integers(0, 3), min_size=1), min_size=3)] * 2)
def test_win_rates_add_up_to_one(first, second):
    wins = win_rate(first, second, 1)
    assert wins.value == pytest.approx(1 - win_rate(second, first, 1).value) == 1 - win_rate(first, second, -1).value
    assert wins.low - 1e-9 <= wins.value <= wins.high + 1e-9
