"""Seeded surface textures for rendered scenes."""

import cv2
import numpy as np

SIDE = 512
TEXELS_PER_METRE = 44


def smooth_noise(rng: np.random.Generator, cells: int) -> np.ndarray:
    """(SIDE, SIDE) float32 noise of about unit spread, with this many bumps along a side."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def texture(rng: np.random.Generator) -> np.ndarray:
    """(SIDE, SIDE, 3) uint8: framed panels on a mottled ground, with straight lines that show any bend."""
    ground = rng.uniform(90, 190) + rng.uniform(-35, 35, 3)
    image = np.full((SIDE, SIDE, 3), ground, np.float32)
    for _ in range(260):
        corner = rng.integers(-20, SIDE, 2)
        box = (*corner.tolist(), *rng.integers(10, 56, 2).tolist())
        colour = ground + rng.uniform(-60, 60) + rng.uniform(-22, 22, 3)
        cv2.rectangle(image, box, colour.tolist(), -1)
        cv2.rectangle(image, box, (colour * 0.6).tolist(), 1)
    image += (9 * smooth_noise(rng, 24) + 7 * smooth_noise(rng, 110))[..., None]
    return cv2.GaussianBlur(image, (0, 0), 0.8).clip(16, 255).astype(np.uint8)
