"""What the timed benchmarks share: running the command, and making clips for it."""

import csv
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

COMMAND = (sys.executable, "-m", "rpca_bgsub")
RATE = 25  # frames a second, as synth writes them


@dataclass(frozen=True)
class Run:
    frames: int
    seconds: float
    peak_mib: float
    failed: set[str]

    @property
    def speed(self) -> float:
        return self.frames / self.seconds

    def __str__(self) -> str:
        return f"{self.frames:6} frames, {self.speed:7.1f} frames/s, peak {self.peak_mib:.0f} MiB"


def timed(words: list, *, may_fail: bool = False, stdin: Path | None = None) -> tuple[float, float]:
    """A process's wall seconds, and the peak MiB of its largest member."""
    began = time.perf_counter()
    with Path(stdin or os.devnull).open("rb") as fed:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen(words, stdin=fed, **quiet)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode and not may_fail:
        sys.exit(f"failed: {shlex.join(map(str, words))}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def measure(source: Path, flags: list[str]) -> Run:
    with TemporaryDirectory() as out:
        words = [*COMMAND, source, "--out-dir", out, *flags]
        seconds, peak = timed(words, may_fail=source.is_dir())
        with Path(out, "summary.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
    failed = {Path(row["input"]).name for row in rows if row["status"] == "failed"}
    return Run(sum(int(row["frames"] or 0) for row in rows), seconds, peak, failed)


def walkers(path: Path, size: str, frames: int, seed: int = 0) -> Path:
    options = f"--scenario walkers --size {size} --frames {frames} --seed {seed}"
    subprocess.run([*COMMAND, "synth", path, *options.split()], check=True, capture_output=True)
    return path


def decoded(clip: Path, pixels: str = "yuv420p") -> list[np.ndarray]:
    with av.open(clip) as video:
        return [frame.to_ndarray(format=pixels) for frame in video.decode(video=0)]


def record(path: Path, frames: Iterable[np.ndarray], pixels: str = "yuv420p") -> Path:
    """Encode frames as a camera does: a keyframe every two seconds, and no B-frames."""
    coding = {"preset": "veryfast", "g": str(2 * RATE), "bf": "0", "sc_threshold": "0"}
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", RATE, coding)
        for number, array in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(array, pixels)
            if not number:
                stream.width, stream.height = frame.width, frame.height
            out.mux(stream.encode(frame))
        out.mux(stream.encode())
    return path


def looped(clip: Path, times: int, path: Path) -> Path:
    """Repeat a clip's packets, which is far quicker than drawing an hour."""
    with av.open(path, "w") as out, av.open(clip) as template:
        stream = out.add_stream_from_template(template.streams.video[0])
        for turn in range(times):
            with av.open(clip) as video:
                shift = turn * video.streams.video[0].duration
                for packet in filter(lambda packet: packet.size, video.demux(video=0)):
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    out.mux(packet)
    return path
