"""Eq. 1, 2 and 4 against the renderer's truth."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support.truth import TrueBackend
from vigor_core import Clip, Fault, PointwiseReward, Sampling, Scene, Shot
from vigor_core.geometry.cameras import Cameras
from vigor_core.geometry.cloud import rerendered
from vigor_core.geometry.types import DepthMaps, Geometry, Tracks
from vigor_core.reward.reprojection import reproject
from vigor_core.reward.sampling import sample_points
from vigor_core.video.windows import Window


def truth(move="orbit", fault=Fault(), frames=5):
    shot = Shot(Scene(3), move, fault=fault, frames=frames)
    window, views = Window.of(list(Clip.from_array(shot.render()).frames()), 10, 3), shot.views
    cameras = Cameras(np.stack([view.intrinsics for view in views]), np.stack([view.extrinsics for view in views]))
    depth = DepthMaps(dict(enumerate(map(shot.scene.depth, views))))
    geometry = Geometry(window, cameras, depth, np.zeros((len(views), 294, 518)))
    points = sample_points(window, geometry.heatmaps, Sampling(uniform=True), 8)
    pixels, seen = np.zeros((len(views), len(points), 2)), np.zeros((len(views), len(points)))
    for reference in window.references:
        own = points.frame == reference
        for index, view in enumerate(views):
            pixels[index, own], seen[index, own] = shot.scene.follow(points.pixels[own], views[reference], view)
    return geometry, Tracks(points, pixels, seen)


@pytest.mark.parametrize("move", ["orbit", "truck", "forward", "pan", "zoom"])
def test_true_geometry_has_no_error_and_a_planted_offset_is_found(move):
    geometry, tracks = truth(move)
    assert reproject(geometry, tracks).error_px == pytest.approx(0, abs=1e-3)
    assert reproject(geometry, replace(tracks, pixels=tracks.pixels + np.array([3, -4]))).error_px == pytest.approx(
        5, abs=1e-3
    )


@pytest.mark.parametrize("kind", ["warp", "drift"])
def test_the_error_grows_in_step_with_a_planted_fault(kind):
    small, large = (reproject(*truth(fault=Fault(kind, size))).error_px for size in (0.2, 0.4))
    assert small > 1
    assert large / small == pytest.approx(2, rel=0.1)


def test_invalid_pairs_are_left_out():
    geometry, tracks = truth()
    valid = reproject(geometry, tracks).valid
    assert not valid[tracks.points.frame, np.arange(len(tracks.points))].any()
    assert reproject(geometry, replace(tracks, confidence=tracks.confidence * 0.049)).error_px is None
    assert reproject(geometry, replace(tracks, pixels=tracks.pixels + 600)).error_px is None
    behind = DepthMaps({frame: -values for frame, values in geometry.depth.maps.items()})
    assert reproject(replace(geometry, depth=behind), tracks).error_px is None


def test_the_verdict_catches_a_cut_that_a_confident_tracker_ignores():
    """A learned tracker may carry points straight through a cut, which gives Eq. 4 nothing to see."""
    sound, cut = (
        PointwiseReward(TrueBackend(None)).conclude([reproject(*truth(fault=fault, frames=10))]).score
        for fault in (Fault(), Fault("cut", 1.0))
    )
    assert cut.error_px == pytest.approx(0, abs=1e-3)
    assert (sound.verdict, sound.moves, cut.verdict) == ("consistent", ("orbit_right",), "broken")
    assert [(found.kind, found.start_frame, found.end_frame) for found in cut.breaks] == [("cut", 4, 5)]
    assert cut.reward < sound.reward / 2


def test_the_true_cloud_renders_into_the_true_frames():
    geometry, _ = truth()
    for frame, (image, covered) in zip(geometry.window.key_frames, rerendered(geometry, geometry.depth), strict=True):
        assert 0.7 < covered.mean() < 1
        assert np.abs(image[covered].astype(int) - frame.rgb[covered]).mean() < 5


@given(st.integers(0, 2**32 - 1))
def test_projecting_undoes_unprojecting(seed):
    rng = np.random.default_rng(seed)
    intrinsics = np.array([[[fx, 0, 259], [0, fy, 147], [0, 0, 1]] for fx, fy in rng.uniform(200, 900, (3, 2))])
    cameras = Cameras(intrinsics, np.dstack([Rotation.random(3, rng).as_matrix(), rng.normal(size=(3, 3))]))
    frame, pixels, depth = rng.integers(0, 3, 20), rng.uniform(0, 500, (20, 2)), rng.uniform(0.1, 50, 20)
    found, z = cameras.project(cameras.unproject(frame, pixels, depth))
    np.testing.assert_allclose(found[frame, np.arange(20)], pixels, atol=1e-6)
    np.testing.assert_allclose(z[frame, np.arange(20)], depth)
