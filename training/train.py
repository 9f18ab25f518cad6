"""The loss, the optimiser's loop, and the export to ONNX."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from training.dataset import Fold, example
from training.network import OUTPUTS, SparseNet
from training.quantise import quantise

BATCH = 8
_MEASURED_FOLDS = 200  # on which the range of each layer is measured
_GHOST_WEIGHT = 6.0  # ghosts are this much rarer than objects, and neither is to be favoured


def train(folds: Sequence[Fold], steps: int, seed: int) -> SparseNet:
    """Muon for the convolutions and AdamW for the rest, with a warm-up and a linear decay."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = SparseNet()
    for parameter in network.parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.to(memory_format=torch.channels_last)
    inner = [p for name, p in network.named_parameters() if p.ndim == 4 and "head" not in name]
    others = [p for p in network.parameters() if not any(p is kernel for kernel in inner)]
    # Muon takes matrices, so it gets each kernel as a flat view of the same memory.
    flat = [_as_matrix(kernel.detach()) for kernel in inner]
    optimisers = (
        torch.optim.Muon(flat, lr=5e-3, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, lr=5e-3, weight_decay=0),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda n: min((n + 1) / 100, 1.005 - n / steps))
        for each in optimisers
    ]
    has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    began, recent = time.monotonic(), []
    for step in range(1, steps + 1):
        batch = [example(random, folds[n]) for n in random.integers(len(folds), size=BATCH)]
        inputs, labels = (torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True))
        with torch.autocast("cpu", enabled=has_bfloat16):
            logits = network(inputs.contiguous(memory_format=torch.channels_last))
        loss = _loss(logits.float().contiguous(), functional.pixel_unshuffle(labels, 2))
        network.zero_grad()
        loss.backward()
        for matrix, kernel in zip(flat, inner, strict=True):
            matrix.grad = _as_matrix(cast(Tensor, kernel.grad))
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        recent.append(loss.item())
        if step % 500 == 0:
            minutes = (time.monotonic() - began) / 60
            print(
                f"step {step} of {steps}: loss {np.mean(recent):.4f}, {minutes:.1f} min", flush=True
            )
            recent.clear()
    return network.eval()


def export(network: SparseNet, folds: Sequence[Fold], path: Path) -> None:
    random = np.random.default_rng(0)
    examples = np.stack([example(random, fold)[0] for fold in folds[:_MEASURED_FOLDS]])
    onnx.save(quantise(network, torch.from_numpy(examples)), path)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).reshape(len(kernel), -1)


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy for each output, and a Dice loss so that small objects count."""
    objects, shade, ghosts = logits.chunk(OUTPUTS, dim=1)
    cover, is_shade, ghost_cover = labels.chunk(OUTPUTS, dim=1)
    # People who label footage count an edge pixel as the object's, and a cut-out needs it.
    is_object = (2.5 * cover - 0.55).clamp(0, 1)
    entropy = functional.binary_cross_entropy_with_logits
    chance = objects.sigmoid()
    overlap, total = (t.sum(dim=(1, 2, 3)) for t in (chance * is_object, chance + is_object))
    dice = 1 - (2 * overlap + 20) / (total + 20)
    is_ghost = (ghost_cover > 0.5).float()
    weight = is_object * (1 + (_GHOST_WEIGHT - 1) * is_ghost)
    weight = weight / (weight.sum(dim=(1, 2, 3), keepdim=True) + 300).sqrt()
    side = entropy(ghosts, is_ghost, weight, reduction="sum") / (40 * len(labels))
    return 5 * entropy(objects, is_object) + dice.mean() + entropy(shade, is_shade) + 0.25 * side
