"""Puts a selector on a store: the body of `Selector.open`."""

import struct
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from draftpick import checks, limits
from draftpick._core.engine import Events, holding
from draftpick.config import Config
from draftpick.errors import InvalidValue
from draftpick.store.gitignore import ignore_in_git
from draftpick.store.interface import Header, Store
from draftpick.store.keeper import Keeper
from draftpick.store.lifetime import no_forking
from draftpick.store.locations import Location, load_config, local_folder, server_url, statistics_path
from draftpick.store.opening import store_at
from draftpick.store.private import make_folder
from draftpick.store.replica import Replica
from draftpick.store.statistics_file import StatisticsFile, Totals
from draftpick.store.trail import Trail

if TYPE_CHECKING:
    from draftpick.membership import Agents
    from draftpick.selector import Selector

S = TypeVar("S", bound="Selector")


def open_selector(
    make: Callable[[Config], S],
    location: Location,
    agents: "Agents | None",
    *,
    flush_interval: float | None,
    read_only: bool,
    accept_data_loss: bool,
    selection_log: bool | None,
    config: Config | None,
    is_seeded: bool,
) -> S:
    """Everything is checked before anything is created."""
    if flush_interval is not None:
        flush_interval = checks.number(flush_interval, "flush_interval")
        if not flush_interval > 0:
            raise InvalidValue(f"flush_interval must be above 0 seconds, or None, not {flush_interval}")
    if agents is not None:
        agents = checks.agent_list(agents)
        checks.agent_names(agents)
    config = load_config(location) if config is None else checks.config(config)
    if selection_log is not None:
        config = config.replace(selection_log=selection_log)

    store = store_at(location, read_only=read_only, accept_data_loss=accept_data_loss)
    with holding(no_forking):
        try:
            if read_only:
                selector, keeper = _load(make, location, config, store), None
            else:
                selector, keeper = _join(make, location, config, store, flush_interval, is_seeded=is_seeded)
            if agents is not None:
                selector.add_agents(agents)
        except BaseException:
            store.disconnect()
            raise
        if keeper is not None:
            keeper.start()
            selector._keeper = keeper
    return selector


def _load(make: Callable[[Config], S], location: Location, config: Config, store: Store) -> S:
    """A selector in memory, which starts from what the store has now."""
    header = store.header()
    selector = make(_with_retention_of(header, config))
    replica = Replica(store, selector.config, lambda: selector)
    if header is not None:
        selector._attach(header.store_id, None, defer=False)  # for the ids of its picks
        replica.follow()
    store.disconnect()
    if replica.is_blank and _may_import(file := _statistics_file(location, config), location):
        _import(selector, file.totals())
    return selector


def _join(
    make: Callable[[Config], S],
    location: Location,
    config: Config,
    store: Store,
    flush_interval: float | None,
    *,
    is_seeded: bool,
) -> tuple[S, Keeper]:
    # The file is read before the log. If that is still blank then, the file was not written from it.
    file = _statistics_file(location, config)
    header = store.header()
    if header is None:  # Both refuse a damaged file.
        file.totals()
    else:
        file.records()
    selector = make(_with_retention_of(header, config))
    header = store.create(config.retention_days)
    if config.has_default_retention and header.retention_days != selector.config.retention_days:
        selector = make(_with_retention_of(header, config))  # Another process created the store first.
    if selector.config.retention_days > header.retention_days:
        store.set_retention(selector.config.retention_days)

    folder = local_folder(location).absolute()
    with suppress(OSError):  # A store on a server works without local files, and warns of each.
        make_folder(folder)
    ignore_in_git(folder)
    retention_days = max(selector.config.retention_days, header.retention_days)
    trail = Trail(folder, retention_days, log_task_text=config.log_task_text)
    trail.expire_if_due(selector._now())
    keeper = Keeper(
        selector, selector.config, store, file, trail, flush_interval=flush_interval, is_seeded=is_seeded
    )
    selector._attach(header.store_id, keeper.replica.commit, defer=flush_interval is not None)
    selector._trail = trail.entries if config.selection_log else None
    keeper.replica.follow()
    if keeper.replica.is_blank and _may_import(file, location) and (totals := file.totals()):
        file.keep_original()
        _import(selector, totals)
    # Only where the last writers ended without closing, as this one may before its thread has had a turn.
    keeper.replica.compactor.compact_if_overdue()
    return selector, keeper


def _with_retention_of(header: Header | None, config: Config) -> Config:
    if header is None or not config.has_default_retention or header.retention_days == config.retention_days:
        return config
    return config.replace(retention_days=header.retention_days)


def _statistics_file(location: Location, config: Config) -> StatisticsFile:
    return StatisticsFile(
        statistics_path(location, config), local_folder(location).absolute(), config.metrics
    )


def _may_import(file: StatisticsFile, location: Location) -> bool:
    """Every URL has the same local folder, so a file that we wrote there may be another store's."""
    return not (file.is_ours and server_url(location))


def _import(selector: "Selector", totals: list[Totals]) -> None:
    if not totals:
        return
    agents, task_types = [row.agent for row in totals], [row.task_type for row in totals]
    checks.room_for(len(set(task_types)), limits.MAX_TASK_TYPES, "task types")
    events, now = Events(), selector._now()
    events.once("store", "imported the statistics file")
    selector._join(events, agents)
    rows = (_day_row(index, row, now) for index, row in enumerate(totals) if row.attempts)
    events.sums(agents, task_types, b"".join(rows))
    selector._write(events)


def _day_row(index: int, row: Totals, now: float) -> bytes:
    """A DayRow of ext/sums.pxd. A mean that is known is taken to hold for every attempt."""
    means = (row.duration, row.quality, row.cost)
    counts = [0 if mean is None else row.attempts for mean in means]
    sums = [(mean or 0) * row.attempts for mean in means]
    shortfall = 0 if row.quality is None else row.successes * (1 - row.quality)
    day = (int(now // 86400), 0, row.attempts, row.successes, *counts, *sums, shortfall)
    return struct.pack("=IId ii 5q 4d", index, index, now, *day)
