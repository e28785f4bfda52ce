"""`Selector`, and the attempts that run on it."""

from draftpick.selector.selector import Selector

__all__ = ["Selector"]
