"""The front door, and the only place where the parts are wired together."""

import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from draftpick import pool, reasons
from draftpick._base import checks
from draftpick._base.note_keys import INGEST_KEYS
from draftpick._base.records import Commit, Ingested, Outcome, Spending, StoreStatus
from draftpick._core.engine import (
    STRATEGIES,
    Core,
    Engine,
    Events,
    Pick,
    Picked,
    Request,
    Settled,
    Task,
    WritePort,
    pick_of_id,
)
from draftpick.changes import Change, announce
from draftpick.classify import Classifier
from draftpick.config import Config, config_or_default
from draftpick.config.strategy import default_strategy, warn_of_ignored
from draftpick.errors import ConfigError, InvalidValue
from draftpick.pool import Agents, Named
from draftpick.selector.classifying import LazyClassifier
from draftpick.selector.escalation import Attempts, escalate
from draftpick.selector.history import Archive, InMemory, Time, amend, forget, history_of
from draftpick.strategies.dispatch import Dispatcher
from draftpick.strategies.registry import EXPERIMENT, check_name, watches_drift
from draftpick.tables import TableLike, statistics_table

if TYPE_CHECKING:
    import pyarrow as pa

    from draftpick.selector.loop_commits import LoopCommits
    from draftpick.store.connection import Connection
    from draftpick.strategies.experiment import Experiment


class Selector(Engine):
    """Picks an agent for each task, and learns from the outcomes. Safe to share between threads.

    It keeps what it learns in memory; `Selector.open` keeps it in a store.

    Args:
        agents: Names or profiles. With None, the pool is the agents that the task types name.
        strategy: "adaptive", "contextual", "uct", "round-robin", "fixed", "random", the name of a registered
            strategy or scorer, or an `Experiment`. With None it is `config.strategy`; failing that, "uct" if
            `exploration_constant` or `minimum_attempts` was given, and otherwise "adaptive".
        config: The settings. One that the strategy would ignore gets a warning.
        seed: An integer that makes random choices repeatable.
        clock: A function that gives the time in epoch seconds.
        classifier: An object whose `classify(text)` gives a task type, in place of the configured one.
        on_drift: Called with each `Change` in an agent's success rate that this selector notices.

    Raises:
        InvalidValue: An argument is wrong.

    Example:
        selector = Selector(["coder", "reviewer"])
        with selector.task("Add tests for the parser") as pick:
            run(pick.agent)
    """

    _connection: "Connection | None" = None  # set while there is a store to write to
    _loop_commits: "LoopCommits | None" = None  # set by the first async call that waits for it
    _is_read_only = False

    def __init__(
        self,
        agents: Agents | None = None,
        *,
        strategy: "str | Experiment | None" = None,
        config: Config | None = None,
        seed: int | None = None,
        clock: Callable[[], float] | None = None,
        classifier: Classifier | None = None,
        on_drift: Callable[[Change], object] | None = None,
    ) -> None:
        self._config = config = config_or_default(config)
        if on_drift is not None and not callable(on_drift):
            raise InvalidValue(f"on_drift must be a function of one Change, not {type(on_drift).__name__}")
        experiment, names = _checked_strategy(strategy, config)
        warn_of_ignored(config, names)
        if not config.enabled:
            experiment, names = None, ["fixed"]
        self._strategy = name = EXPERIMENT if experiment else names[0]
        self._classifier = LazyClassifier(config, classifier, reads_ends=name == "contextual")
        # The core knows only of a native strategy, and not of a variant or a handoff that needs detection.
        if name not in STRATEGIES and config.drift_detection is None and any(map(watches_drift, names)):
            config = config.replace(drift_detection=True)

        core = Core(config, name if name in STRATEGIES else "uct", checks.clock(clock), checks.seed(seed))
        port = WritePort(core, partial(announce, hook=on_drift))
        self._dispatcher = dispatcher = Dispatcher(port, weakref.ref(self))
        dispatch: Callable[[Request], Pick] = partial(dispatcher.pick, name, port)
        if experiment:
            dispatcher.add(EXPERIMENT, experiment)
            dispatch = experiment.dispatch(port, dispatch)
        super().__init__(port, self._classifier.classify, None if name in STRATEGIES else dispatch)
        self.archive: Archive = InMemory(self.view)
        for each in names:
            if each not in STRATEGIES:
                dispatcher.add(each)
        if agents is not None:
            self.add_agents(agents)

    @property
    def config(self) -> Config:
        """The settings, with the store's budgets where they have none."""
        live, own = self.view.config, self._config
        if live.budget_per_task != own.budget_per_task or live.daily_budget != own.daily_budget:
            self._config = own.replace(budget_per_task=live.budget_per_task, daily_budget=live.daily_budget)
        return self._config

    @property
    def strategy(self) -> str:
        """The strategy's name; "experiment" for an `Experiment`."""
        return self._strategy

    @property
    def classifier(self) -> Classifier:
        """The classifier that reads a task's type from its description."""
        return self._classifier.get()

    def __repr__(self) -> str:
        return f"<Selector: {self.view.pool_size():,} agents, {self._strategy}>"

    # On a store

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str] = ".aiwg/agent-selection",
        agents: Agents | None = None,
        *,
        config: Config | None = None,
        overrides: Mapping[str, Any] | None = None,
        flush_interval: float | None = None,
        selection_log: bool | None = None,
        read_only: bool = False,
        accept_data_loss: bool = False,
        **options: Any,
    ) -> Self:
        """Open a selector that keeps what it learns in a store, and shares it with other processes.

        Args:
            location: A folder, or a redis:// URL. The store is created if it is not there.
            agents: The only ones that this selector picks, with those that it adds later. They join the
                store's pool. With None, it picks from that whole pool.
            config: The settings. The default is the config.yaml in the store's folder.
            overrides: Settings for this selector alone, laid over those. The store keeps none of its budgets.
            flush_interval: Seconds between commits, which are then grouped in the background. With None,
                `record` waits for its commit.
            selection_log: False turns off the local logs of picks and outcomes.
            read_only: Load the store as it is now, and create and write nothing.
            accept_data_loss: Use a server whose settings can lose data, or a folder on a network disk.
            **options: The constructor's other keywords.

        Raises:
            InvalidValue: An argument is wrong. Nothing was created.
            StoreError: The store is unreachable, damaged, or could lose data.
        """
        from draftpick.store.attach import open_selector

        selector, connection, archive = open_selector(
            lambda config: cls(config=config, **options),
            location,
            agents,
            config=config,
            overrides=overrides,
            flush_interval=flush_interval,
            selection_log=selection_log,
            read_only=read_only,
            accept_data_loss=accept_data_loss,
            is_seeded=options.get("seed") is not None,
        )
        selector._connection, selector.archive = connection, archive  # noqa: SLF001  Our own class's.
        selector._is_read_only = connection is None  # noqa: SLF001
        return selector

    def sync(self) -> None:
        """Force our changes to the store, if there is one, and read the others'; or raise StoreError."""
        if self._connection is not None:
            self._connection.sync()

    def flush(self) -> bool:
        """Commit what `wait=False` left waiting, and return whether that worked.

        Unlike `sync`, it never raises, and doesn't wait for a store that is known to be down. The changes
        are then kept, and sent when it is back. A `read_only` selector saves nothing, and returns False.
        """
        return not self._is_read_only if self._connection is None else self._connection.flush()

    @property
    def is_remote(self) -> bool:
        """Whether the store is on a server, so that `record` waits for the network."""
        return self._connection is not None and self._connection.replica.store.shares_commits

    def store_status(self) -> StoreStatus | None:
        """Return `is_up, lag, unsent_bytes` at once, without asking the store; None if none is written to."""
        return None if self._connection is None else self._connection.status()

    def stored_retention_days(self) -> int:
        """Return the store's retention, which may be longer than `config.retention_days`."""
        return self.config.retention_days if self._connection is None else self._connection.retention_days()

    def close(self) -> None:
        """Save everything and let go of the store, if there is one. Reading goes on working.

        Raises:
            StoreError: Some changes could not be saved.
        """
        if self._connection is not None:
            self._connection.close(self._loop_commits.finish if self._loop_commits else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # The pool

    def add_agent(self, agent: str | Named) -> None:
        """Add one name or profile, as `add_agents` does."""
        pool.add(self.port, [agent])

    def add_agents(self, agents: Agents) -> None:
        """Add names or profiles at the end of the pool. One that is there already keeps its place.

        A profile replaces the agent's earlier one. If one is wrong, InvalidValue is raised and none is added.
        """
        pool.add(self.port, agents)

    def remove_agent(self, agent: str | Named) -> None:
        """Take an agent out of the pool, or raise UnknownAgent. Its history stays; late outcomes count."""
        pool.remove(self.port, agent)

    def pause(self, agent: str | Named, seconds: float | None = None, *, wait: bool = True) -> None:
        """Pass an agent over, with no effect on its statistics. A new pause replaces the last.

        Args:
            agent: A name or a profile.
            seconds: How long; with None, until `resume`.
            wait: With False, the pause holds here at once, and goes to the store in the background.

        Raises:
            InvalidValue: `seconds` is wrong; `UnknownAgent` for the agent.
        """
        pool.pause(self.port, agent, seconds, Commit.LIKE_RECORD if wait else Commit.LATER)

    def resume(self, agent: str | Named) -> None:
        """End an agent's pause, or raise UnknownAgent."""
        self.pause(agent, 0)

    # Deciding

    def classify(self, description: str) -> str:
        """Return the task type of a description; raise InvalidValue if that is not text, or is too long."""
        return self._classifier.classify(description)

    def task(self, description: str | None = None, **options: Any) -> Task:
        """Return a `with` or `async with` block that selects, times the work and records how it ended.

        The arguments and errors are those of `select`. An exception from the block is recorded as a failure
        and goes on. A timeout, a connection error or an API client's error has its kind, unless the block
        sets `pick.error`. Ctrl-C or an early cancellation withdraws the pick. A store that is down can't
        fail the block: the outcome is held, and sent when it is back.

        Example:
            with selector.task("Review the parser") as pick:
                answer, pick.cost = run(pick.agent)
                pick.success = is_good(answer)
        """
        return Task(self, description, options)

    def escalate(
        self,
        pick_or_id: Pick | str,
        *,
        agents: Agents | None = None,
        exclude: Agents | None = None,
        force: bool = False,
    ) -> Pick | None:
        """Return the next pick for a task whose attempt has been recorded, with an agent that has not had it.

        It is None if the attempt succeeded, or if no further one is allowed or worth its cost.

        Args:
            pick_or_id: As for `record`.
            agents, exclude: As for `select`. A `Pick` remembers those that it was given, and an id doesn't.
            force: For a retry that you will make anyway, so that it counts with its task. Any candidate may
                get it, even one that has had it, whatever its worth and `max_escalations`.

        Raises:
            InvalidPick: The pick is still open or has been escalated, or as for `record`.
            InvalidValue: The task was given `agents` or `exclude`, and its id comes without them.
        """
        choose = partial(self._dispatcher.pick_again, self._strategy)
        return escalate(self.port, self.archive, choose, pick_or_id, agents, exclude, force)

    def attempts(self, description: str | None = None, **options: Any) -> Attempts:
        """Return the attempts at a task, for `for` or `async for`. Each is a block like `task()`.

        A failure is escalated, and a success ends the loop. An exception from the block is a failure too. It
        is raised from the loop if no attempt follows.

        Example:
            for attempt in selector.attempts("Fix the failing import"):
                with attempt as pick:
                    answer, pick.cost = run(pick.agent)
                    pick.success = tests_pass(answer)
        """
        return Attempts(self, description, options)

    def spending(self) -> Spending:
        """Return what today has cost, the mean for a task, and the budget that is left."""
        return Spending.of(*self.view.spending(), self.config.daily_budget, self.config.budget_per_task)

    def preview(
        self,
        description: str | None = None,
        *,
        task_type: str | None = None,
        agents: Agents | None = None,
        exclude: Agents | None = None,
        key: object = None,
        context: Mapping[str, object] | None = None,
        features: Sequence[float] | None = None,
    ) -> Pick:
        """Return the pick that `select(explain=True)` would make now, with no side effects.

        The arguments and errors are those of `select`. The pick can't be settled.
        """
        request, port = self.port.rehearse(
            self.classify, description, task_type, agents, exclude, key, context, features
        )
        return self._dispatcher.pick(self._strategy, port, request)

    def rank(
        self, description: str | None = None, *, task_type: str | None = None, limit: int | None = None
    ) -> "pa.Table":
        """Return the candidates that could take a task now, best first, with no side effects.

        Args:
            description, task_type: As for `select`.
            limit: The most rows to give.

        Returns:
            A table of `agent, score, exploitation, exploration, attempts, in_flight, reason`.
        """
        request, port = self.port.rehearse(self.classify, description, task_type)
        request.is_ranking = True
        return self._dispatcher.rank(self._strategy, port, request, checks.limit(limit))

    # On an event loop

    async def aclassify(self, description: str) -> str:
        """Do as `classify`, in a thread unless the classifier is keywords or rules."""
        if not self._classifier.is_slow:
            return self.classify(description)
        from draftpick.selector.aio import in_thread

        return await in_thread(partial(self.classify, description), "picking")

    async def aselect(self, description: str | None = None, **options: Any) -> Pick:
        """Do as `select`, in a thread if it needs a model, a strategy that is written in Python, or a server.

        Cancelling it leaves no pick open.
        """
        is_slow = self._classifier.is_slow and options.get("task_type") is None
        if self._picks_at_once and not is_slow:
            return self.select(description, **options)
        from draftpick.selector.aio import select_in_thread

        return await select_in_thread(self.port, partial(self.select, description, **options))

    async def aescalate(self, pick_or_id: Pick | str, **options: Any) -> Pick | None:
        """Do as `escalate`, in a thread if it needs the store or a strategy that is written in Python."""
        if self._picks_at_once and self.view.ending(pick_of_id(pick_or_id)):
            return self.escalate(pick_or_id, **options)
        from draftpick.selector.aio import select_in_thread

        return await select_in_thread(self.port, partial(self.escalate, pick_or_id, **options))

    async def arecord(
        self, pick_or_id: Pick | str, success: bool | None = None, *, wait: bool = True, **measures: Any
    ) -> bool:
        """Do as `record`, without blocking the event loop. Cancelling it doesn't stop the commit."""
        if not (wait and self._connection and self.port.writes_through):
            return self.record(pick_or_id, success, wait=wait, **measures)
        return await self._commits_to(self._connection).add(self, (pick_or_id, success, measures))

    async def aflush(self) -> bool:
        """Do as `flush`, without blocking the event loop. Cancelling it doesn't stop the commit."""
        if self._connection is None:
            return self.flush()
        if self._connection.is_failing:
            self._connection.spool()
            return False
        return await self._commits_to(self._connection).add(self, None)

    @property
    def _picks_at_once(self) -> bool:
        return self._strategy in STRATEGIES and not (self.is_remote and self._config.max_in_flight)

    def _commits_to(self, connection: "Connection") -> "LoopCommits":
        if (commits := self._loop_commits) is None:
            from draftpick.selector.loop_commits import LoopCommits

            # Loops in two threads may both come here.
            commits = vars(self).setdefault("_loop_commits", LoopCommits(connection.replica.turns))
        return commits

    # Learning

    def stats(self) -> "pa.Table":
        """Return the statistics table: a row for each agent and task type with any activity."""
        return statistics_table(*self.view.summaries())

    def health(self) -> "pa.Table":
        """Return a table with a row for each agent in the pool: its state, why, and when it is next tried.

        Returns:
            `agent, state, reason, since, next_try, tasks_until_next_try, availability`. The state is healthy,
            degraded, down, probing, paused, blocked or full.
        """
        from draftpick.tables.agents import health_table

        return health_table(self.view.health())

    @property
    def changes(self) -> tuple[Change, ...]:
        """The changes in agents' success rates that any process has noticed, oldest first."""
        return tuple(sorted(self.view.changes(), key=lambda change: (change.time, change)))

    def ingest(self, outcomes: TableLike, *, key: str | None = None) -> Ingested:
        """Take a table of outcomes, all or nothing. Agents that it names join the pool.

        Args:
            outcomes: A table with the columns `agent`, `task_type` and `success`, and any of `duration`
                (seconds), `quality`, `cost`, `timestamp`, `error` and `attempt`. Under `contextual` a
                `description` is learned from, and not kept.
            key: Names the import. If the same key was given before, nothing is taken.

        Returns:
            The counts of rows that were `taken`, and that were `expired` and left out with a warning.

        Raises:
            InvalidValue: A column or a cell is wrong.
            StoreError: The store can't take it.
        """
        from draftpick.selector.ingest import ingest

        events, write = Events(), None
        if key is not None:
            events.once(INGEST_KEYS, checks.name(key, "import"))
        elif self._connection is not None and self.is_remote:
            write = partial(self._connection.commit_or_hold, commit=self.port.write)
        ingested = ingest(self.port, outcomes, events, self.history_limit(), write)
        if ingested.expired:
            reasons.warn_of_expired(ingested.expired, self.config.retention_days, stacklevel=3)
        return ingested

    @property
    def imports(self) -> frozenset[str]:
        """The keys that `ingest` has been given."""
        return frozenset(self.view.notes(INGEST_KEYS))

    # The history

    def history(self, since: Time = None, until: Time = None) -> "pa.Table":
        """Return a table with a row for each outcome, in the order in which they were recorded.

        Args:
            since, until: Only the outcomes from `since` up to, but not at, `until`. Each is epoch seconds or
                a datetime, which is UTC if it has no zone.

        Returns:
            `pick_id, timestamp, agent, task_type, success, error, attempt, duration, quality, cost, strategy,
            variant`, for the latest `history_limit()` outcomes within retention.

        Raises:
            InvalidValue: A time is wrong.
            StoreError: The store can't be read.
        """
        return history_of(self.archive, since, until)

    def history_limit(self) -> int:
        """Return the most rows that the history keeps: the store's figure, if there is a store."""
        return self.archive.limit()

    def amend(
        self,
        pick_or_id: Pick | str,
        *,
        success: bool | None = None,
        quality: float | None = None,
        duration: float | None = None,
        cost: float | None = None,
    ) -> Outcome:
        """Replace some fields of a recorded outcome, and return it as it now is. It still counts once.

        Args:
            pick_or_id, success, quality, duration, cost: As for `record`. What is left out stays as it was.

        Raises:
            InvalidPick: The pick has no outcome in the history.
            InvalidValue: A field is wrong, or none is given.
            StoreError: The store can't be read or written.

        Example:
            selector.amend(pick.id, success=False)  # a thumbs-down, an hour later
        """
        return amend(self.port, self.archive, pick_or_id, Outcome(success, duration, quality, cost))

    def forget(
        self,
        agent: str | Named | None = None,
        *,
        task_type: str | None = None,
        since: Time = None,
        until: Time = None,
    ) -> int:
        """Take outcomes back, as if they had never been recorded, and return how many.

        Args:
            agent, task_type: Only this one's.
            since, until: As for `history`.

        Raises:
            InvalidValue: Nothing was given, or a time cuts through a day whose rows the history has dropped.
            UnknownAgent: The selector has no such agent.
            StoreError: The store can't be read or written.
        """
        return forget(self.port, self.archive, agent, task_type, since, until)

    # Listening

    def subscribe(
        self, listener: Callable[[Picked | Settled | Change], object], *, local_only: bool = False
    ) -> Callable[[], None]:
        """Call a function with each pick, outcome and change from now on.

        It is called at the end of the call that caused the record, or from the store's thread for another
        process's, so it should be quick. An exception from it is logged, and stops nothing.

        Args:
            listener: Takes a `Picked`, a `Settled` or a `Change`.
            local_only: Leave out what other selectors on the store do.

        Returns:
            A function that ends the subscription.

        Raises:
            InvalidValue: The listener can't be called, or is async.

        Example:
            unsubscribe = selector.subscribe(print)
        """
        from inspect import iscoroutinefunction

        if not callable(listener) or iscoroutinefunction(listener):
            raise InvalidValue(
                f"a listener must be a plain function of one record, not {checks.shown(listener)}"
            )
        return self.port.listeners.subscribe(listener, local_only)


def _checked_strategy(strategy: object, config: Config) -> "tuple[Experiment | None, list[str]]":
    """Return the experiment, if it is one, and the names of the strategies that will pick."""
    if strategy is None:
        try:
            return None, [check_name(default_strategy(config))]
        except InvalidValue as error:  # Config can't check the name, which may be registered later.
            raise ConfigError(f"in the configuration, {error}") from None
    if not isinstance(strategy, str):
        from draftpick.strategies.experiment import Experiment

        if isinstance(strategy, Experiment):
            return strategy, [check_name(name) for name in strategy.strategies.values()]
    return None, [check_name(strategy)]
