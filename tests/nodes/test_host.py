"""Later versions of ComfyUI, and its start-up options."""

import json
import subprocess
import sys

import pytest

from support.comfyui import HERE


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    command = [sys.executable, "-I", HERE / "later_host.py", tmp_path_factory.mktemp("host")]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


@pytest.mark.parametrize("kind", ["Cropped", "Streamed"])
def test_a_cropped_video_is_scored_hashed_saved_and_trimmed_as_cropped(found, kind):
    assert found["crops"][kind] == {"levels": [0, 200], "hashes": 4, "saved": [64, 64], "trimmed": [3, 64, 64, 3]}


def test_an_hdr_take_stays_hdr(found):
    assert found["colour_spaces"] == [["HDR", 10]] * 3


def test_networks_go_to_the_gpu_with_novram_and_keep_to_force_fp32(found):
    assert (found["novram"], found["force_fp32"]) == (["meta"], "torch.float32")
