"""Where a selector keeps what it learns. `Selector.open` is the way in; these are for tools around it."""

from draftpick.store.local.decision_log import find_pick, is_outcome_log
from draftpick.store.local.gitignore import ignore_in_git
from draftpick.store.locations import (
    DEFAULT_LOCATION,
    config_path,
    load_config,
    local_folder,
    names_a_store,
    project_store,
    reports_folder,
)
from draftpick.store.opening import clear_budgets, exists, set_history_limit, set_retention
from draftpick.store.repair import Repaired, repair_into

__all__ = [
    "DEFAULT_LOCATION",
    "Repaired",
    "clear_budgets",
    "config_path",
    "exists",
    "find_pick",
    "ignore_in_git",
    "is_outcome_log",
    "load_config",
    "local_folder",
    "names_a_store",
    "project_store",
    "repair_into",
    "reports_folder",
    "set_history_limit",
    "set_retention",
]
