"""How separating spends its memory: on samples first, then on frames under way."""

from dataclasses import dataclass
from typing import Self

from rpca_bgsub.background.scale import Scale
from rpca_bgsub.pipeline.sampler import Capacity

FEWEST = Capacity(samples=40, full=8)
MOST = Capacity(samples=112, full=32)  # more would cost time, and gain no quality
BATCH_PIXELS = 600_000  # small frames travel in batches, so that hand-overs cost little
FEWEST_BATCHES = 2  # in each stage at once
MOST_READERS = 4

# Measured bytes. Two models exist at once: the one in use, and the next.
MODEL_PER_WORKING_PIXEL = 140
COARSE_FIT_PER_CELL = 160  # for each sample
PREDICTION_PER_WORKING_PIXEL = 58  # a frame waits in two stages
TEXTURE_PER_VALUE = 2
TEXTURE_FIT_PER_VALUE = 7
DECODER_FRAMES = 24  # that a decoder may hold
FRAME_OVERHEAD = 2**17  # a decoded frame's margins, tables and objects, whatever its size


@dataclass(frozen=True)
class Plan:
    capacity: Capacity
    batch: int  # frames
    batches: int
    readers: int  # of the first window

    @classmethod
    def of(cls, scale: Scale, memory: int, threads: int) -> Self:
        """The samples do not depend on `threads`, and so the masks do not."""
        least, most = _bytes(scale, FEWEST), _bytes(scale, MOST)
        share = min(1, max(0, memory - least) / (most - least))
        capacity = Capacity(
            FEWEST.samples + int(share * (MOST.samples - FEWEST.samples)),
            FEWEST.full + int(share * (MOST.full - FEWEST.full)),
        )
        more = max(0, memory - most) // _batch_bytes(scale)
        batches = min(FEWEST_BATCHES + more, threads + 1)
        spare = memory - most - (batches - FEWEST_BATCHES) * _batch_bytes(scale)
        spare = max(0, spare) if threads > 1 else 0
        reader = DECODER_FRAMES * scale.layout.frame_bytes + FRAME_OVERHEAD
        readers = min(1 + spare // reader, threads, MOST_READERS)
        return cls(capacity, _batch(scale), batches, readers)


def least_memory(scale: Scale) -> int:
    return _bytes(scale, FEWEST)


def _batch(scale: Scale) -> int:
    return min(4, max(1, BATCH_PIXELS // (scale.layout.width * scale.layout.height)))


def _batch_bytes(scale: Scale) -> int:
    layout, working = scale.layout, scale.shape[0] * scale.shape[1]
    frame = 3 * layout.frame_bytes + layout.width * layout.height
    return _batch(scale) * (frame + PREDICTION_PER_WORKING_PIXEL * working)


def _sample_bytes(scale: Scale, capacity: Capacity) -> int:
    layout = scale.layout
    reduced = len(layout.shapes) * layout.dtype.itemsize * scale.shape[0] * scale.shape[1]
    return capacity.samples * reduced + (scale.step > 1) * capacity.full * layout.frame_bytes


def _bytes(scale: Scale, capacity: Capacity) -> int:
    total = 2 * MODEL_PER_WORKING_PIXEL * scale.shape[0] * scale.shape[1]
    total += capacity.samples * COARSE_FIT_PER_CELL * scale.cells[0] * scale.cells[1]
    if scale.step > 1:
        values = scale.layout.frame_bytes // scale.layout.dtype.itemsize
        total += (2 * TEXTURE_PER_VALUE + TEXTURE_FIT_PER_VALUE) * values
    return total + _sample_bytes(scale, capacity) + (FEWEST_BATCHES + 1) * _batch_bytes(scale)
