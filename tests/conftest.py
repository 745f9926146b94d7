import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from support.browser import chromium
from support.comfyui import Server
from vigor_core import Clip, Fault, PointwiseReward, Scene, Shot, VigorError
from vigor_core.models.downloads import DETR_RELEASES, SAM2_RELEASES

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA GPU")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference material is not in ../shared")
    return folder


@pytest.fixture(scope="session")
def subject_weights():
    try:
        return [release.fetch() for release in (*DETR_RELEASES, *SAM2_RELEASES)]
    except VigorError as error:
        pytest.skip(f"the subject finder's weights cannot be had: {error}")


@pytest.fixture(scope="session")
def render():
    """Frames of a rendered shot, made once. They are read-only."""

    @cache
    def frames(move="orbit", fault="none", size=0.0, speed=1.0, count=28, seed=7, **scene):
        images = Shot(Scene(seed, **scene), move, speed, Fault(fault, size), count).render()
        images.flags.writeable = False
        return images

    return frames


@pytest.fixture(scope="session")
def score():
    return lambda frames, mask=None, **options: PointwiseReward(**options).score(Clip.from_array(frames, mask=mask))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("comfy ui")).start()
    yield running
    running.stop()


@pytest.fixture(scope="session")
def _browser_installed():
    if chromium() is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH; install it or set CHROMIUM")
