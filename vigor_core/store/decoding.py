"""Give a video to clips that came as latents alone."""

from collections.abc import Callable, Iterable

import numpy as np

from ..util.errors import VigorError
from ..util.files import commit, temp_file
from ..util.progress import Progress, silent, with_progress
from ..util.tensor_files import read_tensors
from ..util.words import counted
from ..video.encode import write_video
from .entries import Entry

Decoder = Callable[..., np.ndarray]
"""From a stored Wan 2.1 latent to (T, H, W, 3) uint8 frames."""
_WAN_FPS = 16


def decode_missing(entries: Iterable[Entry], decode: Decoder | None, progress: Progress = silent) -> None:
    """Only those that never had a video. One that was deleted keeps its scores, which a new file would not."""
    missing = [entry for entry in entries if not entry.content and not entry.video.exists() and entry.latent_shape]
    if not missing:
        return
    if decode is None:
        raise VigorError(
            f"The store has only the latent of {counted(len(missing), 'video')} that this needs. Give Wan 2.1's VAE, "
            "wan_2.1_vae.safetensors, to decode them: connect it to vae, or name it with --vae."
        )
    for entry, _ in with_progress(missing, progress):
        with temp_file(entry.video.parent, ".mp4") as video:
            write_video(video, decode(read_tensors(entry.latent_file)[0]["latent"].float()), _WAN_FPS)
            commit(video, entry.video)
