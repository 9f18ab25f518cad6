"""What a user can ask of the scene model."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rpca_bgsub import rpca
from rpca_bgsub.frames import ChunkRecord


@dataclass(frozen=True)
class SceneOptions:
    hold: float | None = None  # seconds, or infinity; None is 60 s or 300 frames, if longer
    sensitivity: float = 1.0
    min_area: int | None = None  # pixels; None follows the frame size
    roi: NDArray[np.bool_] | None = None
    refine: bool = True
    method: str = "pcp"
    lam: float | Literal["auto"] | None = None
    max_rank: int | None = None


def chunk_record(found: Any, first_frame: int, last_frame: int) -> ChunkRecord:
    return ChunkRecord(
        first_frame=first_frame,
        last_frame=last_frame,
        rank=int(found.rank),
        iterations=int(found.iterations),
        converged=bool(found.converged),
        residuals=tuple(map(float, found.residuals)),
        singular_values=tuple(map(float, found.singular_values)),
    )
