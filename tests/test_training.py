"""The generator of the network's training data, which needs no PyTorch, and the command."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from rpca_bgsub.foreground import network
from rpca_bgsub.foreground.features import CHANNELS, STEP, ZERO
from training.dataset import example, make_folds


def in_squares(maps):
    corners = [maps[:, y::2, x::2] for y in range(2) for x in range(2)]
    return np.concatenate(corners).transpose(1, 2, 0)


def test_a_seed_gives_the_same_examples():
    np.testing.assert_equal(make_folds((1, 5)), make_folds((1, 5)))


def test_the_shipped_weights_segment_scenes_that_they_were_not_trained_on():
    random, hits, total = np.random.default_rng(0), 0, 0
    for scene in range(12):
        for fold in make_folds((1, scene)):
            inputs, labels = example(random, fold)
            feed = np.rint(in_squares(inputs) / STEP + ZERO).astype(np.uint8)
            (output,) = network._session().run(None, {"features": feed[None]})
            masked, truth = output[0, ..., :4] > 127, in_squares(labels[:1]) > 0.5
            hits, total = hits + np.sum(masked & truth), total + masked.sum() + truth.sum()
    assert 2 * hits / total > 0.85


def test_the_weights_are_small():
    assert len(network.WEIGHTS.read_bytes()) < 2_000_000


@pytest.mark.skipif(not find_spec("torch"), reason="needs the extra 'training'")
def test_the_command_writes_weights_of_the_shipped_form(tmp_path, monkeypatch):
    words = ["-m", "training", "--scenes", "2", "--steps", "3", "--out", tmp_path / "new.onnx"]
    subprocess.run([sys.executable, *words], cwd=Path(__file__).parents[1], check=True)
    feed = {"features": np.zeros((1, 24, 40, 4 * CHANNELS), np.uint8)}
    shipped = network._session().run(None, feed)[0]
    monkeypatch.setattr(network, "WEIGHTS", tmp_path / "new.onnx")
    new = network._session.__wrapped__().run(None, feed)[0]
    assert new.shape == shipped.shape == (1, 24, 40, 16)
