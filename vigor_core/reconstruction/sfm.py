"""Structure from motion, with pycolmap."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..geometry.cameras import Cameras
from ..reward.pointwise import PointwiseReward
from ..reward.status import NO_PARALLAX, UnmeasurableError
from ..util.packages import optional_imports
from ..util.progress import Progress, silent, sub_progress
from ..video.clip import Clip
from ..video.stills import displayed_size, evenly, upright
from .scene import FEWEST_FRAMES, FRAMES, Reconstruction, RegisteredImage, check_frame_count

LONG_SIDE = 960
_FEWEST_POINTS = 30
_TRAVELLING = ("orbit", "truck", "pedestal", "dolly")
_FLAT_SHARE = 0.95  # A pair has no parallax if a homography explains this share of its matches.


def reconstruct(
    clip: Clip, frames: int = FRAMES, progress: Progress = silent, scratch: Path | None = None, threads: int = -1
) -> Reconstruction:
    """COLMAP's incremental mapper on frames from the whole clip, with one pinhole camera. It is seeded."""
    with optional_imports():
        import pycolmap

    colmap: Any = pycolmap  # Its types do not know that options may be dictionaries.
    colmap.logging.minloglevel = 3
    chosen = evenly(lambda: clip.pictures(sub_progress(progress, 0, 0)), frames)
    images = {number: upright(picture, displayed_size(picture, LONG_SIDE)) for number, picture in chosen}
    check_frame_count(len(images))
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder, database = Path(name, "images"), Path(name, "database.db")
        folder.mkdir()
        for number, rgb in images.items():
            Image.fromarray(rgb).save(folder / f"{number:05}.bmp")

        def stage(function: Callable[..., Any], done: float, *arguments: Any, **options: Any) -> Any:
            token = colmap.CancellationToken()
            with ThreadPoolExecutor(1) as pool:
                running = pool.submit(function, database, *arguments, **options, cancellation_token=token)
                try:
                    while wait([running], timeout=0.1).not_done:
                        progress(done)
                except BaseException:
                    token.cancel()
                    raise
                return running.result()

        stage(
            colmap.extract_features,
            0.05,
            folder,
            camera_mode=colmap.CameraMode.SINGLE,
            reader_options={"camera_model": "SIMPLE_PINHOLE"},
            extraction_options={"num_threads": threads, "sift": {"max_num_features": 2048}},
            device=colmap.Device.cpu,
        )
        stage(
            colmap.match_sequential,
            0.5,
            matching_options={"num_threads": threads},
            verification_options={"ransac": {"random_seed": 0}},
            device=colmap.Device.cpu,
        )
        if _is_flat(colmap, database):
            raise _why_flat(clip, len(images), sub_progress(progress, 0.5, 0.5))
        # COLMAP's defaults would not start from a dolly, nor from the few degrees that a short clip travels.
        mapper = {"init_max_forward_motion": 1.0, "init_min_tri_angle": 4.0}
        options = {
            "num_threads": 1,
            "random_seed": 0,
            "min_model_size": FEWEST_FRAMES,
            "init_num_trials": 20,
            "mapper": mapper,
        }
        models = stage(colmap.incremental_mapping, 0.7, folder, Path(name), options)
    best = max(models.values(), key=lambda model: (model.num_reg_images(), model.num_points3D()), default=None)
    if best is None or best.num_reg_images() < FEWEST_FRAMES or best.num_points3D() < _FEWEST_POINTS:
        raise UnmeasurableError("The reconstruction failed: no one rigid scene fits, or the camera travels too little.")
    return _converted(best, images).normalised()


def _is_flat(colmap: Any, path: Path) -> bool:
    """Whether a homography explains the matches of every pair of frames."""
    flat = []
    with colmap.Database.open(path) as database:
        for pair, geometry in zip(*database.read_two_view_geometries(), strict=True):
            if len(matches := geometry.inlier_matches) >= _FEWEST_POINTS:
                ids = colmap.pair_id_to_image_pair(pair)
                here, there = (database.read_keypoints(ids[side])[matches[:, side], :2] for side in (0, 1))
                flat.append(cv2.findHomography(here, there, cv2.RANSAC, 2.0)[1].mean() >= _FLAT_SHARE)
    if not flat:
        raise UnmeasurableError("No two frames have enough matches: the video is too plain, dark or changeable.")
    return all(flat)


def _why_flat(clip: Clip, frames: int, progress: Progress) -> UnmeasurableError:
    """Frames that are far apart also match on only one surface. The reward follows every frame, and can often tell."""
    moves = PointwiseReward().score(clip, progress).moves
    if "locked" in moves:
        return UnmeasurableError(NO_PARALLAX, "static")
    if not any(move.startswith(_TRAVELLING) for move in moves):
        return UnmeasurableError(
            f"The camera moves, but these {frames} frames show no parallax. If it travels or orbits, they are too far "
            "apart: raise frames. If it only turns or zooms, use another video.",
            "static",
        )
    return UnmeasurableError(
        f"The camera travels, but {frames} frames match on only one flat surface. Raise frames, or use a video with "
        "more depth.",
        is_a_fault=False,
    )


def _converted(model: Any, images: dict[int, np.ndarray]) -> Reconstruction:
    """COLMAP puts the first pixel's centre at (0.5, 0.5), and we at (0, 0)."""
    points = dict(sorted(model.points3D.items()))
    place = {name: index for index, name in enumerate(points)}
    posed = sorted((image for image in model.images.values() if image.has_pose), key=lambda image: image.name)
    frames = []
    for image in posed:
        seen, number = image.get_observation_points2D(), int(Path(image.name).stem)
        pixels = np.array([point.xy for point in seen]).reshape(-1, 2) - 0.5
        frames.append(
            RegisteredImage(number, images[number], np.array([place[point.point3D_id] for point in seen], int), pixels)
        )
    intrinsics = np.stack([image.camera.calibration_matrix() for image in posed])
    intrinsics[:, :2, 2] -= 0.5
    cameras = Cameras(intrinsics, np.stack([image.cam_from_world().matrix() for image in posed]))
    xyz, colours = (np.array([getattr(point, name) for point in points.values()]) for name in ("xyz", "color"))
    return Reconstruction(frames, cameras, xyz, colours, len(images))


def sfm_metrics(found: Reconstruction) -> dict[str, float]:
    return {
        "registered": len(found.frames) / found.offered,
        "points": len(found.points),
        "sfm_err": float(found.errors().mean()),
    }
