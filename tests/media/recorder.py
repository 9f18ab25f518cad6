"""A small scene, and a recorder that stores it in the ways that real ones do."""

from fractions import Fraction

import av
import numpy as np

from rpca_bgsub import media

COUNT, WIDTH, HEIGHT, GROUP = 40, 96, 64, 8
H264 = {"crf": "12", "preset": "veryfast", "g": str(GROUP), "bf": "0", "sc_threshold": "0"}
B_FRAMES = H264 | {"bf": "3", "b_strategy": "0"}
HEVC = {"preset": "ultrafast", "x265-params": f"qp=10:keyint={GROUP}:log-level=none:pools=none"}
MJPEG = {"codec": "mjpeg", "pixels": "yuvj420p", "options": {"qmax": "2"}}


def make_scene():
    """Coloured ramps with a little noise, crossed by a white bar that tells each frame's number."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    ramps = np.dstack([20 + 2 * columns, 150 - 2 * rows, 40 + rows + columns])
    noise = np.random.default_rng(1).integers(-2, 3, (COUNT, HEIGHT, WIDTH, 1))
    frames = (ramps + noise).astype(np.uint8)
    for number, frame in enumerate(frames):
        frame[8:24, 2 * number : 2 * number + 8] = 250
    return frames


SCENE = make_scene()
GREY = np.ascontiguousarray(SCENE[..., 1])


def record(
    path, frames=SCENE, *, codec="libx264", pixels="yuv420p", options=H264, container=None,
    muxing=None, rate=25, times=None, source="rgb24", prepare=None, **tags,
):  # fmt: skip
    """Write frames to a file. `prepare(file, stream)` may add streams or a display matrix."""
    tick = tags.pop("time_base", Fraction(1, 90000) if times else 1 / Fraction(rate))
    with path.open("wb") as raw, av.open(raw, "w", container, container_options=muxing) as file:
        stream = file.add_stream(codec, rate, options=dict(options))
        encoder = stream.codec_context
        encoder.height, encoder.width = frames.shape[1:3]
        for name, value in {
            "pix_fmt": pixels,
            "time_base": tick,
            "thread_count": 1,
            **tags,
        }.items():
            setattr(encoder, name, value)
        if prepare:
            prepare(file, stream)
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), source)
            if pixels.startswith(("yuv", "nv", "uyvy", "yuyv")):
                full = "yuvj" in pixels or tags.get("color_range") == 2
                frame = frame.reformat(
                    format=pixels,
                    dst_colorspace={1: "itu709", 9: "bt2020"}.get(tags.get("colorspace"), "itu601"),
                    dst_color_range="JPEG" if full else "MPEG",
                    threads=1,
                )
            frame.pts, frame.time_base = round(times[number] / tick) if times else number, tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def extents(path):
    """The byte position and the size of each video packet."""
    with av.open(path) as file:
        return [(packet.pos, packet.size) for packet in file.demux(video=0) if packet.size]


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


class Reading:
    """A whole pass over an input, checked against a pass that wants only a few frames."""

    def __init__(self, path, **options):
        self.clip = media.open_clip(path, **options)
        self.frames = list(self.clip.frames())
        self.numbers = [frame.index for frame in self.frames]
        self.times = [frame.time for frame in self.frames]
        self.gaps = [frame.index for frame in self.frames if frame.after_gap]
        self.images = np.array([media.to_image(f.planes, self.clip) for f in self.frames])
        self.warnings = "\n".join(self.clip.warnings)
        wanted = (offer for offer in self.clip.offers() if offer.frame % 11 == 10)
        few = [(offer, planes) for offer in wanted if (planes := offer.load())]
        same = [f for f in self.frames if f.index % 11 == 10]
        for (offer, planes), full in zip(few, same, strict=True):
            assert (offer.frame, offer.time) == (full.index, full.time)
            assert all(map(np.array_equal, planes, full.planes))
        assert (np.diff(self.times) > 0).all()
        assert all(tuple(p.shape for p in f.planes) == self.clip.layout.shapes for f in self.frames)

    def shows(self, expected, tolerance=4.0):
        shown = [media.to_display(frame.planes, self.clip) for frame in self.frames]
        return looks_like(shown, expected, tolerance)


def looks_like(images, expected, tolerance=4.0):
    """Whether colours are right on average, and no frame has the bar in another's place."""
    assert np.shape(images) == np.shape(expected)
    errors = np.abs(np.array(images, float) - expected)
    return errors.mean(axis=(1, 2)).max() < tolerance and (errors.min(axis=-1) > 70).mean() < 1e-3


def decode(path, pixels="rgb24"):
    """Times and images, as another program would read them."""
    with av.open(f"file:{path}") as file:
        frames = list(file.decode(video=0))
    assert not any(frame.is_corrupt for frame in frames)
    return [f.time for f in frames], np.array([f.to_ndarray(format=pixels) for f in frames])
