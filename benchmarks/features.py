"""Time everything else that users call, as whole processes, on a small and a large clip.

python benchmarks/features.py [WORD ...]     only the rows whose names hold one of the words

No peak reads lower than this process's own 100 MiB, and those of arrays include the mapped input.
"""

import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import tifffile
from harness import COMMAND, decoded, record, timed, walkers

import rpca_bgsub
from rpca_bgsub import rpca
from rpca_bgsub.outputs.table import OUTPUT_NAMES

KERNELS = Path(os.environ.get("NUMBA_CACHE_DIR") or rpca_bgsub.__path__[0]).absolute()
CLIPS = (("320x240", 250), ("1920x1080", 60))
FLAGS = (
    *(f"--outputs {name}" for name in (*OUTPUT_NAMES, "all", "overlay,tracks")),
    "--objects 4 --zone left=0,0,160,240 --pixel-size 1cm",
    "--format png",
    "--format tiff",
    "--reader opencv",
    "--roi 0,100,300,140 --ignore 0,0,50,240",
    "--background plate.png",
    "--sensitivity 2",
    "--min-area 1",
    "--hold forever",
    "--start 1 --end 2",
    "--memory 768M",
    "--no-refine",
    *(f"--method {method}" for method in rpca.METHODS[1:-1]),
    "--no-refine --method tensor",
    "--lambda auto",
    "--max-rank 1",
)
PICTURES = "frame.background, frame.foreground"
PROGRAMS = {
    "`separate`": "separate('clip.mp4', 'out')",
    "`separate_all`, four clips": "separate_all('batch', 'out')",
    "`stream`, masks": "for frame in stream('clip.mp4'): frame.mask",
    "`stream`, in RGB": f"for frame in stream('clip.mp4'): {PICTURES}",
    "`stream` on an array": f"for frame in stream(load('rgb.npy', 'r')): {PICTURES}",
    "`stream` on an iterator": f"for frame in stream(iter(load('rgb.npy', 'r'))): {PICTURES}",
    "`Subtractor`": "list(map(len, map(Subtractor().apply, load('rgb.npy', 'r'))))",
}
IMPORTS = (
    "from numpy import load; from rpca_bgsub import Subtractor, separate, separate_all, stream"
)


def make_inputs(size, frames):
    """Fill the working folder with the clip in every form, and with a finished result."""
    clip = walkers(Path("clip.mp4"), size, frames)
    timed([*COMMAND, clip, "--out-dir", "done", "--outputs", "background,mask,plate"])
    timed([*COMMAND, clip, "--out-dir", "tracked", "--outputs", "tracks"])
    shutil.copy("done/clip/plate.png", "plate.png")
    images = decoded(clip, "rgb24")
    np.save("rgb.npy", images)
    tifffile.imwrite("stack.tif", 7000 + 3 * np.array(decoded(clip, "gray"), np.uint16))
    record(Path("live.ts"), images, "rgb24")
    for name in ("jpg", "png", "batch", "recording"):
        Path(name).mkdir()
    for number, image in enumerate(images):
        for kind in ("jpg", "png"):
            cv2.imwrite(f"{kind}/{number}.{kind}", image[..., ::-1])
    for part in range(4):
        shutil.copy(clip, f"batch/{'abcd'[part]}.mp4")
        own = images[part * frames // 4 : (part + 1) * frames // 4]
        record(Path(f"recording/gate_{part:03}.mp4"), own, "rgb24")


def cases(size, frames):
    """Each row's name and command."""
    commands = {
        "defaults": "clip.mp4 --out-dir out",
        **{f"`{flags}`": f"clip.mp4 --out-dir out {flags}" for flags in FLAGS},
        "a folder of JPEG images": "jpg --out-dir out",
        "a folder of PNG images": "png --out-dir out",
        "a 16-bit TIFF stack": "stack.tif --out-dir out",
        "a batch of four clips": "batch --out-dir out",
        "the clip as a recording of four files": "recording --out-dir out",
        "a rerun that skips": "clip.mp4 --out-dir done --outputs mask",
        "`watch -`": "watch - --out-dir out",
        "`watch - --outputs clips`": "watch - --out-dir out --outputs clips",
        "`synth`": f"synth out/clip.mp4 --scenario walkers --size {size} --frames {frames}",
        "`score`, masks and background": "score done/clip --truth clip.mp4",
        "`score`, tracks": "score tracked/clip --truth clip.mp4",
        "`selftest`, on its own clips": "selftest",
        "`--help`": "--help",
    }
    for name, words in commands.items():
        yield name, [*COMMAND, *words.split()]
    for name, program in PROGRAMS.items():
        yield name, [sys.executable, "-c", f"{IMPORTS}\n{program}"]


def cost(command):
    """The cell of a row. A run that had to compile is made again."""
    while True:
        compiled = set(KERNELS.rglob("*.nbc"))
        seconds, peak = timed(command, stdin=Path("live.ts"))
        shutil.rmtree("out", ignore_errors=True)
        if set(KERNELS.rglob("*.nbc")) <= compiled:
            return f"{seconds:.1f} s | {peak:.0f}"


def main(words):
    rows = {}
    for size, frames in CLIPS:
        with TemporaryDirectory() as scratch, chdir(scratch):
            # A child begins with its parent's peak memory, so this process must stay small.
            with ProcessPoolExecutor(1) as maker:
                maker.submit(make_inputs, size, frames).result()
            for name, command in cases(size, frames):
                if not words or any(word in name for word in words):
                    rows.setdefault(name, []).append(cost(command))
    print("| |" + "".join(f" {size}, {frames} frames | peak MiB |" for size, frames in CLIPS))
    print("| --- |" + " ---: |" * 2 * len(CLIPS))
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
