"""The body of `Selector.open`, which puts a selector on a store."""

import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from draftpick import pool
from draftpick._base import checks
from draftpick._base.fs import make_folder
from draftpick._base.note_keys import STATISTICS_IMPORTED
from draftpick._core.engine import Engine, Events, ReplicaPort, WritePort, interrupt_safe_lock
from draftpick.config import Config, config_or_default
from draftpick.config.checks import given_in
from draftpick.errors import InvalidValue
from draftpick.store.archive import LoadedArchive, StoredArchive, shown_rows
from draftpick.store.budgets import NAMES, BudgetFile, Budgets
from draftpick.store.connection import Connection
from draftpick.store.interface import Header, Store, naming
from draftpick.store.local.decision_log import DecisionLog
from draftpick.store.local.gitignore import ignore_in_git
from draftpick.store.local.spool import Spool
from draftpick.store.local.statistics_file import StatisticsFile, Totals
from draftpick.store.locations import Location, load_config, local_folder, server_url, statistics_path
from draftpick.store.opening import store_at
from draftpick.store.process_hooks import no_forking
from draftpick.store.replica import Replica

S = TypeVar("S", bound=Engine)


class Sources(NamedTuple):
    """Where a selector's budgets come from."""

    file: BudgetFile
    in_file: Config | None
    in_code: Config | None
    own: dict[str, float | None]


def open_selector(
    make: Callable[[Config], S],
    location: Location,
    agents: pool.Agents | None,
    *,
    flush_interval: float | None,
    read_only: bool,
    accept_data_loss: bool,
    selection_log: bool | None,
    config: Config | None,
    overrides: Mapping[str, Any] | None,
    is_seeded: bool,
) -> tuple[S, Connection | None, StoredArchive | LoadedArchive]:
    """Return a selector from `make`, its connection unless it only reads, and its history."""
    if flush_interval is not None:
        flush_interval = checks.number(flush_interval, "flush_interval")
        if not flush_interval > 0:
            raise InvalidValue(f"flush_interval must be above 0 seconds, or None, not {flush_interval}")
    if agents is not None:
        agents = checks.agent_list(agents)
        make = partial(_confined, make, checks.agent_names(agents))
    file, overrides = BudgetFile(location), {} if overrides is None else given_in(overrides, "overrides")
    in_code = None if config is None else config_or_default(config)
    in_file = load_config(location) if in_code is None else file.read()
    config = cast(Config, in_code or in_file)
    config = config.replace(**overrides) if overrides else config
    own = {name: getattr(config, name) for name in NAMES if in_code is not None or name in overrides}
    kept = Sources(file, in_file, in_code, own)
    if selection_log is not None:
        config = config.replace(selection_log=selection_log)

    store = store_at(location, read_only=read_only, accept_data_loss=accept_data_loss)
    archive: StoredArchive | LoadedArchive
    with interrupt_safe_lock(no_forking):
        try:
            if read_only:
                connection = None
                selector, archive = _load(make, location, config, kept, store)
            else:
                selector, connection, archive = _join(
                    make, location, config, kept, store, flush_interval, is_seeded=is_seeded
                )
            if agents is not None:
                pool.add(selector.port, agents)
        except BaseException:
            store.disconnect()
            raise
        if connection is not None:
            connection.start()
            weakref.finalize(selector, connection.close_dropped).atexit = False  # The process hooks do that.
    return selector, connection, archive


def _confined(make: Callable[[Config], S], names: list[str], config: Config) -> S:
    """Return a selector that passes over the store's other agents, which its caller can't run."""
    selector = make(config)
    selector.port.confine(names)
    return selector


def _load(
    make: Callable[[Config], S], location: Location, config: Config, kept: Sources, store: Store
) -> tuple[S, LoadedArchive]:
    """Return a selector in memory, which starts from what the store has now."""
    header = store.header()
    if header is not None or config.history_limit is None:
        limit = store.default_history_limit if header is None else shown_rows(header, config.history_limit)
        config = config.replace(history_limit=limit)
    selector = make(_with_retention_of(header, config))
    port, blobs, chunks = ReplicaPort(selector.port.core), [], iter(list[bytes]())
    if header is not None:
        port.attach(header.store_id, None, defer=False)  # for the ids of its picks
        tail, chunks = store.history()
        blobs = [tail.snapshot or b"", *tail.blobs]
        with naming(store):
            port.reload(blobs)
            budgets = Budgets(port, kept.file, kept.own)
            if changes := budgets.to_store(kept.in_file, kept.in_code):
                selector.port.write(changes)  # in memory, so that it sees what the next writer will
            if budgets.follow():
                port.reload(blobs)
    store.disconnect()
    if not any(blobs) and _may_import(file := _statistics_file(location, config), location):
        _import(selector.port, file.totals())
    return selector, LoadedArchive(store, port, chunks)


def _join(
    make: Callable[[Config], S],
    location: Location,
    config: Config,
    kept: Sources,
    store: Store,
    flush_interval: float | None,
    *,
    is_seeded: bool,
) -> tuple[S, Connection, StoredArchive]:
    # The file is read before the log. If that is still blank then, the file was not written from it.
    file = _statistics_file(location, config)
    header = store.header()
    if header is None:  # Both refuse a damaged file.
        file.totals()
    else:
        file.check()
    selector = make(_with_retention_of(header, config))
    limit = store.default_history_limit if config.history_limit is None else config.history_limit
    header = store.create(config.retention_days, limit)
    if config.has_default_retention and header.retention_days != selector.view.config.retention_days:
        selector = make(_with_retention_of(header, config))  # Another process created the store first.
    if selector.view.config.retention_days > header.retention_days:
        store.configure(retention_days=selector.view.config.retention_days)
    if (config.history_limit or 0) > header.history_limit:
        store.configure(history_limit=config.history_limit)

    folder = local_folder(location).absolute()
    with suppress(OSError):  # A store on a server works without local files, and warns of each.
        make_folder(folder)
    ignore_in_git(folder)
    retention_days = max(selector.view.config.retention_days, header.retention_days)
    log = DecisionLog(folder, retention_days, log_task_text=config.log_task_text)
    log.expire_if_due(selector.view.now())
    spool = Spool(folder, header.store_id) if server_url(location) else None  # A full disk has no room.
    port, listeners = ReplicaPort(selector.port.core), selector.port.listeners
    replica = Replica(store, port, Budgets(port, kept.file, kept.own), spool)
    selector.port.take_clock()
    replica.port.attach(header.store_id, replica.commit, defer=flush_interval is not None)
    if config.selection_log:
        listeners.collect(log.entries)
    replica.follow()
    is_new = replica.is_blank
    if is_new and _may_import(file, location) and (totals := file.totals()):
        file.keep_original()
        _import(selector.port, totals)
    if budgets := replica.budgets.to_store(kept.in_file, kept.in_code, warns=not is_new):
        selector.port.write(budgets)
        replica.follow()
    replica.send_spooled()
    # Only where the last writers ended without closing, as this one may before its thread has had a turn.
    replica.compactor.compact_if_overdue()
    connection = Connection(replica, file, log, listeners, flush_interval=flush_interval, is_seeded=is_seeded)
    return selector, connection, StoredArchive(connection, header)


def _with_retention_of(header: Header | None, config: Config) -> Config:
    if header is None or not config.has_default_retention or header.retention_days == config.retention_days:
        return config
    return config.replace(retention_days=header.retention_days)


def _statistics_file(location: Location, config: Config) -> StatisticsFile:
    return StatisticsFile(
        statistics_path(location, config), local_folder(location).absolute(), config.metrics
    )


def _may_import(file: StatisticsFile, location: Location) -> bool:
    # Every URL has the same local folder, so a file that we wrote there may be another store's.
    return not (file.is_ours and server_url(location))


def _import(port: WritePort, totals: list[Totals]) -> None:
    if not totals:
        return
    port.check_task_types([row.task_type for row in totals])
    events, now = Events(), port.view.now()
    events.once(*STATISTICS_IMPORTED)
    pool.join(port.view, events, [row.agent for row in totals])
    for row in totals:
        if row.attempts:
            events.totals(
                row.agent,
                row.task_type,
                now,
                row.attempts,
                row.successes,
                row.duration,
                row.quality,
                row.cost,
            )
    port.write(events)
