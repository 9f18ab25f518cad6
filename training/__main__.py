"""Make the weights that ship with the package.

python -m training [--out FILE] [--scenes N] [--steps N] [--seed N]
"""

import argparse
import multiprocessing
from pathlib import Path

import cv2
import torch

from rpca_bgsub.foreground.network import WEIGHTS
from training.dataset import make_folds
from training.train import export, train


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(str(WEIGHTS)))
    parser.add_argument("--scenes", type=int, default=3600, help="each holds 3 MiB of memory")
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    seeds = [(arguments.seed, scene) for scene in range(arguments.scenes)]
    with multiprocessing.get_context("spawn").Pool() as pool:
        folds = [fold for scene in pool.imap(make_folds, seeds, 8) for fold in scene]
    # A network this small gains little from more threads, and one thread repeats exactly.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    export(train(folds, arguments.steps, arguments.seed), folds, arguments.out)
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
