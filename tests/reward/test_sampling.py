import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import Sampling, VigorError
from vigor_core.reward.sampling import sample_points
from vigor_core.video.clip import Frame
from vigor_core.video.windows import Window


def sample(heatmap, mask=None, **options):
    window = Window.of([Frame(np.zeros((294, 518, 3), np.uint8), 0, 0.0, mask=mask)], 10, 1)
    return sample_points(window, heatmap[None], Sampling(**options), 4).pixels.astype(int)


def test_the_papers_count_and_the_partial_patch_at_the_corner():
    heatmap = np.full((294, 518), 0.5)
    heatmap[292:, 516:] = 0.6
    points = sample(heatmap)
    assert len(points) == 1924
    assert points[0].tolist() == [517, 293]
    assert (points[1:] % 4 == 2).mean() > 0.98


@given(st.integers(0, 999), st.integers(2, 40), st.floats(0.01, 1), st.booleans())
def test_points_are_distinct_and_never_masked(seed, patch, fraction, uniform):
    rng = np.random.default_rng(seed)
    mask = np.zeros((294, 518), bool)
    mask[: rng.integers(200)] = True
    points = sample(rng.random((294, 518)), mask, patch=patch, top_fraction=fraction, uniform=uniform)
    assert 0 < len(points) == len(np.unique(points, axis=0)) <= 2048
    assert not mask[points[:, 1], points[:, 0]].any()


@pytest.mark.parametrize(
    ("row", "uniform"), [(np.arange(518.0), True), (np.ones(518), False), (np.full(518, 0.1), False)]
)
def test_uniform_points_and_those_of_a_flat_heatmap_cover_the_frame(row, uniform):
    points = sample(np.tile(row, (294, 1)), uniform=uniform)
    counts = np.histogram2d(*points.T, bins=4)[0]
    assert counts.max() < 1.25 * counts.min()


@pytest.mark.parametrize(
    "options", [{"patch": 1}, {"top_fraction": 0}, {"top_fraction": float("nan")}, {"max_points": 0}]
)
def test_bad_settings_are_refused(options):
    with pytest.raises(VigorError, match="Choose"):
        Sampling(**options)
