import subprocess
import sys

import numpy as np
import pytest
import torch
from cotracker.predictor import CoTrackerPredictor

from support.networks import random_cotracker
from vigor_core import ClassicBackend, Clip, CoTracker, VigorError, load_cotracker
from vigor_core.geometry.types import Points
from vigor_core.video.windows import Window


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("cotracker") / "scaled_offline.pth"
    torch.save(random_cotracker().state_dict(), path)
    return path


def test_tracks_equal_those_of_upstreams_predictor(checkpoint, render):
    frames = render()[:3]
    geometry = ClassicBackend().estimate(Window.of(list(Clip.from_array(frames).frames()), 2, 2))
    points = Points.join([0, 1], [np.array([[40, 50], [300, 200]]), np.array([[500, 20]])])
    tracks = CoTracker(load_cotracker(checkpoint, torch.device("cpu"))).track(geometry, points)

    video = torch.tensor(frames).permute(0, 3, 1, 2)[None].float()
    queries = torch.tensor([[[0.0, 40, 50], [0, 300, 200], [2, 500, 20]]])
    with torch.no_grad():
        theirs, _ = CoTrackerPredictor(str(checkpoint))._compute_sparse_tracks(video, queries)
    np.testing.assert_allclose(tracks.pixels, theirs[0, [0, 2]], atol=0.01)
    assert ((tracks.confidence > 0) & (tracks.confidence <= 1)).all()


def test_online_weights_are_refused(tmp_path):
    torch.save({"model": random_cotracker(window=16).state_dict()}, tmp_path / "scaled_online.pth")
    with pytest.raises(VigorError, match=r"not offline CoTracker3.*time_emb"):
        load_cotracker(tmp_path / "scaled_online.pth")


def test_loading_leaves_the_global_seed_alone(checkpoint):
    program = (
        "import sys, torch, vigor_core; torch.manual_seed(5); state = torch.get_rng_state();"
        "vigor_core.load_cotracker(sys.argv[1]); print(torch.equal(state, torch.get_rng_state()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, checkpoint], text=True).strip() == "True"
