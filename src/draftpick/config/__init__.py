"""The settings of a selector, with the schema's names and defaults."""

from draftpick.config.built_in import BUILT_IN_TASK_TYPES as BUILT_IN_TASK_TYPES
from draftpick.config.built_in import GENERAL as GENERAL
from draftpick.config.entries import Rule as Rule
from draftpick.config.entries import TaskType as TaskType
from draftpick.config.settings import EVERYONE as EVERYONE
from draftpick.config.settings import FORMULA as FORMULA
from draftpick.config.settings import Config as Config
from draftpick.config.settings import config_or_default as config_or_default
