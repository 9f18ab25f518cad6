"""A small U-Net with three logits for each pixel: object, shade, and object in the background."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rpca_bgsub.foreground.features import CHANNELS

# Channels at strides 2, 4, 8 and 16. Multiples of 16 fill the processor's vector registers.
WIDTHS = (16, 32, 48, 64)
_DILATIONS = ((), (1,), (1, 1), (1, 2, 1))  # of the residual layers on the way down
OUTPUTS = 3


class SparseNet(nn.Module):
    """Gives its logits at half size, four to a channel."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_layer(before, width, side=2), *(_Residual(width, d) for d in dilations))
            for (before, width), dilations in zip(
                pairwise((CHANNELS, *WIDTHS)), _DILATIONS, strict=True
            )
        )
        self.narrow = nn.ModuleList(nn.Conv2d(wide, slim, 1) for slim, wide in pairwise(WIDTHS))
        self.up = nn.ModuleList(_Residual(width, 1) for width in WIDTHS[:-1])
        # A second look at the inputs keeps each pixel's own evidence, for an exact outline.
        self.detail = _layer(CHANNELS, WIDTHS[0], side=2)
        self.head = nn.Conv2d(WIDTHS[0], 4 * OUTPUTS, 1)

    def forward(self, maps: Tensor) -> Tensor:
        skips, detail = [], self.detail(maps)
        for level in self.down:
            skips.append(maps := level(maps))
        for index in reversed(range(len(self.up))):
            context = nn.functional.interpolate(self.narrow[index](maps), scale_factor=2.0)
            maps = self.up[index](skips[index] + context)
        return self.head(maps + detail)


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.layer = _layer(width, width, side=3, dilation=dilation)[:2]

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu(maps + self.layer(maps))


def _layer(before: int, width: int, *, side: int, dilation: int = 1) -> nn.Sequential:
    """A 3x3 convolution that keeps the size, or a 2x2 one that halves it."""
    stride, padding = (1, dilation) if side == 3 else (2, 0)
    convolution = nn.Conv2d(before, width, side, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))
