"""Measure what an archive needs: flat cost with length, a memory ceiling that holds, and batches.

    python benchmarks/archive.py [length] [4k] [ceiling] [batch] [recording]
        [--scale 0.05] [--flags=...]

Exits with status 1 if a target is missed. `--scale` shortens the clips, for a trial.
"""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from harness import COMMAND, RATE, Run, decoded, looped, measure, record, timed, walkers

CEILING_CASES = (
    ("yuv420p", ""),
    ("yuv420p", "--outputs mask"),
    ("yuv420p", "--outputs all,cutout"),
    ("yuv420p", "--no-refine"),
    ("yuv444p10le", "--format tiff --outputs background,mask,residual"),
)


def length(folder: Path, scale: float, flags: list[str]) -> bool:
    minute = walkers(folder / "minute.mp4", "640x360", round(60 * RATE * scale))
    short, long = (measure(looped(minute, n, folder / f"{n}.mp4"), flags) for n in (6, 60))
    memory, pace = long.peak_mib / short.peak_mib, short.speed / long.speed
    print(f"six minutes: {short}\none hour:    {long}")
    print(f"  {memory:.2f} times the memory (at most 1.10), {pace:.2f} the time a frame (1.15)")
    return memory <= 1.10 and pace <= 1.15


def large(folder: Path, scale: float, flags: list[str]) -> bool:
    piece = walkers(folder / "piece.mp4", "3840x2160", max(4, round(100 * scale)))
    run = measure(looped(piece, 6, folder / "4k.mp4"), flags)
    print(f"4K:          {run} (at most 2048)")
    return run.peak_mib <= 2048


def ceiling(folder: Path, scale: float, flags: list[str]) -> bool:
    """Run demanding footage in the least memory that the command accepts for it."""
    source = walkers(folder / "source.mp4", "1920x1080", max(20, round(200 * scale)))
    held = []
    for pixels, options in CEILING_CASES:
        clip = folder / f"{pixels}.mp4"
        with av.open(source) as video, av.open(clip, "w") as out:
            hungry = {"preset": "ultrafast", "x264-params": "ref=16:bframes=3"}
            stream = out.add_stream(
                "libx264", RATE, hungry, width=1920, height=1080, pix_fmt=pixels
            )
            for frame in video.decode(video=0):
                out.mux(stream.encode(frame))
            out.mux(stream.encode())
        chosen = [*options.split(), "--hold", "1", *flags]
        words = [*COMMAND, clip, "--out-dir", folder / "refused", *chosen, "--memory", "1M"]
        refusal = subprocess.run(words, capture_output=True, text=True).stderr
        (least,) = re.findall(r"--memory (\d+)M or more", refusal)
        run = measure(clip, [*chosen, "--memory", f"{least}M"])
        print(f"1080p {pixels} {options}: peak {run.peak_mib:.0f} MiB (at most {least})")
        held.append(run.peak_mib <= int(least))
    return all(held)


def batch(folder: Path, scale: float, flags: list[str]) -> bool:
    clip = walkers(folder / "five-seconds.mp4", "640x360", 5 * RATE)
    whole = clip.read_bytes()
    damage = (b"", b"<html>Not found</html>", whole[:40], bytes(len(whole)))
    (archive := folder / "archive").mkdir()
    names = [f"{n:04}.mp4" for n in range(max(10, round(200 * scale)))]
    broken = {name: damage[n % len(damage)] for n, name in enumerate(names[::10])}
    for name in names:
        (archive / name).write_bytes(broken.get(name, whole))
    many = measure(archive, flags)
    one = measure(looped(clip, len(names) - len(broken), folder / "joined.mp4"), flags)
    exact = many.failed == set(broken)
    print(f"{len(names)} clips:   {many}\nas one clip: {one}")
    print(f"  {many.speed / one.speed:.0%} of the speed (at least 70%); failures exact: {exact}")
    return many.speed >= 0.7 * one.speed and exact


def recording(folder: Path, scale: float, flags: list[str]) -> bool:
    """An hour of one camera, as a recorder's ten-second files and as one file."""
    forth = decoded(walkers(folder / "ten-seconds.mp4", "640x360", 10 * RATE))
    # Walking back again makes the footage continuous, however often it is repeated.
    for name, frames in {"0": forth, "1": forth[::-1], "both": forth + forth[::-1]}.items():
        record(folder / f"{name}.mp4", frames)
    (camera := folder / "camera").mkdir()
    count = 2 * max(1, round(180 * scale))
    for number in range(count):
        start = datetime(2026, 3, 1, 22) + timedelta(seconds=10 * number)
        shutil.copy(folder / f"{number % 2}.mp4", camera / f"gate_{start:%Y%m%d_%H%M%S}.mp4")

    results = folder / "camera-results"
    seconds, peak = timed([*COMMAND, camera, "--out-dir", results, *flags])
    reports = [json.loads(file.read_bytes()) for file in results.glob("*/report.json")]
    many = Run(sum(report["frames"] for report in reports), seconds, peak, set())
    joined = sum(bool(report["recording"] and report["recording"]["next"]) for report in reports)
    one = measure(looped(folder / "both.mp4", count // 2, folder / "uncut.mp4"), flags)
    speed, memory = many.speed / one.speed, many.peak_mib / one.peak_mib
    print(f"{count} files:   {many}; {joined} of {count - 1} seams joined\nas one file: {one}")
    print(
        f"  {speed:.0%} of the speed (at least 85%), {memory:.2f} times the memory (at most 1.10)"
    )
    return speed >= 0.85 and memory <= 1.10 and joined == count - 1


def main() -> None:
    parts = {
        "length": length,
        "4k": large,
        "ceiling": ceiling,
        "batch": batch,
        "recording": recording,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--flags", type=shlex.split, default=[], help="for the command")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        measure(walkers(Path(scratch, "warm-up.mp4"), "640x360", 50), arguments.flags)  # compiles
        chosen = [parts[name] for name in arguments.parts or parts]
        met = [part(Path(scratch), arguments.scale, arguments.flags) for part in chosen]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
