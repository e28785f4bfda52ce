"""Where a selector keeps what it learns. `Selector.open` is the way in; these are for tools around it."""

from draftpick.store.locations import DEFAULT_LOCATION, config_path, load_config, local_folder, reports_folder
from draftpick.store.opening import exists, set_retention

__all__ = [
    "DEFAULT_LOCATION",
    "config_path",
    "exists",
    "load_config",
    "local_folder",
    "reports_folder",
    "set_retention",
]
