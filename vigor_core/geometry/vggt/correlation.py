"""The track head's correlation features, without its correlation volume."""

import torch
import torch.nn.functional as F

_POINTS_AT_ONCE = 4096  # Counted over all frames. It bounds the gathered features at about 200 MB.


class Neighbourhoods:
    """A pyramid of feature maps that gives each track's similarity to the spots around it.

    Upstream correlates each track with every pixel, then samples a small square of the result. Both steps are
    linear, so reading the square's pixels first gives the same values for a fraction of the work and memory.
    """

    def __init__(self, maps: torch.Tensor, levels: int, radius: int, dtype: torch.dtype) -> None:
        """`maps` is (S, C, H, W)."""
        self._levels = []
        for level in range(levels):
            maps = F.avg_pool2d(maps, 2) if level else maps
            self._levels.append(maps.permute(0, 2, 3, 1).to(dtype).contiguous())
        self._steps = torch.arange(-radius, radius + 2, device=maps.device)

    def similarity(self, features: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        """(N, S, levels x side x side) for `features` (N, S, C) at `places` (N, S, 2), x before y."""
        scaled = features * features.shape[-1] ** -0.5
        return torch.cat([self._level(maps, scaled, places / 2**i) for i, maps in enumerate(self._levels)], dim=-1)

    def _level(self, maps: torch.Tensor, features: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        frames, height, width, channels = maps.shape
        (x, x_inside, right), (y, y_inside, down) = (
            self._taps(places[..., 0], width),
            self._taps(places[..., 1], height),
        )
        first_rows = torch.arange(frames, device=maps.device)[:, None] * height
        pixels = (x[..., :, None] + ((y + first_rows) * width)[..., None, :]).flatten(2).flatten(0, 1)
        table, probes = maps.view(-1, channels), features.to(maps.dtype).reshape(-1, channels, 1)
        parts = zip(pixels.split(_POINTS_AT_ONCE), probes.split(_POINTS_AT_ONCE), strict=True)
        dots = torch.cat([F.embedding(part, table) @ probe for part, probe in parts])
        dots = dots.float().view(*x.shape, -1) * (x_inside[..., :, None] & y_inside[..., None, :])
        dots = torch.lerp(dots[..., :-1, :], dots[..., 1:, :], right[..., None, None])
        return torch.lerp(dots[..., :-1], dots[..., 1:], down[..., None, None]).flatten(2)

    def _taps(self, place: torch.Tensor, side: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Along one axis: the pixels to read, whether each is on the map, and the weight of each next pixel."""
        low = place.floor()
        pixels = low.long()[..., None] + self._steps
        # With aligned corners, every place on a map of one pixel is that pixel.
        on_map = ((pixels >= 0) & (pixels < side)) | (side == 1)
        return pixels.clamp(0, side - 1), on_map, place - low
