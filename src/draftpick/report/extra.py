"""The check for the packages that pages and pictures need."""

from importlib.util import find_spec

from draftpick.errors import DraftpickError


def require_extra(purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise DraftpickError(f"{purpose} needs the report extra: pip install 'draftpick[report]'")
