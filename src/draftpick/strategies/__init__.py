"""Strategies that are written in Python: what one is, and how it gets its name."""

from draftpick._core.engine import Request
from draftpick.strategies.protocol import Candidates, Choice, Handoff, Strategy
from draftpick.strategies.registry import register_strategy

__all__ = ["Candidates", "Choice", "Handoff", "Request", "Strategy", "register_strategy"]
