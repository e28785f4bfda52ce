"""From a location to its store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from draftpick._core.engine import Core, ReplicaPort, interrupt_safe_lock
from draftpick.config import Config
from draftpick.store.budgets import clearing
from draftpick.store.interface import Store, missing
from draftpick.store.locations import DEFAULT_LOCATION, Location, local_folder, server_url
from draftpick.store.process_hooks import no_forking

if TYPE_CHECKING:
    from draftpick.store.remains import Remains


def store_at(location: Location, *, read_only: bool = False, accept_data_loss: bool = False) -> Store:
    """Return the Store for a location. It connects to nothing yet."""
    if url := server_url(location):
        from draftpick.store.backends.valkey import ValkeyStore

        return ValkeyStore(url, accept_data_loss=accept_data_loss)
    from draftpick.store.backends.folder.store import FolderStore

    return FolderStore(local_folder(location), accept_data_loss=accept_data_loss)


def remains_at(location: Location) -> "Remains":
    """Return what is left of the store at a location, however damaged it is."""
    if url := server_url(location):
        from draftpick.store.backends import valkey_salvage

        remains = valkey_salvage.salvage(url)
    else:
        from draftpick.store.backends.folder.salvage import salvage

        remains = salvage(local_folder(location).absolute())
    if remains is None:
        raise missing(store_at(location).name)
    return remains


def exists(location: Location = DEFAULT_LOCATION) -> bool:
    """Return whether a folder or URL holds a store, and create nothing. A damaged one is a StoreError."""
    with visiting(store_at(location, read_only=True)) as store:
        return store.header() is not None


def set_retention(location: Location, days: int) -> None:
    """Change how many `days` a store keeps outcomes. Older ones go for good at its next compaction.

    Raises ConfigError if `days` is out of range, and StoreError if there is no store or it can't be written.
    """
    days = Config(retention_days=days).retention_days
    with _changing(location) as store:
        store.configure(retention_days=days)


def set_history_limit(location: Location, rows: int) -> None:
    """Change how many `rows` of history a store keeps. Older ones go for good at its next compaction.

    Raises ConfigError if `rows` is out of range, and StoreError if there is no store or it can't be written.
    """
    limit = Config(history_limit=rows).history_limit
    with _changing(location) as store:
        store.configure(history_limit=limit)


def clear_budgets(location: Location) -> None:
    """Remove the `budget_per_task` and `daily_budget` that a store keeps. Those in code or a file still hold.

    Raises StoreError if there is no store or it can't be written.
    """
    port = ReplicaPort(Core(Config(), "uct", None, 0))
    port.view.now()  # A batch is dated by the last reading of the clock.
    with _changing(location) as store:
        store.append(port.seal(clearing()), None)
        store.persist()


@contextmanager
def _changing(location: Location) -> Iterator[Store]:
    with visiting(store_at(location, accept_data_loss=True)) as store:  # Its creator judged that.
        if (header := store.header()) is None:
            raise missing(store.name)
        store.create(header.retention_days, header.history_limit)
        yield store


@contextmanager
def visiting(store: Store) -> Iterator[Store]:
    """Use a store that no selector has, and then disconnect."""
    with interrupt_safe_lock(no_forking):
        try:
            yield store
        finally:
            store.disconnect()
