import subprocess
import sys

import numpy as np

from vigor_core.video.encode import write_video

PROGRAM = """
import sys, av.logging
from vigor_core import Clip
av.logging.set_level(av.logging.ERROR)
print(sum(next(Clip.open(sys.argv[1]).pictures()).time == 0 for _ in range(100)))
"""


def test_leaving_a_video_half_read_does_not_hang_while_pyav_logs(tmp_path):
    """A hang would hold the GIL, so it takes another process to notice."""
    write_video(tmp_path / "a.mp4", np.random.default_rng(0).integers(0, 256, (12, 240, 320, 3), np.uint8))
    assert subprocess.check_output([sys.executable, "-c", PROGRAM, tmp_path / "a.mp4"], timeout=60).strip() == b"100"
