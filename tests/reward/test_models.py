"""The baselines, blends, users' rewards, and scoring in batches."""

import threading

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from support.networks import random_vgg16_features, tiny_vggt
from vigor_core import (
    BlendedReward,
    ClassicBackend,
    Clip,
    EpipolarReward,
    FunctionReward,
    PixelReward,
    PointwiseReward,
    VggtBackend,
    VigorError,
    load_lpips,
)
from vigor_core.geometry.vggt.loading import vggt_from_weights
from vigor_core.reward.epipolar import sampson_distance
from vigor_core.reward.perceptual import lpips_distance
from vigor_core.util.threads import map_in_threads
from vigor_core.video.windows import Window


def test_sampson_distance_for_a_sideways_move():
    """Matches must share their row, and the cheapest repair moves each end half-way."""
    fundamental = np.array([[0, 0, 0], [0, 0, -1], [0, 1, 0.0]])
    distances = sampson_distance(fundamental, np.array([[5, 5], [9, 1.0]]), np.array([[40, 5], [2, 3.0]]))
    np.testing.assert_allclose(distances, [0, 2**0.5])


def test_the_epipolar_reward(render):
    model = EpipolarReward()
    sound, bent = (model.score(Clip.from_array(render("pan", "warp", size, 0.4))) for size in (0, 1))
    assert sound.reward > bent.reward
    assert model.score(Clip.from_array([render()[0]] * 9)).status == "static"
    assert model.score(Clip.from_array(np.zeros((9, 64, 64, 3)))).status == "unscorable"


@pytest.fixture(scope="module")
def lpips(tmp_path_factory):
    path = tmp_path_factory.mktemp("lpips") / "vgg.safetensors"
    save_file(random_vgg16_features(), path)
    return load_lpips(path, torch.device("cpu"))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_our_lpips_is_the_packages(lpips, render):
    import lpips as package

    theirs = package.LPIPS(net="vgg", pnet_rand=True, pretrained=False, verbose=False).eval()
    theirs.load_state_dict(lpips.module.state_dict())
    sums = [layer.model[1].weight.sum().item() for layer in theirs.lins]
    assert sums == pytest.approx([6.926, 8.8583, 17.515, 51.5213, 47.0349], abs=1e-3)  # As torch 2.5 reads its file.
    pair = render()[[0, 9], :64, :64]
    expected = theirs(*(torch.from_numpy(pair).permute(0, 3, 1, 2) / 127.5 - 1).split(1)).item()
    assert lpips_distance(lpips, *pair) == pytest.approx(expected, rel=1e-4)


def test_the_pixel_reward(lpips, render):
    model = PixelReward(VggtBackend(vggt_from_weights(tiny_vggt().state_dict(), "tiny", torch.device("cpu"))), lpips)
    near, far = (
        model.score(Clip.from_array([render()[0, :140], other[:140]])) for other in (render()[1], render(seed=8)[0])
    )
    assert 0 < near.measures["mse"] < far.measures["mse"]
    assert near.reward > far.reward
    with pytest.raises(VigorError, match="needs depth maps"):
        PixelReward(ClassicBackend(), lpips).score(Clip.from_array(render()[:2]))


def test_a_blend_is_the_weighted_mean_and_keeps_the_details(render, score):
    clip, plain = Clip.from_array(render()), score(render())
    blend = BlendedReward(((PointwiseReward(), 3), (lambda frames: 0.2, 1), (lambda frames: None, 0))).score(clip)
    assert blend.reward == pytest.approx(0.75 * plain.reward + 0.05)
    assert (blend.error_px, blend.timeline) == (plain.error_px, plain.timeline)
    assert BlendedReward(((lambda frames: 1, 1), (lambda frames: None, 1))).score(clip).status == "unscorable"
    with pytest.raises(VigorError, match="weights"):
        BlendedReward(((PointwiseReward(), 0),))


@pytest.mark.parametrize("value", [float("nan"), -1, 7, "good", [0.1, 0.2]])
def test_a_users_reward_must_be_in_range(value, render):
    with pytest.raises(VigorError, match="from 0 to 1"):
        FunctionReward(lambda frames: value).score(Clip.from_array(render()[:2]))


def test_clips_are_scored_at_once_and_returned_in_order():
    together = threading.Barrier(3, timeout=20)

    def work(clip, progress):
        together.wait()
        return clip

    assert list(map_in_threads(work, range(9), 3)) == list(range(9))


def test_cancel_stops_every_worker():
    started = []

    def endless(clip, progress):
        started.append(clip)
        while True:
            progress(0.0)

    def cancel(done):
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        list(map_in_threads(endless, range(50), 2, cancel))
    assert len(started) <= 4
    assert threading.active_count() == before


def test_a_subject_finder_gets_one_clip_at_a_time_and_each_frame_once(render):
    class Finder:
        name, seen = "nobody", 0

        def find(self, frames, progress):
            self.seen += len(frames)
            return [np.zeros(frame.gray.shape, bool) for frame in frames]

    model, frames = PointwiseReward(subjects=Finder()), list(Clip.from_array(render()[:3]).frames())
    first, second = (model.estimate(Window.of(part, 2, 1)).window.frames for part in (frames[:2], frames[1:]))
    assert (model.threads, model.subjects.seen) == (1, 3)
    assert first[1] is second[0]


def test_a_users_back_end_or_tracker_is_told_the_shapes_that_it_must_return(render):
    clip = Clip.from_array(render()[:2])
    with pytest.raises(VigorError, match=r"must return intrinsics \(2, 3, 3\), .* depth \(2, 294, 518\)"):
        PointwiseReward(lambda frames: frames).score(clip)
    with pytest.raises(VigorError, match=r"must return tracks \(2, \d+, 2\), confidence"):
        PointwiseReward(tracker=lambda frames, queries: None).score(clip)
    with pytest.raises(VigorError, match="NaN for a point that it is confident of"):
        PointwiseReward(tracker=lambda _, at: (np.full((2, len(at), 2), np.nan), np.ones((2, len(at))))).score(clip)
