"""Measure what stands between the command and the machine's limit, on any clips. Linux only.

    python benchmarks/overheads.py CLIP... [--rounds 3]

Each figure is the median over rounds, whose runs take turns. The GIL's share needs py-spy.
"""

import argparse
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness import COMMAND, timed

DECODE = """import av, sys
video = av.open(sys.argv[1])
video.streams.video[0].thread_type = "AUTO"
for frame in video.decode(video=0): pass"""
SAMPLING_RATE = 100  # a second


def figures(clip, scratch):
    """All cores' speed over one's, the GIL's share, and a search's speed over the decoder's."""
    command = [*COMMAND, clip, "--out-dir", scratch / "out", "--overwrite"]
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    gain = timed([*one_core, *command])[0] / timed(command)[0]
    spy = ["py-spy", "record", "--gil", "--nonblocking", "-r", str(SAMPLING_RATE), "-f", "raw"]
    # py-spy may report a failure when it finds that the command has ended.
    seconds, _ = timed([*spy, "-o", scratch / "stacks", "--", *command], may_fail=True)
    held = sum(int(line.split()[-1]) for line in (scratch / "stacks").read_text().splitlines())
    decoding, _ = timed([sys.executable, "-c", DECODE, clip])
    search, _ = timed([*command, "--outputs", "events"])
    return gain, held / SAMPLING_RATE / seconds, decoding / search


def first_run(clip, scratch):
    """The seconds that a run with no compiled loops takes more than the next."""
    with TemporaryDirectory() as cache:
        command = ["env", f"NUMBA_CACHE_DIR={cache}", *COMMAND, clip, "--overwrite"]
        first, second = (timed([*command, "--out-dir", scratch / "out"])[0] for _ in range(2))
    return first - second


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print("| clip | all cores over one | the GIL is held | search over decoder | first run |")
    print("| --- |" + " ---: |" * 4)
    with TemporaryDirectory() as name:
        for clip in args.clips:
            timed([*COMMAND, clip, "--out-dir", Path(name, "warm-up"), "--end", "1"])
            rounds = [
                (*figures(clip, Path(name)), first_run(clip, Path(name)))
                for _ in range(args.rounds)
            ]
            row = "| {} | {:.2f} | {:.0%} | {:.2f} | +{:.1f} s |"
            print(row.format(clip.name, *map(median, zip(*rounds, strict=True))), flush=True)


if __name__ == "__main__":
    main()
