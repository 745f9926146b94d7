import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vigor_core import ClassicBackend, Clip, FlowTracker, PointwiseReward, Scene, Shot
from vigor_core.video.windows import Window


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("move", ["orbit", "truck", "forward", "pan", "zoom"])
def test_every_sound_move_scores_well(move, flat, render, score):
    found = score(render(move, count=19, flat=flat))
    assert (found.status, found.breaks) == ("ok", ())
    assert found.error_px < 1.6
    assert found.reward > 0.7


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
