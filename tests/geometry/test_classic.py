import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from named_moves import render_move
from scipy.spatial.transform import Rotation

from vigor_core import ClassicBackend, Clip, FlowTracker, PointwiseReward, Scene, Shot
from vigor_core.geometry.cameras import distort, undistort
from vigor_core.geometry.moves import CAMERA_MOVES
from vigor_core.video.windows import Window


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("move", ["orbit", "truck", "forward", "pan", "zoom"])
def test_every_sound_move_scores_well(move, flat, render, score):
    found = score(render(move, count=19, flat=flat))
    assert (found.verdict, found.breaks) == ("consistent", ())
    assert found.error_px < 1.6
    assert found.consistency > 0.93
    # A zoom, or a move along or towards one flat wall, is exactly what a still picture can give.
    assert found.still == (move == "zoom" or (flat and move in ("truck", "forward")))
    assert found.still or found.reward > 0.55


@pytest.mark.parametrize("move", CAMERA_MOVES)
def test_each_move_is_called_by_its_name(move, score):
    assert score(render_move(move, 5, frames=16, subject=True)).moves == (move,)


@given(st.floats(-0.2, 0.2), st.floats(-260, 260), st.floats(-150, 150))
def test_distorting_undoes_undistorting(lens, x, y):
    offsets, distortion = np.array([x, y]), lens / 300**2
    np.testing.assert_allclose(distort(undistort(offsets, distortion), distortion), offsets, atol=1e-6)


def test_a_wide_lens_is_no_bend(render, score):
    grid = np.stack(np.meshgrid(np.arange(518.0) - 259, np.arange(294.0) - 147))
    x, y = (0.88 * undistort(grid, -0.12 / 300**2) + np.array([259, 147])[:, None, None]).astype(np.float32)
    assert score([cv2.remap(frame, x, y, cv2.INTER_CUBIC) for frame in render()]).consistency > 0.95


def test_cameras_depth_and_tracks_match_the_truth(render):
    shot = Shot(Scene(7), frames=28)
    window = Window.of(list(Clip.from_array(render()).frames()), 10, 3)
    geometry = ClassicBackend().estimate(window)
    first, last = shot.views[0], shot.views[-1]
    rotations = geometry.cameras.extrinsics[:, :, :3]
    error = Rotation.from_matrix(rotations[-1] @ rotations[0].T @ first.rotation @ last.rotation.T).magnitude()
    assert np.degrees(error) < 1.5
    assert geometry.cameras.intrinsics[0, 0, 0] == pytest.approx(first.focal, rel=0.05)

    points = PointwiseReward().sample(geometry)
    tracks = FlowTracker().track(geometry, points)
    own = (points.frame == 0) & (tracks.confidence[4] > 0)
    true_pixels, _ = shot.scene.follow(points.pixels[own], first, shot.views[window.keys[4]])
    assert np.median(np.linalg.norm(tracks.pixels[4, own] - true_pixels, axis=1)) < 0.8
    x, y = points.pixels[own].astype(int).T
    ratio = geometry.depth.at(tracks)[own] / shot.scene.depth(first)[y, x]
    assert np.median(np.abs(ratio / np.median(ratio) - 1)) < 0.03
