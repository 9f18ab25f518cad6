"""What ten times the files, the events or the tracks cost.

    python benchmarks/scaling.py [files] [events] [tracks] [--scale 0.5]

Each job runs at three sizes, each ten times the last. The ratio is that of the two increases in
time, which leaves start-up out and is 10 for a linear cost. The frames are tiny, so that separating
them hides little.
"""

import argparse
import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from harness import COMMAND, RATE, record, timed

SIDE = 64  # pixels of the square in which one object moves
VISIT, PAUSE = 12, 13  # frames with an object and without, which make one second
EVENTS = "--event-gap 0.3 --pad 0.2 --outputs"


def visits(path: Path, count: int, cells: int = 1) -> Path:
    """`count` seconds, in each of which a disc crosses each of `cells` squares."""
    random = np.random.default_rng(0)
    columns = int(np.ceil(np.sqrt(cells)))
    shape = SIDE * -(-cells // columns), SIDE * columns
    scene = cv2.resize(random.integers(40, 140, (16, 16), np.uint8), shape[::-1])
    corners = SIDE * np.array([divmod(cell, columns)[::-1] for cell in range(cells)])

    def frames():
        for _ in range(count):
            yield from [scene] * (PAUSE // 2)
            ends = corners + random.integers(8, SIDE - 8, (2, cells, 2))
            for centres in np.linspace(*ends, VISIT).astype(int).tolist():
                frame = scene.copy()
                for centre in centres:
                    cv2.circle(frame, centre, 5, 240, cv2.FILLED)
                yield frame
            yield from [scene] * (RATE - VISIT - PAUSE // 2)

    return record(path, frames(), "gray")


def run(source: Path, out: Path, flags: str) -> float:
    return timed([*COMMAND, source, "--out-dir", out, *flags.split()])[0]


def files(folder: Path, count: int) -> dict[str, float]:
    clip, seconds = visits(folder / "second.mp4", 1), {}
    (camera := folder / "camera").mkdir()
    for number in range(count):
        start = datetime(2026, 3, 1, 22) + timedelta(seconds=number)
        shutil.copy(clip, camera / f"gate_{start:%Y%m%d_%H%M%S}.mp4")
    for name, flag in {"a batch": "--no-join", "a recording": ""}.items():
        job = camera, folder / name, f"{flag} {EVENTS} events,tracks"
        seconds[f"files in {name}"] = run(*job)
        seconds[f"files in {name}, rerun"] = min(run(*job) for _ in range(3))
    return seconds


def events(folder: Path, count: int) -> dict[str, float]:
    """Each of these outputs also writes the timeline."""
    clip = visits(folder / "visits.mp4", count)
    names = "events", "clips", "html"
    return {f"events, `{name}`": run(clip, folder / name, f"{EVENTS} {name}") for name in names}


def tracks(folder: Path, count: int) -> dict[str, float]:
    """The CPU time of the tracker's own thread."""
    seconds = {}
    for name, shape in {"in turn": (count, 1), "at once": (4, count)}.items():
        run(visits(folder / "visits.mp4", *shape), folder / name, "--outputs tracks")
        report = json.loads((folder / name / "visits/report.json").read_bytes())
        seconds[f"tracks {name}"] = report["output_cpu_seconds"]["tracks"]
    return seconds


def main() -> None:
    parts = {"files": (files, 4), "events": (events, 10), "tracks": (tracks, 4)}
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
            ratio = (most - more) / (more - few)
            print(f"| {name} | {least} | {few:.2f} s | {more:.2f} s | {most:.2f} s | {ratio:.1f} |")


if __name__ == "__main__":
    main()
