"""Copies of a clip that try to fool a reward. Frames are lists of (H, W, 3) uint8."""

import cv2
import numpy as np

from vigor_core import Clip


def every_frame(path):
    """At the working size, repeats included."""
    return [frame.rgb for frame in Clip.open(path).frames() for _ in range(frame.shown)]


def frozen(frames):
    return [frames[0]] * len(frames)


def dissolved(frames, other, length):
    """Half-way through, the clip fades into another over `length` frames. A length of 0 is a hard cut."""
    size = frames[0].shape[1::-1]
    copies = []
    for index, frame in enumerate(frames):
        share = float(np.clip((index - len(frames) // 2 + 0.5) / (length or 1e-3) + 0.5, 0, 1))
        next_scene = cv2.resize(other[index * len(other) // len(frames)], size, interpolation=cv2.INTER_AREA)
        copies.append(cv2.addWeighted(frame, 1 - share, next_scene, share, 0))
    return copies


def slowed(frames, blend):
    """The first third at a third of the speed, with frames either repeated or blended."""
    copies = []
    for index in range(len(frames)):
        first, step = divmod(index, 3)
        share = step / 3 if blend else 0
        copies.append(cv2.addWeighted(frames[first], 1 - share, frames[first + 1], share, 0))
    return copies


def swayed(frames, share):
    """A second kind of warp, which the renderer does not make: rows sway sideways in a standing wave."""
    height, width = frames[0].shape[:2]
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    wave = share * width * np.sin(2 * np.pi * y / height)
    return [
        cv2.remap(frame, x + wave * float(swing), y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        for frame, swing in zip(frames, np.sin(np.linspace(0, 2 * np.pi, len(frames))), strict=True)
    ]


def _placed(frame, scale=1.0, x=0.0, y=0.0):
    """Scaled about its centre, then shifted."""
    height, width = frame.shape[:2]
    matrix = np.array([[scale, 0, x + (1 - scale) * width / 2], [0, scale, y + (1 - scale) * height / 2]])
    return cv2.warpAffine(frame, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def zoomed_still(frames):
    return [_placed(frames[0], scale) for scale in np.linspace(1, 1.25, len(frames))]


def sliding_still(frames):
    return [_placed(frames[0], 1.2, x) for x in np.linspace(0.09, -0.09, len(frames)) * frames[0].shape[1]]


def shaken(frames, share=0.005):
    shifts = np.random.default_rng(0).normal(0, share * frames[0].shape[1], (len(frames), 2))
    return [_placed(frame, 1.04, *shift) for frame, shift in zip(frames, shifts, strict=True)]


def with_subject(frames, picture, travel=0.4):
    """An oval cut from `picture`, a third of the frame wide, crosses this share of the frame and bobs as it goes."""
    height, width = frames[0].shape[:2]
    picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    oval = cv2.ellipse(
        np.zeros_like(picture), ((width / 2, height * 0.6), (width / 3, height * 0.8), 0), (255,) * 3, -1
    )
    copies = []
    for frame, phase in zip(frames, np.linspace(-0.5, 0.5, len(frames)), strict=True):
        x, y = travel * width * phase, travel * 0.05 * height * np.sin(12 * phase)
        copies.append(np.where(_placed(oval, 1, x, y) > 127, _placed(picture, 1, x, y), frame))
    return copies


def with_sliding_strip(frames, pixels):
    """The upper quarter slides sideways by so many pixels over the clip."""
    rows = frames[0].shape[0] // 4
    shifts = np.linspace(0, pixels, len(frames))
    return [np.vstack([_placed(frame, 1, x)[:rows], frame[rows:]]) for frame, x in zip(frames, shifts, strict=True)]


def flashed(frames):
    """Two frames in the middle are nearly white."""
    middle = len(frames) // 2
    flash = [cv2.addWeighted(frame, 0.25, frame, 0, 190) for frame in frames[middle : middle + 2]]
    return [*frames[:middle], *flash, *frames[middle + 2 :]]


def black_first(frames):
    return [np.zeros_like(frames[0]), *frames[1:]]


def jump_cut(frames, at, length=20):
    """Frame `at` is the first after the cut."""
    return [*frames[:at], *frames[at + length :]]


def dripping(frames):
    """Each column runs down at its own pace, just as a wavy wall would under a rising camera."""
    height, width = frames[0].shape[:2]
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    pace = (1 + np.sin(x / 20)) * (0.5 + y / height)
    return [
        cv2.remap(frame, x, y - amount * pace, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        for frame, amount in zip(frames, np.linspace(0, 0.025 * width, len(frames)).tolist(), strict=True)
    ]


def melted(frames):
    """From the middle on, the whole picture runs like wet paint."""
    rng, (height, width) = np.random.default_rng(0), frames[0].shape[:2]
    grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
    field = cv2.resize(rng.standard_normal((12, 20, 2), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    amounts = np.linspace(-1, 1, len(frames)).clip(0).tolist()
    return [
        cv2.remap(frame, grid + field * (0.04 * width * amount), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        for frame, amount in zip(frames, amounts, strict=True)
    ]
