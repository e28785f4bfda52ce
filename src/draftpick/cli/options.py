"""Options that several commands share."""

import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from draftpick.cli.output import print_json, say
from draftpick.config import Config
from draftpick.errors import DraftpickError
from draftpick.selector import Selector
from draftpick.store import DEFAULT_LOCATION, exists, load_config, project_store
from draftpick.store.budgets import NAMES as BUDGETS
from draftpick.store.interface import Spooled

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Result = TypeVar("Result")


class State:
    """What the shared options chose. A command gets it as its first argument from `with_state`."""

    def __init__(self) -> None:
        self.store = project_store()
        self.config_file: Path | None = None
        self.as_json = self.accept_data_loss = False
        self.settings: dict[str, Any] = {}  # fields of Config given as flags

    def config(self) -> Config:
        """Return the configuration from --config, or else the store's, with the flags laid over it."""
        config = Config.load(self.config_file) if self.config_file else load_config(self.store)
        return config.replace(**self.settings) if self.settings else config

    def open(self, **options: Any) -> Selector:
        """Open a selector on the store, which is created if need be. Use it in a `with` block."""
        config, flags = None, self.settings
        if self.config_file:  # Its budgets are for this command alone, as a flag's are.
            given = Config.load(self.config_file)
            config, flags = given.without(*BUDGETS), {name: getattr(given, name) for name in BUDGETS} | flags
        return Selector.open(
            self.store, config=config, overrides=flags, accept_data_loss=self.accept_data_loss, **options
        )

    def read(self, **options: Any) -> Selector:
        """Open a selector for a command that only reads: nothing is created or written."""
        return self.open(read_only=True, **options)

    def change(
        self,
        action: Callable[[Selector], Result],
        *,
        joining: Collection[str] = (),
        dry_run: bool = False,
        **options: Any,
    ) -> Result:
        """Do `action` on the store, so that a refusal neither creates that nor lets `joining` in.

        Where either could happen, the action is first rehearsed in memory.
        """

        def rehearse() -> None:
            with warnings.catch_warnings(action="ignore"), self.read(**options) as copy:
                action(copy)

        if is_new := not (dry_run or exists(self.store)):
            rehearse()
        selector = self.open(read_only=dry_run, **options)
        try:
            if not (is_new or dry_run) and joining and not set(joining) <= set(selector.agents):
                rehearse()
            return action(selector)
        finally:
            try:
                selector.close()
            except Spooled as error:  # A script would repeat a command that failed, which would count twice.
                warnings.warn(str(error), stacklevel=1)

    def print(self, data: object, line: str) -> None:
        """Print a command's result: `data` with --json, and otherwise the line."""
        if self.as_json:
            print_json(data)
        else:
            say(line)


def list_option(name: str, help: str) -> Decorator:
    """Return an option that takes names with commas between them."""

    def split(text: str) -> list[str]:
        names = [name for part in text.split(",") if (name := part.strip())]
        if not names:
            raise click.BadParameter("give at least one name")
        return list(dict.fromkeys(names))

    return click.option(name, type=split, metavar="A,B", help=help)


def complete_agent(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    with suppress(DraftpickError, OSError), ctx.ensure_object(State).read() as selector:
        return [agent for agent in selector.agents if agent.startswith(typed)]
    return []


def complete_task_type(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    with suppress(DraftpickError, OSError):
        kinds = ctx.ensure_object(State).config().task_types
        return [kind.type for kind in kinds if kind.type.startswith(typed)]
    return []


def stacked(*options: Decorator) -> Decorator:
    """Return one decorator that adds these options, in this order."""
    return lambda callback: reduce(lambda inner, option: option(inner), reversed(options), callback)


def _state_option(*names: str, **attributes: Any) -> Decorator:
    def keep(ctx: click.Context, option: click.Parameter, value: object) -> None:
        name = str(option.name)
        if value == "":
            raise click.BadParameter("it is empty")
        # Only the outermost command reads the environment, or it would undo an option given before.
        if value and (ctx.parent is None or ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE):
            setattr(ctx.ensure_object(State), name, value)

    return click.option(*names, expose_value=False, callback=keep, **attributes)


def _setting(*names: str, help: str, type: type = float) -> Decorator:
    def keep(ctx: click.Context, option: click.Parameter, value: float | None) -> None:
        if value is not None:
            ctx.ensure_object(State).settings[str(option.name)] = value

    return click.option(*names, type=type, expose_value=False, callback=keep, help=help)


# One that is given after a command's name wins over one before it.
shared_options = stacked(
    _state_option(
        "--store",
        metavar="FOLDER|URL",
        envvar="DRAFTPICK_STORE",
        help=f"A folder, or a redis:// URL.  [default: $DRAFTPICK_STORE, or the nearest {DEFAULT_LOCATION}]",
    ),
    _state_option(
        "--config",
        "config_file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A YAML, JSON or TOML configuration.  [default: config.yaml in the store's folder]",
    ),
    _state_option(
        "--accept-data-loss",
        is_flag=True,
        envvar="DRAFTPICK_ACCEPT_DATA_LOSS",
        help="Use a server whose settings can lose data, or a folder on a network disk.",
    ),
    _state_option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
)
# Also passes the `State` to the command, as its first argument.
with_state = stacked(shared_options, click.make_pass_decorator(State, ensure=True))

# These override the configuration, in `State.config`.
budget_options = stacked(
    _setting("--budget-per-task", help="Get the most success at this mean cost for a task."),
    _setting("--daily-budget", help="The most to spend in a UTC day."),
)
scoring_options = stacked(
    _setting("-c", "--exploration-constant", help="For uct: higher explores more.  [default: 1.414]"),
    _setting("--quality-weight", help="How much of a success's worth depends on its quality, 0 to 1."),
    _setting("--time-weight", help="Score lost for each second of mean duration."),
    _setting("--cost-weight", help="Score lost for each unit of mean cost."),
    budget_options,
    _setting("--relative-success", help="Spend the least that keeps this share of the best agent's success."),
    _setting("--max-escalations", type=int, help="Agents that may try a task after the first.  [default: 2]"),
)
