"""draftpick decides which AI agent gets each task, and learns from the outcomes."""

from draftpick.config import Config, Rule, TaskType
from draftpick.errors import (
    ConfigError,
    DraftpickError,
    InvalidPick,
    InvalidValue,
    NoAgentAvailable,
    PluginError,
    StoreError,
    UnknownAgent,
)
from draftpick.tables import aggregate, score, top_k

__version__ = "0.1.0"

__all__ = [
    "Config",
    "ConfigError",
    "DraftpickError",
    "InvalidPick",
    "InvalidValue",
    "NoAgentAvailable",
    "PluginError",
    "Rule",
    "StoreError",
    "TaskType",
    "UnknownAgent",
    "aggregate",
    "score",
    "top_k",
]
