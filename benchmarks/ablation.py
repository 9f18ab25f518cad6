"""What each step of the scene model contributes: the mean F with that step turned off.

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

import numpy as np
from quality import find_scenes

from rpca_bgsub import separate
from rpca_bgsub.evaluation.score import score


def no_gain(luma, *_):
    return np.ones_like(luma)


STEPS = {
    "nothing": {},
    "the light's time courses (PCP)": {"light.FAINTEST_COURSE": math.inf},
    "the smooth gain": {"model.smooth_gain": no_gain, "survey.smooth_gain": no_gain},
    "quiet frames and outlines in the plate": {
        "plate.UNREST": math.inf,
        "plate.SMALLEST_REGION": math.inf,
    },
    "alignment": {"chunks.LOCATED_SHARE": math.inf},
    "gusts as noise": {"noise._gusts": lambda survey: np.zeros_like(survey.covered)},
    "pooled evidence": {"evidence._weigh_cells": lambda *_: False},
    "the core test": {"masks.CORE_MASS": -math.inf, "masks.LONE_MASS": 0},
    "confirmation in time": {"masks.LONE_MASS": 0},
    "closing gaps and holes": {"masks._mended": lambda mask, _: mask.copy()},
    "trimming shadows": {"masks.without_shadows": lambda mask, *_: mask},
}


def f_measure(scene):
    with TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        return score(Path(separate(scene.clip, out, outputs="mask")["result"]), scene.truth).f


def main(folder, *words):
    scenes, full = list(find_scenes(Path(folder))), None
    print("| turned off | mean F | largest loss |\n| --- | ---: | --- |")
    for step, changes in STEPS.items():
        if full and words and not any(word in step for word in words):
            continue
        with ExitStack() as patches:
            for name, value in changes.items():
                patches.enter_context(patch(f"rpca_bgsub.scene.{name}", value))
            scores = {scene.name: f_measure(scene) for scene in scenes}
        full = full or scores
        worst = min(scores, key=lambda name: scores[name] - full[name])
        loss = f"{worst}, {full[worst]:.2f} to {scores[worst]:.2f}" if changes else ""
        print(f"| {step} | {fmean(scores.values()):.3f} | {loss} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
