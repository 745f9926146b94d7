"""`make gpu-check`, on tiny models, so that it still runs when a GPU is at hand."""

import json

import gpu_check
import gpu_parts
import pytest


def test_a_part_that_fails_does_not_stop_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_check, "PARTS", {"no_such_part": 60, "search": 600})
    assert gpu_check.main(["--tiny", f"--output={tmp_path / 'found.json'}"]) == 1
    found = json.loads((tmp_path / "found.json").read_text())
    assert "no_such_part" in found["no_such_part"]["failed"]
    assert found["search"]["vggt_one_pass"]["generate_and_decode_s"] > 0.001


@pytest.mark.parametrize(
    ("part", "figure", "most"),
    [
        ("precision", "bfloat16.wan_flow_error", 0.05),
        ("rewards", "vggt_paper_speedup", 1e6),
        ("training", "wan22_5b_image.gradient_norm", 1e6),
        ("training_speed", "dpo_tiny_speedup", 1e6),
        ("splats", "stand_in_mean_level", 255),
    ],
)
def test_each_other_part_gives_its_figures(part, figure, most):
    found = dict(gpu_check.flattened(getattr(gpu_parts, part)(tiny=True)))
    assert 0 < found[figure] < most
    assert not [name for name in found if name.endswith(("failed", "skipped"))]
