"""Textbook Robust PCA on full-size chunks: the background is L and the foreground is |S|."""

from collections.abc import Callable, Generator, Iterator
from functools import reduce
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub import rpca
from rpca_bgsub.frames import ChunkRecord, Frame, PixelLayout, Planes, Separation
from rpca_bgsub.pipeline.options import SceneOptions, require_two_frames

LONGEST_CHUNK = 300  # frames; light changes too much over longer ones for a low rank
SHORTEST_CHUNK = 8  # frames; fewer cannot outvote an object
NOISE_DEVIATIONS = 5.0  # Gaussian noise passes this in under one pixel in a million
FAINTEST_SHARE = 0.04  # of the picture's range; below it lie rounding and compression
_CACHED_ROWS = 1024  # of the longest chunk's matrix, that fit the cache


def frame_memory(layout: PixelLayout, method: str) -> int:
    """Bytes that each frame of a chunk costs: its column in each matrix, and frames in waiting."""
    entries = layout.frame_bytes // layout.dtype.itemsize
    solved = len(layout.shapes) * layout.width * layout.height if method == "tensor" else entries
    return 4 * (entries + rpca.PEAK_ARRAYS[method] * solved) + 3 * layout.frame_bytes


def separate_chunks(
    frames: Iterator[Frame],
    layout: PixelLayout,
    options: SceneOptions,
    *,
    memory: int,
    threads: int,
    on_chunk: Callable[[ChunkRecord], None],
) -> Generator[Separation, None, None]:
    length = min(LONGEST_CHUNK, memory // frame_memory(layout, options.method))
    for chunk in _chunks(frames, length):
        require_two_frames(len(chunk))
        matrix = _stack(chunk, layout)
        solution, low_rank = _solve(matrix, layout, options, threads)
        on_chunk(ChunkRecord.of(solution, chunk[0].index, chunk[-1].index))
        threshold = _noise_threshold(matrix, low_rank) / options.sensitivity
        del matrix, solution
        for frame, background in zip(chunk, _transposed(low_rank), strict=True):
            behind = _unstack(background, layout)
            sparse = [
                np.abs(np.subtract(plane, black, dtype=np.float32) - low)
                for plane, black, low in zip(frame.planes, layout.black, behind, strict=True)
            ]
            mask = _support(sparse, threshold)
            if options.roi is not None:
                mask *= options.roi
            if layout.model == "yuv":  # a magnitude has no hue
                sparse[1][:] = sparse[2][:] = 0
            yield Separation(frame, mask, _picture(behind, layout), _picture(sparse, layout))
        del low_rank, background, behind


def _solve(
    matrix: NDArray[np.float32], layout: PixelLayout, options: SceneOptions, threads: int
) -> tuple["rpca.Decomposition | rpca.TensorDecomposition", NDArray[np.float32]]:
    """The solver's result, and L laid out as the matrix is."""
    if options.method != "tensor" or layout.model == "grey":
        solution = rpca.solve(
            options.method, matrix, lam=options.lam, max_rank=options.max_rank, threads=threads
        )
        return solution, solution.low_rank
    from rpca_bgsub.rpca.tensor import solve_tensor  # Numba loads only with a solver

    # Pixels by frames by colours, in the order in which the solver holds them.
    tensor = np.empty((layout.height, layout.width, 3, matrix.shape[1]), np.float32)
    steps = ((1, 1), layout.chroma_step, layout.chroma_step)
    for colour, plane in enumerate(_unstack(matrix, layout)):
        across, down = steps[colour]
        for row, column in np.ndindex(down, across):
            pixels = tensor[row::down, column::across, colour]
            pixels[:] = plane[: len(pixels), : pixels.shape[1]]
    tubal = solve_tensor(
        tensor.reshape(-1, *tensor.shape[2:]).swapaxes(1, 2),
        lam=options.lam,
        max_rank=options.max_rank,
        threads=threads,
    )
    low_rank, planes = np.empty_like(matrix), tubal.low_rank.swapaxes(1, 2).reshape(tensor.shape)
    for colour, plane in enumerate(_unstack(low_rank, layout)):
        across, down = steps[colour]
        plane[:] = planes[::down, ::across, colour]
    return tubal, low_rank


def _chunks(frames: Iterator[Frame], length: int) -> Iterator[list[Frame]]:
    """Cut frames into chunks of at most `length`, none of which is a short remainder."""
    waiting = list(islice(frames, 2 * length))
    while waiting:
        parts = -(-len(waiting) // length)
        size = -(-len(waiting) // parts)
        yield waiting[:size]
        waiting = waiting[size:] + list(islice(frames, size))


def _stack(chunk: list[Frame], layout: PixelLayout) -> NDArray[np.float32]:
    """One column for each frame, with black at zero."""
    matrix = np.empty((sum(h * w for h, w in layout.shapes), len(chunk)), np.float32)
    parts = _unstack(matrix, layout)
    for plane, (rows, black) in enumerate(zip(parts, layout.black, strict=True)):
        rows[:] = np.stack([frame.planes[plane] for frame in chunk]).transpose(1, 2, 0)
        rows -= black
    return matrix


def _unstack(rows: NDArray[np.float32], layout: PixelLayout) -> list[NDArray[np.float32]]:
    parts = np.split(rows, np.cumsum([h * w for h, w in layout.shapes])[:-1])
    return [p.reshape(s + rows.shape[1:]) for p, s in zip(parts, layout.shapes, strict=True)]


def _transposed(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Taking the columns one by one would read the whole matrix for each."""
    result = np.empty(matrix.shape[::-1], matrix.dtype)
    for first in range(0, len(matrix), _CACHED_ROWS):
        result[:, first : first + _CACHED_ROWS] = matrix[first : first + _CACHED_ROWS].T
    return result


def _picture(planes: list[NDArray[np.float32]], layout: PixelLayout) -> Planes:
    return tuple(
        np.clip(plane + (black + 0.5), 0, 2**layout.bits - 1).astype(layout.dtype)
        for plane, black in zip(planes, layout.black, strict=True)
    )


def _noise_threshold(matrix: NDArray[np.float32], low_rank: NDArray[np.float32]) -> float:
    rows = np.s_[:: 1 + len(matrix) // 2000]
    # L meets about half of a noisy matrix exactly, so the noise is read from changes in time.
    deviation = 1.05 * np.median(np.abs(np.diff(matrix[rows] - low_rank[rows], axis=1)))
    return float(max(NOISE_DEVIATIONS * deviation, FAINTEST_SHARE * np.ptp(matrix[rows]), 1))


def _support(planes: list[NDArray[np.float32]], threshold: float) -> NDArray[np.uint8]:
    size = planes[0].shape[::-1]
    largest = reduce(np.maximum, (cv2.resize(plane, size) for plane in planes))
    return (largest > threshold).view(np.uint8) * np.uint8(255)
