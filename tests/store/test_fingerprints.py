"""A score is kept under all that decides it, and under nothing else."""

import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.networks import tiny_vggt
from vigor_core import BlendedReward, Clip, FunctionReward, PointwiseReward, VggtBackend, VigorError
from vigor_core.geometry.vggt.loading import vggt_from_weights
from vigor_core.store.scores import ScoreStore
from vigor_core.util.fingerprints import fingerprint_of

SOURCE = """
import logging, numpy, torch, types
log, LIMIT, WORDS = logging.getLogger("mine"), 0.5, {"a", "b", "c"}
torch.manual_seed(0)
NETWORK = torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.LeakyReLU(0.01))
OPTIONS, LOADED = types.SimpleNamespace(weights=[7], dtype=torch.float16), None

class Judge:
    __slots__ = ("table",)
    SIZES = {"a": 11}

    @staticmethod
    def bias():
        return 13

    def __init__(self):
        self.table = numpy.arange(4)

    def __call__(self, x):
        return self.table[1] * 3

JUDGE = Judge()

def helper(x, gain=2):
    return helper(x - 1) if x else gain + 1

def reward(frames):
    global LOADED
    LOADED = LOADED or OPTIONS
    log.info(WORDS)
    return min([helper(x) * LIMIT for x in frames], NETWORK(frames), JUDGE(frames))
"""


def of_source(source):
    exec(source, namespace := {"__name__": "mine"})
    return FunctionReward(namespace["reward"]).fingerprint


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("min(", "max("),
        ("0.5", "0.6"),
        ("gain + 1", "gain - 1"),
        ("gain=2", "gain=3"),
        ("seed(0)", "seed(1)"),
        ("arange(4)", "arange(5)"),
        ("* 3", "* 4"),
        ("0.01", "0.02"),
        ("[7]", "[8]"),
        ("float16", "float32"),
        ("11", "12"),
        ("13", "14"),
    ],
)
def test_a_function_counts_with_all_that_it_uses(old, new):
    assert of_source(SOURCE.replace(old, new)) != of_source(SOURCE)


def test_a_function_is_known_again_in_another_process_and_at_another_line():
    program = f"{SOURCE}from vigor_core import FunctionReward; print(FunctionReward(reward).fingerprint)"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == of_source(f"\n\n# A comment.{SOURCE}")


def test_what_a_function_loads_on_first_use_does_not_count():
    assert of_source(SOURCE.replace("), None", "), 5")) == of_source(SOURCE)


def test_objects_that_all_know_each_other_are_read_once_and_offloaded_weights_are_explained():
    friends = [[] for _ in range(40)]
    for each in friends:
        each.extend(friends)
    assert fingerprint_of(friends) != fingerprint_of(friends[1:])
    with pytest.raises(VigorError, match="`fingerprint` attribute"):
        _ = FunctionReward(torch.nn.Linear(1, 1, device="meta")).fingerprint


def test_closures_partials_and_a_stated_fingerprint():
    def scaled(gain):
        return lambda frames: gain

    assert len({FunctionReward(each).fingerprint for each in (scaled(1), scaled(1), scaled(2))}) == 2
    assert fingerprint_of(partial(max, 1)) != fingerprint_of(partial(max, 2)) != fingerprint_of(partial(min, 2))
    first, second = scaled(1), scaled(2)
    first.fingerprint = second.fingerprint = "mine"
    assert FunctionReward(first).fingerprint == FunctionReward(second).fingerprint


VALUES = st.recursive(st.integers(0, 2) | st.text("ab", max_size=2), lambda inner: st.lists(inner, max_size=3))


@given(VALUES, VALUES)
def test_plain_values_differ_as_their_fingerprints_do(first, second):
    first, second = json.loads(json.dumps([first, second]))  # No list is in them twice.
    assert (fingerprint_of(first) == fingerprint_of(second)) == (first == second)
    assert fingerprint_of([[first], second]) != fingerprint_of([[first, second]])


def test_another_checkpoint_of_the_same_name_is_another_model():
    def model(change):
        weights = {name: tensor.clone() for name, tensor in tiny_vggt().state_dict().items()}
        weights["aggregator.camera_token"].view(-1)[-1] += change
        return PointwiseReward(VggtBackend(vggt_from_weights(weights, "vggt.pt", torch.device("cpu"))))

    first, again, other = map(model, (0, 0, 1e-3))
    assert first.name == other.name
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert BlendedReward(((first, 1),)).fingerprint != BlendedReward(((other, 1),)).fingerprint


def test_a_clip_goes_by_its_content_and_its_mask(tmp_path):
    first, copy = tmp_path / "a.mp4", tmp_path / "b.mp4"
    first.write_bytes(b"one"), copy.write_bytes(b"one")
    before, stat = Clip.open(first).fingerprint, first.stat()
    assert Clip.open(copy).fingerprint == before
    first.write_bytes(b"two"), os.utime(first, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    masked = [Clip.open(copy, mask).fingerprint for mask in (np.eye(4), 1 - np.eye(4))]
    assert len({before, Clip.open(first).fingerprint, *masked}) == 4


def test_a_masked_clip_does_not_get_its_twins_score(tmp_path, render):
    store, frames = ScoreStore(tmp_path), render()[:4]
    scores = [store.score(Clip.from_array(frames, mask=mask), PointwiseReward()) for mask in (None, np.ones((9, 9)))]
    assert [score.status for score in scores] == ["ok", "unscorable"]
