"""A rendered shot for each name of a camera move."""

import cv2
import numpy as np

from vigor_core import Scene
from vigor_core.synthetic.scene import View
from vigor_core.synthetic.shots import camera

SIZE = (518, 294)
# For each move: the camera's turn about x, y and z, its shift in metres and the log of its zoom, over a whole shot.
_FORWARDS = {
    ("pan_right", "pan_left"): (0, 0.3, 0, 0, 0, 0, 0),
    ("tilt_up", "tilt_down"): (0.25, 0, 0, 0, 0, 0, 0),
    ("roll", None): (0, 0, 0.3, 0, 0, 0, 0),
    ("truck_right", "truck_left"): (0, 0, 0, 1.4, 0, 0, 0),
    ("pedestal_down", "pedestal_up"): (0, 0, 0, 0, 1.0, 0, 0),
    ("dolly_in", "dolly_out"): (0, 0, 0, 0, 0, 2.0, 0),
    ("zoom_in", "zoom_out"): (0, 0, 0, 0, 0, 0, 0.4),
    ("locked", "shake"): (0,) * 7,
}
_MOVES = {
    name: sign * np.array(way) for names, way in _FORWARDS.items() for name, sign in zip(names, (1, -1), strict=True)
}


def render_move(name, seed, speed=1.0, frames=28, subject=False):
    rng, scene, images = np.random.default_rng(seed), Scene(seed, subject=subject), []
    for phase in np.linspace(0, 1, frames):
        travel = speed * (phase - 0.5)
        if name.startswith("orbit"):
            view = camera("orbit", travel if name == "orbit_right" else -travel, SIZE, phase=phase)
        else:
            turn, shift, zoom = np.split(travel * _MOVES[name], [3, 6])
            turn = turn + rng.normal(0, 0.004 * speed, 3) * (name == "shake")
            view = View(cv2.Rodrigues(-turn)[0], shift, 0.8 * SIZE[0] * np.exp(zoom[0]), SIZE, phase=phase)
        images.append(scene.draw(view))
    return images
