"""A clip's sound, as a stream of blocks in the one form that is written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import av
import numpy as np

SAMPLE_RATE = 48_000
Sound = Iterator[np.ndarray]
"""Blocks (1 or 2 channels, samples) of float32 at `SAMPLE_RATE`. A silent clip has none."""


def layout_of(channels: int) -> str:
    return "mono" if channels == 1 else "stereo"


def audio_frame(block: np.ndarray, rate: int = SAMPLE_RATE) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block, np.float32), "fltp", layout_of(len(block)))
    frame.sample_rate = rate
    return frame


def sound_from(frames: Iterable[av.AudioFrame], start: float) -> Sound:
    """What is heard from `start` on, on the frames' own clock. Silence fills the time before the first of them."""
    if (first := next(rest := iter(frames), None)) is None:
        return
    channels = min(first.layout.nb_channels, 2)
    skip = round((start - (first.time or 0.0)) * SAMPLE_RATE)
    for left in range(-skip, 0, -SAMPLE_RATE):
        yield np.zeros((channels, min(left, SAMPLE_RATE)), np.float32)
    resampler = av.AudioResampler("fltp", layout_of(channels), SAMPLE_RATE)
    for frame in chain([first], rest, [None]):
        if frame is not None:
            frame.pts = None  # The samples simply follow each other, even where the clock of a joined file jumps.
        for resampled in resampler.resample(frame):
            if skip < resampled.samples:
                yield resampled.to_ndarray()[:, max(skip, 0) :]
            skip -= resampled.samples


@dataclass(frozen=True, eq=False)
class Waveform:
    """Sound in memory."""

    samples: np.ndarray
    """(channels, samples). Only the first two channels are heard."""
    rate: int

    def sound(self, start: float) -> Sound:
        seconds = range(0, self.samples.shape[1], self.rate)
        return sound_from((audio_frame(self.samples[:2, at : at + self.rate], self.rate) for at in seconds), start)
