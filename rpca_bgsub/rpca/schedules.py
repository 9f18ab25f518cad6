"""How the augmented Lagrangian loop moves μ and the multiplier, and when it may stop.

The primal residual is ‖M − L − S‖/‖M‖, and the dual residual μ‖S − S_before‖/‖Y‖. The optimum is
where both vanish. A large μ makes the first small whether or not the second is.
"""

import math
from typing import NamedTuple, Protocol

TEXTBOOK_GROWTH = 1.5
NONCONVEX_GROWTH = 1.1  # slow enough to recover 40% corruption with the minimax concave penalty
MOST_GROWTH = 1e7  # of μ over the whole run, when it grows steadily
EXACT_GROWTH = 2.0
FAST = 1.5
BAL = 1.0
DT = 1.0
POW = 0.5


class Progress(NamedTuple):
    primal: float
    dual: float
    capped: bool  # whether max_rank cut off a singular value


class Move(NamedTuple):
    growth: float
    advance: bool = True


class Schedule(Protocol):
    def move(self, last: Progress) -> Move: ...

    def done(self, last: Progress) -> bool: ...


class Steady:
    def __init__(self, tol: float, growth: float) -> None:
        self._tol = tol
        self._growth = growth
        self._room = MOST_GROWTH

    def move(self, last: Progress) -> Move:
        growth = min(self._growth, self._room)
        self._room /= growth
        return Move(growth)

    def done(self, last: Progress) -> bool:
        return last.primal < self._tol


class Balanced:
    def __init__(self, tol: float) -> None:
        self._tol = tol

    def move(self, last: Progress) -> Move:
        if last.capped:
            return Move(1.2)
        return Move(FAST if last.dual <= BAL * max(last.primal, self._tol) ** POW else 1)

    def done(self, last: Progress) -> bool:
        return last.primal < self._tol and (last.capped or last.dual < DT * math.sqrt(self._tol))


class Exact(Balanced):
    def move(self, last: Progress) -> Move:
        solved = last.dual < math.sqrt(self._tol)
        return Move(EXACT_GROWTH if solved else 1, advance=solved)
