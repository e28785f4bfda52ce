"""Repair: what a damaged store still holds goes into a new one."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from draftpick import limits
from draftpick._core.engine import Core, Events, ReplicaPort, View, compact_log, unpack_summaries
from draftpick.config import Config
from draftpick.errors import StoreError
from draftpick.store.interface import Store, naming, new_store_id
from draftpick.store.local.gitignore import ignore_in_git
from draftpick.store.locations import Location, config_path, local_folder, server_url
from draftpick.store.opening import remains_at, store_at, visiting

if TYPE_CHECKING:
    from draftpick.store.remains import Remains

DAY = 86400


class Repaired(NamedTuple):
    """What the new store has, and a sentence for each thing that was lost."""

    outcomes: int
    agents: int
    losses: list[str]


def repair_into(location: Location, new_location: Location, *, accept_data_loss: bool = False) -> Repaired:
    """Save what is sound in the store at `location` into a new store, and leave the old one as it is.

    Args:
        location, new_location: Each a folder or a URL. The second must not hold a store.
        accept_data_loss: As for `Selector.open`, for the new store.

    Raises:
        StoreError: There is no store to repair, the new one exists, or either can't be reached.
    """
    with visiting(store_at(new_location, accept_data_loss=accept_data_loss)) as store:
        _refuse_occupied(store)
        remains = remains_at(location)
        store_id, config = _settings(remains, store.default_history_limit)
        with naming(store):
            rebuilt = b"" if remains.is_snapshot_whole else _rebuilt_from_history(remains, config)
            snapshot, chunk, first_day = compact_log(
                [*remains.chunks, remains.snapshot, rebuilt, *remains.blobs], config
            )
        # It keeps the id, so that open picks can still be recorded. One compaction brings all or nothing.
        store.create(config.retention_days, config.history_limit or 0, store_id)
        store.append(b"", None)
        store.compact(store.seal(), snapshot, chunk, first_day)
        if store.read(None).snapshot != snapshot:
            raise StoreError(f"another process wrote to {store.name} during the repair; choose another place")
    if not server_url(new_location):
        ignore_in_git(local_folder(new_location))
        if not config_path(new_location).exists():
            with suppress(FileNotFoundError):
                config_path(new_location).write_bytes(config_path(location).read_bytes())
    view = _loaded([snapshot], config).view
    outcomes = sum(row["total"]["attempts"] for row in unpack_summaries(view.summaries()[2]))
    return Repaired(outcomes, view.pool_size(), remains.losses)


def _refuse_occupied(store: Store) -> None:
    try:
        if store.header() is None:
            return
    except StoreError as error:
        raise StoreError(f"a repair needs a new place for the store: {error}") from error
    raise StoreError(f"a repair needs a new place for the store, but {store.name} holds one")


def _settings(remains: "Remains", default_limit: int) -> tuple[int, Config]:
    """Return the new store's id and settings, and note each that was lost."""
    store_id, days, limit = remains.store_id, remains.retention_days, remains.history_limit
    if store_id is None:
        store_id = new_store_id()
        remains.losses.append("the store's id: the ids of open picks can't be recorded")
    if days is None:
        days = limits.MAX_RETENTION_DAYS
        remains.losses.append(
            "retention_days: nothing expires until you run `draftpick init --retention-days`"
        )
    if limit is None:
        limit = default_limit
        remains.losses.append(f"history_limit: it is now {limit:,}")
    return store_id, Config(retention_days=days, history_limit=limit)


def _rebuilt_from_history(remains: "Remains", config: Config) -> bytes:
    """Return a batch with the sums and the pool that the history tells of, and the snapshot lacks."""
    from draftpick.tables.history import history_table

    port = _loaded([*remains.chunks, remains.snapshot], config.replace(history_limit=limits.MAX_HISTORY_ROWS))
    counted, events, agents = _counted_days(port.view), Events(), dict[str, None]()
    table = history_table(port.view, 0, limits.LATEST_TIME)
    for piece in table.set_column(1, "time", table["timestamp"].cast("int64")).to_batches(10_000):
        for row in piece.to_pylist():
            agent, task_type, seconds = row["agent"], row["task_type"], row["time"] / 1e6
            agents[agent] = None
            if (agent, task_type, seconds // DAY) in counted:
                continue
            if row["error"]:
                events.error(agent, task_type, seconds, row["error"], row["cost"])
            else:
                measures = row["duration"], row["quality"], row["cost"]
                events.totals(agent, task_type, seconds, 1, row["success"], *measures)
    if not port.view.pool_size():
        events.join(agents)
    return port.seal(events)


def _counted_days(view: View) -> set[tuple[str, str, int]]:
    """Return each pair's days that have sums. A day is one event, so it is there whole or not at all."""
    import numpy as np

    from draftpick.tables.records import DAY_ROW

    agents, task_types, packed = view.days()
    days = np.frombuffer(packed, DAY_ROW)
    places = zip(*(days[name].tolist() for name in ("agent", "task_type", "day")), strict=True)
    return {(agents[agent], task_types[task_type], day) for agent, task_type, day in places}


def _loaded(blobs: list[bytes], config: Config) -> ReplicaPort:
    port = ReplicaPort(Core(config, "uct", time.time, 0))
    port.reload(blobs)
    return port
