"""Names that differ only as a spreadsheet may have changed them."""

import unicodedata
import warnings
from collections.abc import Iterable

import pyarrow as pa

from draftpick.config import Config


def looks(name: str) -> str:
    """Return a key that is the same for all such names."""
    return unicodedata.normalize("NFKC", name).casefold().strip(" .")


def warn_of_lookalikes(outcomes: pa.Table, agents: Iterable[str], config: Config, stacklevel: int) -> None:
    """Warn of a new name that looks like a known one, since it would quietly start a history of its own."""
    for column, known in (("agent", agents), ("task_type", [kind.type for kind in config.task_types])):
        new = dict.fromkeys(outcomes[column].unique().to_pylist())
        by_looks = {}
        for name in known:
            by_looks[looks(name)] = name
            new.pop(name, None)
        for name in new:
            other = by_looks.setdefault(looks(name), name)
            if other != name:
                message = f"{column} {name!r} is kept apart from {other!r}: names are exact"
                warnings.warn(message, stacklevel=stacklevel + 1)
                break
