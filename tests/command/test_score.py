import csv
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from safetensors.torch import save_file

from support.networks import tiny_vggt
from vigor_core import PointwiseReward
from vigor_core.command import main
from vigor_core.video.encode import write_video


@pytest.fixture(scope="module")
def clips(tmp_path_factory, render):
    folder = tmp_path_factory.mktemp("clips")
    write_video(folder / "a warped.mp4", render(fault="warp", size=0.5)[:12])
    (folder / "b broken.mp4").write_text("not a video")
    write_video(folder / "c sound.mp4", render()[:12])
    return folder


def lines(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_json_is_in_the_order_given_and_survives_an_unreadable_clip(clips, capsys):
    assert main(["score", str(clips / "c sound.mp4"), str(clips), "--json"]) == 1
    first, warped, broken, sound = lines(capsys)
    assert first == sound
    assert sound["reward"] > warped["reward"]
    assert sound["error_px"] < warped["error_px"]
    assert (broken["clip"], broken["status"], broken["reward"]) == (str(clips / "b broken.mp4"), "unreadable", None)
    assert "not a video" in broken["message"]


def test_the_table_is_ranked(clips, capsys):
    main(["score", str(clips)])
    table = capsys.readouterr().out
    assert table.index("c sound") < table.index("a warped") < table.index("bends") < table.index("unreadable")


def test_pictures_and_points_of_clips_with_one_name_stay_apart(clips, tmp_path, capsys):
    (tmp_path / "c sound.mp4").write_bytes((clips / "a warped.mp4").read_bytes())
    paths, out = [str(folder / "c sound.mp4") for folder in (clips, tmp_path)], tmp_path / "out"
    assert main(["score", *paths, "--json", "--pictures", str(out), "--points", str(out)]) == 0
    for stem, record in zip(("c sound", "c sound.2"), lines(capsys), strict=True):
        assert (
            Image.open(out / f"{stem}.heatmap.jpg").size == Image.open(out / f"{stem}.errors.jpg").size == (2590, 588)
        )
        with (out / f"{stem}.points.csv").open() as file:
            errors = [float(row["error_px"]) for row in csv.DictReader(file)]
        assert np.mean(errors) == pytest.approx(record["error_px"], abs=1e-3)


def test_other_reward_models(clips, tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def length(frames):\n    return len(frames) / 100\n")
    save_file(tiny_vggt().state_dict(), tmp_path / "tiny.safetensors")
    vggt = ["--vggt", str(tmp_path / "tiny.safetensors"), "--tracker", "flow", "--device", "cpu", "--patch", "16"]
    for options in (["--reward", f"{tmp_path / 'mine.py'}:length"], ["--reward", "epipolar"], vggt):
        assert main(["score", str(clips / "c sound.mp4"), "--json", *options]) == 0
    own, epipolar, neural = lines(capsys)
    assert (own["reward"], own["model"][:6], epipolar["model"]) == (0.12, "length", "epipolar")
    assert neural["model"].startswith("vggt (tiny.safetensors); tracker flow")


def test_the_cache_is_not_used_for_an_edited_reward(clips, tmp_path, capsys):
    options = ["--json", f"--cache={tmp_path}", f"--reward={tmp_path / 'mine.py'}:reward"]
    for value in (0.25, 0.5, 0.25):
        (tmp_path / "mine.py").write_text(f"def reward(frames):\n    print('{{}}')\n    return {value}\n")
        assert main(["score", str(clips / "c sound.mp4"), *options]) == 0
    assert [line.get("reward") for line in lines(capsys)] == [None, 0.25, None, 0.5, 0.25]


def test_a_reward_may_import_the_file_beside_it_and_an_edit_there_is_seen(clips, tmp_path):
    (tmp_path / "mine.py").write_text("def reward(frames):\n    from beside import VALUE\n    return VALUE\n")
    options = ["--json", f"--cache={tmp_path}/cache", f"--reward={tmp_path / 'mine.py'}:reward"]
    for value in (0.5, 0.125):
        (tmp_path / "beside.py").write_text(f"VALUE = {value}")
        printed = subprocess.check_output(
            [sys.executable, "-m", "vigor_core", "score", clips / "c sound.mp4", *options]
        )
        assert json.loads(printed)["reward"] == value


def test_the_cache_makes_again_whatever_is_missing_damaged_or_another_clips(clips, tmp_path, capsys, monkeypatch):
    (tmp_path / "c sound.mp4").write_bytes((clips / "a warped.mp4").read_bytes())
    sound, warped, out = clips / "c sound.mp4", tmp_path / "c sound.mp4", tmp_path / "out"
    scored, real = [], PointwiseReward.inspect
    monkeypatch.setattr(PointwiseReward, "inspect", lambda *given: scored.append(given[1].source) or real(*given))

    def run(*paths):
        scored.clear()
        assert main(["score", *map(str, paths), f"--cache={tmp_path}/c", f"--pictures={out}", f"--points={out}"]) == 0
        return {file.name: file.read_bytes() for file in out.iterdir()}

    first = run(sound)
    assert (run(sound), scored) == (first, [])
    for file in (out / "c sound.errors.jpg", out / "c sound.points.csv"):
        file.unlink()
        assert (run(sound), scored) == (first, [sound])
    for file in (tmp_path / "c").rglob("*.json"):
        file.write_text("{")
    assert run(sound) == first
    both = run(warped, sound)
    assert both["c sound.2.points.csv"] == first["c sound.points.csv"] != both["c sound.points.csv"]
    assert run(sound)["c sound.points.csv"] == first["c sound.points.csv"]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--vggt", "absent.pt"], "Check the path"),
        (["--reward", "pixel"], "needs --vggt"),
        (["--reward", "epipolar", "--preset", "paper"], "apply only"),
        (["--reward", "best"], "Use pointwise"),
        (["--top-fraction", "20"], "up to 1"),
    ],
)
def test_bad_options_name_the_remedy(options, remedy, clips, capsys):
    assert main(["score", str(clips), *options]) == 2
    assert remedy in capsys.readouterr().err


def test_classic_needs_no_torch_and_a_missing_package_gives_its_install_command(clips):
    program = "import sys; sys.modules.update(torch=None, vggt=None); from vigor_core.command import main; exit(main())"
    command = [sys.executable, "-c", program, "score", clips / "c sound.mp4"]
    assert subprocess.run(command, capture_output=True).returncode == 0
    message = subprocess.run([*command, "--vggt", "x.pt"], capture_output=True, text=True).stderr
    assert (
        f"{shlex.quote(sys.executable)} -m pip install --no-deps https://github.com/facebookresearch/vggt/archive/"
        in message
    )
