"""draftpick decides which AI agent gets each task, and learns from the outcomes."""

__version__ = "0.2.0.dev0"

TYPE_CHECKING = False  # Type checkers take it for typing's, which is slow to import.
if TYPE_CHECKING:
    from draftpick import plugins as plugins
    from draftpick import reference as reference
    from draftpick import replay as replay
    from draftpick import report as report
    from draftpick._base.records import Outcome as Outcome
    from draftpick._base.records import Spending as Spending
    from draftpick._core.engine import Pick as Pick
    from draftpick._core.engine import Picked as Picked
    from draftpick._core.engine import Settled as Settled
    from draftpick.changes import Change as Change
    from draftpick.config import Config as Config
    from draftpick.config import Rule as Rule
    from draftpick.config import TaskType as TaskType
    from draftpick.errors import BudgetExhausted as BudgetExhausted
    from draftpick.errors import ConfigError as ConfigError
    from draftpick.errors import DraftpickError as DraftpickError
    from draftpick.errors import InvalidPick as InvalidPick
    from draftpick.errors import InvalidValue as InvalidValue
    from draftpick.errors import NoAgentAvailable as NoAgentAvailable
    from draftpick.errors import PluginError as PluginError
    from draftpick.errors import StoreError as StoreError
    from draftpick.errors import UnknownAgent as UnknownAgent
    from draftpick.profiles import AgentProfile as AgentProfile
    from draftpick.selector import Selector as Selector
    from draftpick.strategies.experiment import Experiment as Experiment
    from draftpick.tables import aggregate as aggregate
    from draftpick.tables import score as score
    from draftpick.tables import top_k as top_k
else:
    from importlib import import_module

    _NAMES = {
        "_base.records": "Outcome Spending",
        "_core.engine": "Pick Picked Settled",
        "changes": "Change",
        "config": "Config Rule TaskType",
        "errors": "BudgetExhausted ConfigError DraftpickError InvalidPick InvalidValue NoAgentAvailable "
        "PluginError StoreError UnknownAgent",
        "profiles": "AgentProfile",
        "selector": "Selector",
        "strategies.experiment": "Experiment",
        "tables": "aggregate score top_k",
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        """Load a name or a module on first use, so that a program pays only for what it uses."""
        if name in _HOMES:
            return globals().setdefault(name, getattr(import_module(f"{__name__}.{_HOMES[name]}"), name))
        if name.isidentifier() and not name.startswith("_"):
            try:
                return import_module(f"{__name__}.{name}")
            except ModuleNotFoundError as error:
                if error.name != f"{__name__}.{name}":
                    raise
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
