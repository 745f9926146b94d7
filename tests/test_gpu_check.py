"""`make gpu-check`, on tiny models, so that it still runs when a GPU is at hand."""

import json

import gpu_check


def test_every_part_runs_and_one_that_fails_does_not_stop_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_check, "PARTS", {"no_such_part": 60, **gpu_check.PARTS})
    assert gpu_check.main(["--tiny", f"--output={tmp_path / 'found.json'}"]) == 1
    found = dict(gpu_check.flattened(json.loads((tmp_path / "found.json").read_text())))
    assert {name: text for name, text in found.items() if name.endswith(("failed", "skipped"))}.keys() == {
        "no_such_part.failed"
    }
    assert 0 < found["precision.bfloat16.wan_flow_error"] < 0.05
    assert sum(name.endswith("gradient_norm") and value > 0 for name, value in found.items()) == 6
    assert min(found["search.generate_and_decode_s"], found["rewards.vggt_one_pass_s"]) > 0.001
