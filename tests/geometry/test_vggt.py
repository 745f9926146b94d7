from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from flops import full_size_vggt, product_flops
from hypothesis import given
from hypothesis import strategies as st
from plain_vggt import plain_reprojection
from safetensors.torch import save_file
from vggt.heads.track_modules.blocks import CorrBlock
from vggt.models.vggt import VGGT

from support.networks import open_lens, random_cotracker, tiny_vggt
from vigor_core import Clip, PointwiseReward, Sampling, Shot, VggtBackend, VigorError, load_vggt
from vigor_core.geometry.vggt.backbone import working_bytes
from vigor_core.geometry.vggt.correlation import Neighbourhoods
from vigor_core.geometry.vggt.loading import vggt_from_weights

CPU = torch.device("cpu")


def test_the_paper_preset_matches_the_authors_evaluator(shared):
    expected = safetensors.numpy.load_file(shared / "parity" / "expected.safetensors")
    network = load_vggt(shared / "parity" / "weights.safetensors", CPU)
    network.module.track_head.iters = 2  # The one size that a checkpoint's tensors do not show.
    model = PointwiseReward(VggtBackend(network), preset="paper", sampling=Sampling(max_points=145))
    inspection = model.inspect(Clip.from_array(expected["frames"]))
    found, geometry = inspection.worst, inspection.worst.geometry

    assert inspection.score.error_px == pytest.approx(expected["error_px"].item(), abs=1e-3)
    assert found.valid.sum() == pytest.approx(expected["valid_pairs"].item(), abs=2)
    np.testing.assert_allclose(geometry.heatmaps, expected["heatmaps"], atol=1e-3)
    cameras, depth = geometry.cameras, np.stack(list(geometry.depth.maps.values()))
    for name, ours in (("depth", depth), ("extrinsics", cameras.extrinsics), ("intrinsics", cameras.intrinsics)):
        np.testing.assert_allclose(ours, expected[name].reshape(ours.shape), rtol=1e-3, atol=1e-6)
    for reference, queries in enumerate(expected["queries"]):
        own = np.flatnonzero(found.tracks.points.frame == reference)
        ours, theirs = own[np.lexsort(found.tracks.points.pixels[own].T)], np.lexsort(queries.T)
        assert np.array_equal(found.tracks.points.pixels[ours], queries[theirs])
        gap = np.abs(found.tracks.pixels[:, ours] - expected["tracks"][reference][:, theirs])
        assert gap.max() < 0.02
        assert gap.mean() < 0.002
        np.testing.assert_allclose(
            found.tracks.confidence[:, ours], expected["confidence"][reference][:, theirs], atol=1e-3
        )


@pytest.mark.slow
def test_with_dino_and_a_portrait_clip_we_match_upstreams_forward_and_skip_its_repeats():
    upstream = tiny_vggt(dino=True, levels=7, radius=4)
    network = vggt_from_weights(upstream.state_dict(), "small", CPU)
    calls = []
    for name in ("aggregator.patch_embed", "aggregator.global_blocks.0", "depth_head"):
        network.module.get_submodule(name).register_forward_hook(lambda *_, name=name: calls.append(name))
    clip = Clip.from_array(Shot(frames=3, size=(140, 518)).render())
    ours, plain = PointwiseReward(VggtBackend(network)).inspect(clip).worst, plain_reprojection(upstream, clip, CPU)
    assert ours.error_px == pytest.approx(plain.error_px, abs=1e-3)
    assert np.abs(ours.tracks.pixels - plain.tracks.pixels).mean() < 0.002
    assert [calls.count(name) for name in dict.fromkeys(calls)] == [1, 3, 1]


@given(st.integers(0, 999), st.integers(4, 20), st.integers(4, 20), st.integers(1, 4))
def test_gathered_neighbourhoods_equal_upstreams_correlation_volume(seed, height, width, radius):
    random = {"generator": torch.Generator().manual_seed(seed)}
    maps, features = torch.randn(2, 6, height, width, **random), torch.randn(9, 2, 6, **random)
    places = torch.rand(9, 2, 2, **random) * 40 - 10
    theirs = CorrBlock(maps[None], 3, radius).corr_sample(features.transpose(0, 1)[None], places.transpose(0, 1)[None])
    ours = Neighbourhoods(maps, 3, radius, torch.float32).similarity(features, places)
    torch.testing.assert_close(ours, theirs[0].transpose(0, 1), atol=1e-4, rtol=1e-4)


def test_a_full_size_checkpoint_fits_the_loader_and_the_flop_budget():
    upstream, network = full_size_vggt()
    assert round(sum(tensor.numel() for tensor in upstream.parameters()) / 1e6) == 1257
    assert set(network.module.state_dict()) == {key for key in upstream.state_dict() if "point_head" not in key}
    assert network.module.track_head.iters == upstream.track_head.iters
    assert 60 < product_flops(network, "default") <= 70


def test_both_file_types_load_alike_and_the_attention_layer_matters(tmp_path, render):
    weights, clip = tiny_vggt().state_dict(), Clip.from_array(render()[:2])
    save_file(weights, tmp_path / "a.safetensors")
    torch.save(weights, tmp_path / "a.pt")
    first, second = (VggtBackend(load_vggt(tmp_path / name, CPU)) for name in ("a.safetensors", "a.pt"))
    window, _ = next(PointwiseReward().windows(clip))
    assert np.array_equal(first.estimate(window).heatmaps, second.estimate(window).heatmaps)
    assert not np.allclose(first.estimate(window).heatmaps, replace(first, attention_layer=2).estimate(window).heatmaps)
    with pytest.raises(VigorError, match="from 0 to 3"):
        replace(first, attention_layer=4)


class Payload:
    def __reduce__(self):
        return pytest.fail, ("a checkpoint ran code",)


def test_wrong_checkpoints_are_refused(tmp_path):
    weights = tiny_vggt().state_dict()
    save_file(random_cotracker().state_dict(), tmp_path / "other.safetensors")
    save_file(
        {key: value for key, value in weights.items() if "conf_predictor" not in key}, tmp_path / "part.safetensors"
    )
    torch.save({"weights": Payload()}, tmp_path / "code.pt")
    (tmp_path / "cut.safetensors").write_bytes((tmp_path / "part.safetensors").read_bytes()[:-99])
    (tmp_path / "page.pt").write_text("<html>Access denied</html>")
    causes = {
        "other": "not a whole VGGT",
        "part": "2 missing",
        "code": "plain weights",
        "cut": "cut off",
        "page": "damaged",
    }
    for path in tmp_path.iterdir():
        with pytest.raises(VigorError, match=causes[path.stem]):
            load_vggt(path, CPU)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gives_nearly_what_float32_does(dtype, render):
    assert_near_float32(tiny_vggt().state_dict(), CPU, dtype, render()[:3])


def assert_near_float32(weights, device, dtype, frames):
    window, _ = next(PointwiseReward().windows(Clip.from_array(frames)))
    full, half = (VggtBackend(vggt_from_weights(weights, "random", device, each)) for each in (torch.float32, dtype))
    expected, found = full.estimate(window), half.estimate(window)
    assert not np.array_equal(found.depth.maps[0], expected.depth.maps[0])
    np.testing.assert_allclose(found.depth.maps[0], expected.depth.maps[0], rtol=0.02)
    np.testing.assert_allclose(found.cameras.extrinsics, expected.cameras.extrinsics, atol=0.02)
    points = PointwiseReward(full, sampling=Sampling(max_points=32)).sample(expected)
    tracks = [each.tracker.track(geometry, points).pixels for each, geometry in ((full, expected), (half, found))]
    assert np.median(np.linalg.norm(tracks[0] - tracks[1], axis=-1)[1:]) < 0.5


@pytest.mark.gpu
def test_full_size_in_half_precision_gives_nearly_what_float32_does(render):
    assert_near_float32(open_lens(VGGT()).state_dict(), torch.device("cuda"), None, render()[:3])


@pytest.mark.gpu
def test_full_size_in_half_precision_stays_within_its_memory_estimate(render):
    network = vggt_from_weights(open_lens(VGGT()).state_dict(), "random", torch.device("cuda"))
    weights = sum(tensor.nbytes for tensor in network.module.parameters())
    torch.cuda.reset_peak_memory_stats()
    assert PointwiseReward(VggtBackend(network)).score(Clip.from_array(render())).error_px > 0
    assert torch.cuda.max_memory_allocated() < weights + working_bytes(10, (518, 294), 1924) < 7 * 2**30
