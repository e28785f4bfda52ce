from collections.abc import Iterator
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["Clock", "Play", "Stage"]

@final
class Clock:
    def __new__(cls, now: float) -> Self: ...
    def read(self) -> float: ...

@final
class Stage:
    def __new__(cls, world: object, in_flight: int, seconds_apart: float) -> Self: ...

@final
class Play:
    def __new__(
        cls,
        stage: Stage,
        clock: Clock,
        player: object,
        reads_texts: bool,
        tasks: NDArray[np.int64],
        lucks: NDArray[np.float64],
        answered: NDArray[np.bool],
        later_lucks: Iterator[float] | None,
    ) -> Self: ...
    @property
    def assumed(self) -> int: ...
    def advance(self, count: int) -> int: ...
    def finish(self) -> bytes: ...
