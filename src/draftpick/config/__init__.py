"""The settings of a selector, with the schema's names and defaults."""

from draftpick.config.built_in import BUILT_IN_TASK_TYPES, GENERAL
from draftpick.config.entries import Rule, TaskType
from draftpick.config.settings import EVERYONE, FORMULA, Config, config_or_default

__all__ = [
    "BUILT_IN_TASK_TYPES",
    "EVERYONE",
    "FORMULA",
    "GENERAL",
    "Config",
    "Rule",
    "TaskType",
    "config_or_default",
]
