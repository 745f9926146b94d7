import av
import numpy as np
import pytest

from vigor_core import Clip
from vigor_core.video.encode import write_clip, write_video


@pytest.mark.parametrize(("transfer", "kept"), [(18, (18, 9)), (16, (16, 9)), (1, (2, 2))])
def test_an_hdr_video_that_is_encoded_again_is_still_marked_so(tmp_path, transfer, kept):
    like = av.VideoFrame(2, 2)
    like.color_trc, like.color_primaries = transfer, 9
    write_video(tmp_path / "a.mp4", np.zeros((3, 64, 64, 3), np.uint8), colours_of=like)
    write_clip(tmp_path / "b.mp4", Clip.open(tmp_path / "a.mp4"))
    with av.open(tmp_path / "b.mp4") as container:
        frame = next(container.decode(video=0))
    assert (frame.color_trc, frame.color_primaries) == kept
