"""What each step of the method contributes: the F-measure with that step turned off.

python benchmarks/ablation.py FOLDER [WORD ...]     labelled clips, as for quality.py
"""

import math
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np
from quality import find_scenes

from rpca_bgsub import separate
from rpca_bgsub.evaluation.score import score


def no_gain(luma, *_):
    return np.ones_like(luma)


def threshold(picture, background, noise, *_):
    """The classical sparse step, in the network's place. It cannot tell a ghost from an object."""
    luma, blue, red = picture - background
    excess = np.hypot(luma / (3 * noise[0] + 8), np.hypot(blue, red) / (3 * noise[1] + 6))
    logits = 6 * (cv2.medianBlur(excess, 3) - 1)
    return np.stack([logits, np.full_like(logits, -2)])


NO_BASIS = {"background.light.FAINTEST_COMPONENT": math.inf}
NO_GAIN = {"background.model.smooth_gain": no_gain, "background.first_guess.smooth_gain": no_gain}
STEPS = {
    "nothing": {},
    "the network, for a threshold": {
        "foreground.network.run_network": threshold,
        "foreground.segmenter.run_network": threshold,
    },
    "the temporal basis (PCP)": NO_BASIS,
    "the smooth gain": NO_GAIN,
    "both: a background of rank one": NO_BASIS | NO_GAIN,
    "the votes on the plate": {"background.plate.GHOST_WEIGHT": 0},
    "the test for dynamic background": {"background.dynamic.UNREST": math.inf},
}


def f_measure(scene):
    with TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        return score(Path(separate(scene.clip, out, outputs="mask")["result"]), scene.truth).f


def main(folder, *words):
    scenes, full = list(find_scenes(Path(folder))), None
    print("| turned off | mean F | largest losses |\n| --- | ---: | --- |")
    for step, changes in STEPS.items():
        if full and words and not any(word in step for word in words):
            continue
        with ExitStack() as patches:
            for name, value in changes.items():
                patches.enter_context(patch(f"rpca_bgsub.{name}", value))
            scores = {scene.name: f_measure(scene) for scene in scenes}
        full = full or scores
        worst = sorted(scores, key=lambda name: scores[name] - full[name])[: 2 * bool(changes)]
        losses = "; ".join(f"{name}, {full[name]:.2f} to {scores[name]:.2f}" for name in worst)
        print(f"| {step} | {fmean(scores.values()):.3f} | {losses} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
