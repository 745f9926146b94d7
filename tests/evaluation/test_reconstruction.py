from dataclasses import replace

import cv2
import numpy as np
import pycolmap
import pytest
import torch

from support.rasteriser import rasterise, shrunk
from support.truth import TrueBackend
from vigor_core import Clip, Fault, Shot, VigorError, reconstruct, write_colmap
from vigor_core.reconstruction.scene import reconstruct_from_depth
from vigor_core.reconstruction.splats import cuda_rasteriser, train_splats
from vigor_core.reward.fidelity import rerender_metrics

SHOT = Shot(frames=6)
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def clip():
    return Clip.from_array(SHOT.render())


@pytest.fixture(scope="module")
def found(clip):
    return reconstruct(clip)


def test_the_recovered_cameras_are_the_true_ones(found):
    assert len(found.frames) == found.offered == 6
    middle = SHOT.views[3]
    true = (np.array([view.position for view in SHOT.views]) - middle.position) @ middle.rotation.T
    scale = (found.centres * true).sum() / (found.centres**2).sum()
    assert np.abs(found.centres * scale - true).max() < 0.01 * np.linalg.norm(true[-1] - true[0])
    for view, pose in zip(SHOT.views, found.cameras.extrinsics, strict=True):
        assert np.degrees(np.linalg.norm(cv2.Rodrigues(pose[:, :3] @ middle.rotation @ view.rotation.T)[0])) < 0.3
    assert found.cameras.intrinsics[0, 0, 0] == pytest.approx(middle.focal, rel=0.02)
    assert found.errors().mean() < 0.4


def test_colmap_reads_both_kinds_of_project(found, clip, tmp_path):
    dense = reconstruct_from_depth(TrueBackend(SHOT), clip, 3)
    for name, each in (("sfm", found), ("dense", dense)):
        write_colmap(each, tmp_path / name)
        model = pycolmap.Reconstruction(tmp_path / name / "sparse" / "0")
        model.update_point_3d_errors()
        assert (model.num_reg_images(), model.num_points3D()) == (len(each.frames), len(each.points))
        assert model.compute_mean_reprojection_error() == pytest.approx(each.errors().mean(), abs=1e-3)
        assert all((tmp_path / name / "images" / image.name).is_file() for image in model.images.values())
    with pytest.raises(VigorError, match="already"):
        write_colmap(found, tmp_path / "sfm")


@pytest.mark.parametrize(
    ("frames", "status", "reason"),
    [
        (lambda: Shot(move="pan", frames=3).render(), "static", "no parallax"),
        (lambda: np.zeros((4, 64, 64, 3), np.uint8), "unscorable", "enough matches"),
        (lambda: np.zeros((2, 64, 64, 3), np.uint8), "unscorable", "too few frames"),
    ],
)
def test_a_failure_has_a_status_and_a_reason(frames, status, reason):
    with pytest.raises(VigorError, match=reason) as caught:
        reconstruct(Clip.from_array(frames()))
    assert caught.value.status == status


def test_an_orbit_in_too_few_frames_is_not_said_to_stand_still(shared):
    with pytest.raises(VigorError, match=r"The camera (moves|travels), .*aise frames"):
        reconstruct(Clip.open(shared / "clips" / "footage" / "apple.mp4"), 8)


def test_a_frozen_clip_is_refused_by_the_depth_path(clip):
    with pytest.raises(VigorError, match="too few frames that differ"):
        reconstruct_from_depth(TrueBackend(SHOT), Clip.from_array(np.stack([next(clip.frames()).rgb] * 9)))


def test_the_rendered_cloud_is_true_only_to_a_rigid_scene():
    shot = Shot(frames=3)
    clips = (Clip.from_array(replace(shot, fault=Fault("warp", size)).render()) for size in (0, 0.5))
    sound, warped = (rerender_metrics(TrueBackend(shot), None, clip) for clip in clips)
    assert warped["psnr"] + 5 < sound["psnr"] < 50  # From its own points, a frame would be perfect.
    assert warped["ssim"] + 0.2 < sound["ssim"]
    assert 0.5 < sound["coverage"] < 1


@pytest.fixture(scope="module")
def small(found):
    return shrunk(found)


def test_splats_learn_a_frame_that_they_never_saw(small):
    with torch.inference_mode():  # As in a node.
        early, late = (train_splats(small, rasterise, CPU, steps) for steps in (2, 80))
    assert late.metrics()["splat_psnr"] > early.metrics()["splat_psnr"] + 6
    assert f"element vertex {late.count}\n".encode() in late.ply
    assert late.count > early.count
    hidden = [replace(frame, rgb=255 - frame.rgb) if frame.number == 3 else frame for frame in small.frames]
    assert train_splats(replace(small, frames=hidden), rasterise, CPU, 2).ply == early.ply


def test_gsplat_is_refused_without_cuda():
    with pytest.raises(VigorError, match="NVIDIA"):
        cuda_rasteriser(CPU)


@pytest.mark.gpu
def test_gsplat_itself(found, small):
    gpu = torch.device("cuda")
    assert train_splats(found, cuda_rasteriser(gpu), gpu, 1000).metrics()["splat_psnr"] > 20
    real, dense = (
        train_splats(small, *how, 1).held_out[0].image for how in ((cuda_rasteriser(gpu), gpu), (rasterise, CPU))
    )
    assert cv2.PSNR(real, dense) > 30
