import json
from pathlib import Path

import numpy as np
from safetensors.torch import save_file

from support.networks import tiny_vggt
from vigor_core import Clip
from vigor_core.doctor import checkup, footage
from vigor_core.doctor.footage import FootageResult, recommendation, samples_of, try_on_footage
from vigor_core.doctor.workflows import FOLDER, bundled_workflows, readiness
from vigor_core.reward.pointwise import PointwiseReward


def test_each_model_of_each_workflow_has_a_use_a_folder_and_a_link():
    for workflow in bundled_workflows():
        nodes = json.loads((FOLDER / f"{workflow.name}.json").read_bytes())["nodes"]
        loaders = (node for node in nodes if node["type"].endswith(("Loader", "LoaderSimple")) and node["mode"] == 0)
        assert {node["widgets_values"][0] for node in loaders} <= {model.name for model in workflow.models}
    _, models = readiness(lambda folder: [])
    assert all("Put it in models/" in line and "https://huggingface.co/" in line for line in models)
    assert any(line.startswith("wan2.2_ti2v_5B_fp16.safetensors generates the video") for line in models)


def test_a_workflow_can_run_once_its_models_and_nodes_are_there():
    (workflow,) = (each for each in bundled_workflows() if each.name.startswith("27"))

    def line(models, node_types=workflow.node_types, within=""):
        lines, _ = readiness(
            lambda folder: [Path("models", folder, within, each.name) for each in models if each.folder == folder],
            node_types,
        )
        return next(each for each in lines if each.startswith("27")).partition(": ")[2]

    assert line(workflow.models) == "can run."
    assert line(workflow.models, within="wan").startswith(f"can run once you choose wan/{workflow.models[0].name}")
    assert line(workflow.models[1:]) == f"needs {workflow.models[0].name}."
    assert line(workflow.models, workflow.node_types - {"UNETLoader"}) == "needs a newer ComfyUI, for UNETLoader."


def test_a_download_that_was_cut_off_is_a_problem_and_counts_as_missing(tmp_path):
    (file := tmp_path / "wan2.1_t2v_1.3B_fp16.safetensors").touch()
    installation = checkup.Installation(lambda folder: [file] * (folder == "diffusion_models"))
    findings = list(checkup.check_up(installation, ranking=False))
    assert [each.text for each in findings if each.problem] == [f"'{file}' is empty or cut off. Download it again."]
    assert f"12 Train with SFT: needs {file.name}." in [each.text for each in findings]


def test_footage_that_cannot_serve_is_named_and_the_rest_is_measured(render, tmp_path):
    cut = np.concatenate([render()[:14], render(seed=8)[:14]])
    clips = [Clip.from_array(render()), Clip.from_array(cut, name="edited"), Clip.open(tmp_path / "gone.mp4")]
    samples, notes = samples_of(clips)
    assert len(samples) == 1
    assert ("'edited': it has a cut" in notes[0], "gone.mp4" in notes[1]) == (True, True)
    result = try_on_footage("classic", PointwiseReward(), samples)
    assert (result.false_alarms, result.warps_found) == (0, 1)
    assert "No recommendation from 1 video" in recommendation([result])


def test_a_back_end_is_judged_by_its_own_points_with_each_tracker(render, tmp_path, monkeypatch):
    save_file(tiny_vggt().state_dict(), file := tmp_path / "random.safetensors")
    monkeypatch.setattr(footage, "FEWEST_VIDEOS", 1)
    monkeypatch.setattr(checkup.Installation, "trackers", lambda self: {"broken": lambda: self._cotracker(file)})
    monkeypatch.setattr("vigor_core.geometry.vggt.backend.VggtBackend.tracker", checkup.FlowTracker())  # It is quicker.
    installation = checkup.Installation(lambda kind: [file] * (kind == "vggt"), knows_models_folder=False)
    found = [
        each
        for each in checkup.check_up(installation, False, [Clip.from_array(render()[:14, :140])])
        if each.section == checkup.FOOTAGE
    ]
    assert [each.problem for each in found] == [False, True, False, False, True, False, False]
    assert "in one pass: false alarms on 1 of 1" in found[3].text
    assert found[-2].text == "Recommended for this footage: classic."


def test_the_faster_of_two_that_are_as_good_is_recommended_and_false_alarms_count_more():
    classic, slow = FootageResult("classic", 10, 0, 8, 1.0), FootageResult("slow", 10, 0, 9, 9.0)
    assert "classic" in recommendation([classic, slow, FootageResult("jumpy", 10, 2, 10, 0.1)])
    assert "keen" in recommendation([classic, FootageResult("keen", 10, 0, 10, 9.0)])
