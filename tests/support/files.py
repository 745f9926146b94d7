"""Videos as users' cameras, editors and converters save them."""

from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image


def encode(path, frames, codec="libx264", pixels="yuv420p", times=None, rotation=0, aspect=None, extra=None, **options):
    """`extra` gets the container before the video's track is added, and returns the packets of its own track."""
    flags = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=flags) as container:
        packets = extra(container) if extra else []
        stream = container.add_stream(
            codec, rate=16, options=options if "prores" in codec else {"crf": "14", **options}
        )
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt, stream.codec_context.time_base = pixels, Fraction(1, 160)
        if rotation:
            stream.set_display_rotation(rotation)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            frame.pts = 10 * index if times is None else int(times[index])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        container.mux(packets)


def animate(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, duration=62, **options)


def number(path, frames):
    path.mkdir()
    (path / "._1.png").write_bytes(b"left by macOS")
    for index, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(path / f"{index}.PNG", compress_level=1)


def cover_picture(container):
    stream = container.add_stream("mjpeg", rate=16, width=64, height=64, pix_fmt="yuvj420p")
    return stream.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8), format="rgb24")) + stream.encode()


def an_hour_of_audio(container):
    """Only its first and its last moment, which is all that the header goes by."""
    stream, packets = container.add_stream("pcm_s16le", rate=8000, layout="mono"), []
    for second in (0, 3600):
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = 8000, 8000 * second
        packets += stream.encode(frame)
    return packets


def joined(path, frames):
    """Two transport streams end to end, so that the clock starts again in the middle."""
    halves = []
    for half in np.array_split(frames, 2):
        encode(path, half)
        halves.append(path.read_bytes())
    path.write_bytes(b"".join(halves))


def exr_frames(path, frames):
    path.mkdir()
    for index, frame in enumerate(frames / np.float32(255)):
        linear = np.where(frame <= 0.04045, frame / 12.92, ((frame + 0.055) / 1.055) ** 2.4)
        image = av.VideoFrame(*frame.shape[1::-1], "gbrpf32le")
        for plane, channel in zip(image.planes, (1, 2, 0), strict=True):
            np.frombuffer(plane, np.float32).reshape(len(frame), -1)[:, : frame.shape[1]] = linear[..., channel]
        codec = av.CodecContext.create("exr", "w")
        codec.width, codec.height, codec.pix_fmt = image.width, image.height, "gbrpf32le"
        (path / f"shot.{index:04}.exr").write_bytes(b"".join(map(bytes, codec.encode(image) + codec.encode())))


def deep_frames(path, frames, suffix, white):
    path.mkdir()
    for index, frame in enumerate(frames):
        plain = (cv2.IMWRITE_TIFF_COMPRESSION, 1) if suffix == ".tif" else ()  # OpenCV 4 would lose negative values.
        cv2.imwrite(str(path / f"{index}{suffix}"), (frame[..., ::-1] / 255 * white).astype(type(white)), plain)


def cut_off(path, frames):
    (animate if path.suffix in (".gif", ".webp") else encode)(path, frames)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
