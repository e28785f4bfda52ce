"""Every error that draftpick raises, and the log for those that it only reports."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger

# Past this many names a suggestion would take longer than the user cares to wait.
_MOST_NAMES_COMPARED = 20_000


class DraftpickError(Exception):
    """The base of all the others."""


class InvalidValue(DraftpickError, ValueError):
    """An argument, a table or a file holds a bad value. Nothing was changed."""


class ConfigError(InvalidValue):
    """The configuration is wrong."""


class UnknownAgent(InvalidValue):
    """The selector has no agent of this name."""


class InvalidPick(InvalidValue):
    """The pick is malformed, too old to settle, or from another selector or store."""


class NoAgentAvailable(DraftpickError):
    """Nobody can take the task. `retry_after` is the seconds until a pause ends, or None."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class BudgetExhausted(NoAgentAvailable):
    """The day's budget has no room for the task. `retry_after` is the seconds until the next UTC day."""


class StoreError(DraftpickError):
    """The store can't be opened, read or written."""


class PluginError(DraftpickError):
    """A plugin is malformed, raised, or gave an answer that can't be used."""


class UnknownPlugin(InvalidValue, KeyError):
    """No plugin has this name."""

    __str__ = Exception.__str__  # A KeyError would put its message in quotes.


def logger(name: str) -> "Logger":
    """Return a logger. Call it when there is something to log: `logging` is slow to import."""
    import logging

    return logging.getLogger(name)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return the end of a message that names the nearest known name, or "" when none is near."""
    from difflib import get_close_matches

    by_folded = {other.casefold(): other for other in islice(known, _MOST_NAMES_COMPARED)}
    nearest = get_close_matches(name[:100].casefold(), by_folded, n=1, cutoff=0.5)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
