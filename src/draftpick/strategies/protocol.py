"""What a strategy is: one method that puts a task's candidates in order."""

from collections.abc import Iterable, Iterator
from itertools import compress, repeat
from typing import NamedTuple, Protocol

from draftpick._core.engine import Request, WritePort


class Choice(NamedTuple):
    """A candidate, with the score and the reason that its pick will show."""

    agent: str
    score: float = 0.0
    reason: str = ""


class Handoff(NamedTuple):
    """An answer that has the strategy of this name choose instead."""

    strategy: str


class Candidates:
    """The names of the agents that could take a task now, in pool order.

    Iterating raises NoAgentAvailable if there is none. `limit` is how many choices are wanted; None is all.
    """

    _offered: tuple[Iterable[str], Iterable[int]] = (), ()

    def __init__(self, port: WritePort, request: Request, limit: int | None) -> None:
        self.port, self.limit, self._request = port, limit, request

    def __iter__(self) -> Iterator[str]:
        names = self.port.available(self._request)
        self._offered = names, repeat(True)
        return iter(names)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def mask(self, names: list[str]) -> bytearray:
        """Return a byte for each name: 1 for a candidate. In a large pool this is quicker than iterating."""
        mask = self.port.available_among(names, self._request)
        self._offered = names, mask
        return mask

    def draw(self) -> int:
        """Return 64 random bits that follow the selector's seed, and that a preview doesn't use up."""
        return self.port.draw(self._request)

    def offered(self, name: str) -> bool:
        """Return whether this agent was among the candidates when they were last read."""
        return name in compress(*self._offered)


class Strategy(Protocol):
    """A way to choose agents. Several threads may call it at once.

    One that also has `learn(settled)` is called with each outcome from then on, other processes' too.
    """

    def choose(self, request: Request, candidates: Candidates) -> Iterable[Choice] | Handoff:
        """Return candidates, best first. Those past `candidates.limit` may be left out."""
