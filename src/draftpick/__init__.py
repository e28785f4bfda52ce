"""draftpick decides which AI agent gets each task, and learns from the outcomes."""

from draftpick._core.engine import Pick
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
from draftpick.profiles import AgentProfile
from draftpick.selector import Selector
from draftpick.tables import aggregate, score, top_k

__version__ = "0.1.0"

__all__ = [
    "AgentProfile",
    "Config",
    "ConfigError",
    "DraftpickError",
    "InvalidPick",
    "InvalidValue",
    "NoAgentAvailable",
    "Pick",
    "PluginError",
    "Rule",
    "Selector",
    "StoreError",
    "TaskType",
    "UnknownAgent",
    "aggregate",
    "score",
    "top_k",
]
