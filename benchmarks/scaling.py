"""What ten times the files, the events or the tracks cost.

    python benchmarks/scaling.py [files] [events] [tracks] [--scale 0.5]

Each job runs at three sizes, each ten times the last. The ratio is that of the two largest,
start-up included, and is near 10 for a linear cost. The frames are tiny, so that separating them
hides little.
"""

import argparse
import shutil
import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from harness import COMMAND, RATE, record, timed

from rpca_bgsub.frames import Frame, PixelLayout, Separation
from rpca_bgsub.objects.tracking.rows import TRACK
from rpca_bgsub.objects.tracking.tracker import Tracker

SIDE = 64  # pixels of the square in which one object moves
VISIT, PAUSE = 15, 10  # frames with an object and without, which make one second
DISC = 240  # its grey level
EVENTS = "--event-gap 0.2 --pad 0.2 --outputs"


def visits(count: int, cells: int = 1) -> Iterator[np.ndarray]:
    """Grey frames of `count` seconds, in each of which a disc crosses each of `cells` squares."""
    random = np.random.default_rng(0)
    columns = int(np.ceil(np.sqrt(cells)))
    size = SIDE * columns, SIDE * -(-cells // columns)
    scene = cv2.resize(random.integers(40, 140, (16, 16), np.uint8), size)
    middles = SIDE * (np.array([divmod(cell, columns)[::-1] for cell in range(cells)]) + 0.5)
    for _ in range(count):
        yield from [scene] * (PAUSE // 2)
        way = random.uniform((28, -20), (30, 20), (cells, 2))
        for centres in np.linspace(middles - way, middles + way, VISIT).astype(int).tolist():
            frame = scene.copy()
            for centre in centres:
                cv2.circle(frame, centre, 5, DISC, cv2.FILLED)
            yield frame
        yield from [scene] * (PAUSE // 2)


def run(source: Path, out: Path, flags: str, events: int) -> float:
    seconds, _ = timed([*COMMAND, source, "--out-dir", out, *flags.split()])
    check(len((out / "timeline.csv").read_bytes().splitlines()) - 1, events)
    return seconds


def check(found: int, drawn: int) -> None:
    if abs(found - drawn) > 0.1 * drawn:
        sys.exit(f"found {found} events or tracks of {drawn}, so the times would mislead")


def files(folder: Path, count: int) -> dict[str, float]:
    clip, seconds = record(folder / "second.mp4", visits(1), "gray"), {}
    (camera := folder / "camera").mkdir()
    for number in range(count):
        start = datetime(2026, 3, 1, 22) + timedelta(seconds=number)
        shutil.copy(clip, camera / f"gate_{start:%Y%m%d_%H%M%S}.mp4")
    for name, flag in {"a batch": "--no-join", "a recording": ""}.items():
        job = camera, folder / name, f"{flag} {EVENTS} events,tracks", count
        seconds[f"files in {name}"] = run(*job)
        seconds[f"files in {name}, rerun"] = min(run(*job) for _ in range(3))
    return seconds


def events(folder: Path, count: int) -> dict[str, float]:
    """Each of these outputs also writes the timeline."""
    clip = record(folder / "visits.mp4", visits(count), "gray")
    return {
        f"events, `{name}`": run(clip, folder / name, f"{EVENTS} {name}", count)
        for name in ("events", "clips", "html")
    }


def tracks(folder: Path, count: int) -> dict[str, float]:
    """The tracker alone, on true masks."""
    return {
        "tracks in turn": track(list(visits(count)), count),
        "tracks at once": track(list(visits(1, count)), count),
    }


def track(images: list[np.ndarray], count: int) -> float:
    numbers, layout = set(), PixelLayout(*images[0].shape[::-1], "grey")
    frames = [
        Separation(Frame(n, n / RATE, (image,)), cv2.inRange(image, DISC, DISC), None)
        for n, image in enumerate(images)
    ]
    began = time.process_time()
    tracker = Tracker(lambda rows, _: numbers.update(rows[:, TRACK]), layout, RATE, None)
    for frame in frames:
        tracker.add(frame)
    tracker.finish()
    check(len(numbers), count)
    return time.process_time() - began


def main() -> None:
    parts = {"files": (files, 4), "events": (events, 10), "tracks": (tracks, 10)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    print("| | n | time for n | 10 n | 100 n | ratio |\n| --- |" + " ---: |" * 5)
    for job, least in (parts[name] for name in arguments.parts or parts):
        least, results = max(2, round(least * arguments.scale)), []
        for count in (least, least, 10 * least, 100 * least):  # the first run compiles
            with TemporaryDirectory() as scratch:
                results.append(job(Path(scratch), count))
        for name in results[0]:
            few, more, most = (result[name] for result in results[1:])
            ratio = most / more
            print(f"| {name} | {least} | {few:.3f} s | {more:.2f} s | {most:.2f} s | {ratio:.1f} |")


if __name__ == "__main__":
    main()
