"""Outcomes from files, tables to files, and agents from a folder of definitions.

Importing this package loads neither PyArrow nor NumPy: each name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from draftpick.files.definitions import read_agent_names as read_agent_names
    from draftpick.files.importing import Imported as Imported
    from draftpick.files.importing import import_outcomes as import_outcomes
    from draftpick.files.outcomes import checked_outcomes as checked_outcomes
    from draftpick.files.outcomes import read_outcomes as read_outcomes
    from draftpick.files.writing import write_table as write_table

_MODULES = {
    "Imported": "importing",
    "checked_outcomes": "outcomes",
    "import_outcomes": "importing",
    "read_agent_names": "definitions",
    "read_outcomes": "outcomes",
    "write_table": "writing",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
