"""A piece of work to time."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Work(NamedTuple):
    """`run` does `operations` of them. The untimed `setup` comes first, and may return its argument."""

    name: str
    run: Callable[..., object]
    operations: int = 1
    setup: Callable[[], object] = lambda: None

    def arguments(self) -> tuple[object, ...]:
        argument = self.setup()
        return () if argument is None else (argument,)

    def seconds(self, clock: Callable[[], float] = time.perf_counter) -> float:
        arguments = self.arguments()
        start = clock()
        self.run(*arguments)
        return clock() - start


def repeated(name: str, call: Callable[[], object], times: int) -> Work:
    def run() -> None:
        for _ in range(times):
            call()

    return Work(name, run, times)
