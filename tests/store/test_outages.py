"""A server that is down or frozen fails nobody's work, and keeps nobody waiting in line."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress

import pyarrow as pa
import pytest
from click.testing import CliRunner

from draftpick import BudgetExhausted, Config, Selector, StoreError
from draftpick._core.engine import Engine
from draftpick.cli import main
from draftpick.store import local_folder, replica, sync_thread, turns
from draftpick.store.backends import valkey
from tests.store.helpers import Child, Clock, eventually, needs_fork, total
from tests.store.server import Server

TIMEOUT = 0.2  # in place of 5 seconds
MANY = 48


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(valkey, "PATIENCE", TIMEOUT)
    monkeypatch.setattr(turns, "PATIENCE", TIMEOUT)
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def selector(server):
    with Selector.open(f"{server.url}?socket_timeout={TIMEOUT}", ["ann"]) as selector:
        selector.sync()
        yield selector
        recover(selector)


@pytest.fixture
def tries(selector, monkeypatch):
    """The scripts sent. With a frozen server each takes one timeout, so their number bounds the wait."""
    link, sent = selector._connection.replica.store._link, []
    evaluate = link._evaluate
    monkeypatch.setattr(link, "_evaluate", lambda *call: sent.append(call) or evaluate(*call))
    return sent


@contextmanager
def killed(server):
    server.kill()
    yield
    server.start()


def recover(selector):
    eventually(lambda: not selector._connection.is_failing and selector.flush())


def stored(server, column="attempts"):
    return total(Selector.open(server.url, read_only=True), column)


def plain_block(selector, work):
    with selector.task(task_type="work"):
        return work()


def async_block(selector, work):
    async def block():
        async with selector.task(task_type="work"):
            return work()

    return asyncio.run(block())


@pytest.mark.parametrize("outage", [killed, Server.frozen])
@pytest.mark.parametrize("block", [plain_block, async_block])
def test_a_block_keeps_its_result_frees_its_slot_and_is_stored_later(server, block, outage):
    url = f"{server.url}?socket_timeout={TIMEOUT}"
    with Selector.open(url, ["ann"], config=Config(max_in_flight=1)) as selector:
        with outage(server):
            assert block(selector, lambda: "an answer") == "an answer"
            with pytest.raises(ZeroDivisionError) as caught:
                block(selector, lambda: 1 / 0)
            assert caught.value.__context__ is None
            assert (total(selector), total(selector, "in_flight")) == (2, 0)
        eventually(lambda: stored(server) == 2)
        recover(selector)
    assert [stored(server, column) for column in ("attempts", "successes", "in_flight")] == [2, 1, 0]


def test_once_the_outage_is_known_a_block_does_not_wait_for_the_store(server, selector):
    with server.frozen():
        plain_block(selector, str)
        with ThreadPoolExecutor(1) as thread, selector._connection.replica.lock:
            for block in (plain_block, async_block):
                assert thread.submit(block, selector, lambda: "done").result(30) == "done"
    eventually(lambda: stored(server) == 3)


CALLS = {
    "record": lambda selector: selector.record(selector.select(task_type="work"), True),
    "add_agent": lambda selector: selector.add_agent("bob"),
    "sync": Selector.sync,
    "history": Selector.history,
    "stored_retention_days": Selector.stored_retention_days,
}


@pytest.mark.parametrize("call", CALLS)
def test_threads_do_not_wait_out_a_frozen_server_one_after_another(server, selector, tries, call):
    with server.frozen(), ThreadPoolExecutor(MANY) as threads:
        futures = [threads.submit(CALLS[call], selector) for _ in range(MANY)]
        errors = [future.exception() for future in futures]
        assert len(tries) < MANY // 4
    assert all(isinstance(error, StoreError) and str(server.port) in str(error) for error in errors)


def test_tasks_neither_wait_in_line_nor_use_the_default_executor(server, selector, tries):
    class Unusable(ThreadPoolExecutor):
        def submit(self, *call):
            raise AssertionError("the default executor was used")

    async def block():
        async with selector.task(task_type="work"):
            return "done"

    async def call_all():
        asyncio.get_running_loop().set_default_executor(Unusable())
        calls = [selector.arecord(selector.select(task_type="work"), True) for _ in range(MANY)]
        return await asyncio.gather(*calls, *(block() for _ in range(MANY)), return_exceptions=True)

    with server.frozen():
        answers = asyncio.run(call_all())
        assert len(tries) < MANY // 4
    assert [type(error) for error in answers[:MANY]] == [StoreError] * MANY
    assert answers[MANY:] == ["done"] * MANY


def test_a_record_that_failed_can_be_repeated_and_counts_once(server, selector):
    pick = selector.select(task_type="work")
    with server.frozen(), pytest.raises(StoreError):
        selector.record(pick, True)  # The server runs it when it wakes.
    recover(selector)
    selector.record(pick, True)
    assert (total(selector), stored(server)) == (1, 1)


def test_close_gives_up_and_says_what_is_unsaved(server):
    selector = Selector.open(f"{server.url}?socket_timeout={TIMEOUT}", ["ann"])
    with server.frozen():
        plain_block(selector, str)
        with pytest.raises(StoreError, match="latest changes were not saved"):
            selector.close()
    with pytest.raises(StoreError, match="closed"):
        selector.select(task_type="work")


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_an_outage_doubles_nothing(server, selector):
    def work():
        plain_block(selector, str)
        recover(selector)

    with server.frozen():
        plain_block(selector, str)
        child = Child(work)
    child.result()
    recover(selector)
    assert stored(server) == 2


def test_an_observation_whose_reply_is_lost_counts_once_and_one_that_raises_never(server, monkeypatch):
    monkeypatch.setattr(sync_thread, "TICK", 3600)  # The thread must not be the one to find the outage.
    with Selector.open(f"{server.url}?socket_timeout={TIMEOUT}", ["ann"]) as selector:
        selector.observe("ann", "work", True)
        with server.frozen():
            selector.observe("ann", "work", True)  # The server runs it when it wakes.
            assert spooled()
            with pytest.raises(StoreError):
                selector.observe("ann", "work", True)
        selector.observe("ann", "work", True)
        assert total(selector) == 3
    assert (stored(server), spooled()) == (3, [])


@pytest.mark.parametrize("is_large", [False, True])
def test_an_ingest_whose_reply_is_lost_is_held_unless_it_is_large(server, monkeypatch, is_large):
    def rows():
        stack.enter_context(server.frozen())  # only now, when the store's settings have been read
        yield from table.to_batches()

    monkeypatch.setattr(sync_thread, "TICK", 3600)
    monkeypatch.setattr(replica, "LARGEST_SEND", 10 if is_large else replica.LARGEST_SEND)
    table = pa.table({"agent": ["ann"] * 3, "task_type": ["work"] * 3, "success": [True] * 3})
    with Selector.open(f"{server.url}?socket_timeout={TIMEOUT}", ["ann"]) as selector:
        with ExitStack() as stack, pytest.raises(StoreError) if is_large else nullcontext():
            assert selector.ingest(pa.RecordBatchReader.from_batches(table.schema, rows())).taken == 3
        assert bool(selector.store_status().unsent_bytes) != is_large
    assert is_large or stored(server) == 3
    with pytest.raises(StoreError, match="closed"):
        selector.ingest(table)


def test_observations_from_many_threads_count_just_as_they_were_answered(server, selector):
    with server.frozen(), ThreadPoolExecutor(8) as threads:
        futures = [threads.submit(selector.observe, "ann", "work", True) for _ in range(8)]
        returned = [future.exception() for future in futures].count(None)
    selector.observe("ann", "work", True)
    assert total(selector) == stored(server) == returned + 1


def test_a_command_whose_change_waits_on_the_disk_has_succeeded(server, monkeypatch):
    def observe(*arguments, **options):
        server.kill()
        Engine.observe(*arguments, **options)

    url = f"{server.url}?socket_timeout={TIMEOUT}"
    Selector.open(url, ["ann"]).close()
    monkeypatch.setattr(sync_thread, "TICK", 3600)
    monkeypatch.setattr(Selector, "observe", observe)
    result = CliRunner().invoke(main, f"--store {url} record --agent ann --task-type work --success")
    assert (result.exit_code, "wait in" in result.stderr) == (0, True)
    server.start()
    Selector.open(url).close()
    assert (stored(server), spooled()) == (1, [])


def spooled():
    return sorted(local_folder().glob("store.unsent-*"))


def work_until_killed(url, block, opened, is_down, worked):
    valkey.PATIENCE = turns.PATIENCE = TIMEOUT
    selector = Selector.open(url, ["ann"])
    opened.set()
    is_down.wait()
    for _ in range(3):
        block(selector, str)
    worked.set()
    Child.context.Event().wait()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("block", "outage"), [(plain_block, Server.frozen), (async_block, killed)])
def test_what_was_held_outlasts_its_process_and_counts_once(server, block, outage):
    opened, is_down, worked = events = [Child.context.Event() for _ in range(3)]
    child = Child(work_until_killed, f"{server.url}?socket_timeout={TIMEOUT}", block, *events)
    assert opened.wait(30)
    with outage(server):
        is_down.set()
        assert worked.wait(30)
        child.kill()
    [path] = spooled()
    shutil.copy(path, f"{path}0")  # as if a sender had died before it deleted the file
    Selector.open(f"{server.url}?prefix=another").close()
    assert len(spooled()) == 2
    with Selector.open(server.url) as selector:
        assert (total(selector), total(selector, "in_flight"), stored(server), spooled()) == (3, 0, 3, [])


def test_a_running_selector_sends_what_another_left_but_for_a_torn_end(server, monkeypatch, caplog):
    monkeypatch.setattr(sync_thread, "PERSIST_INTERVAL", 0)
    selector = Selector.open(server.url, ["ann"])
    leaving = Selector.open(f"{server.url}?socket_timeout={TIMEOUT}")
    with killed(server):
        plain_block(leaving, str)
        leaving.observe("ann", "work", True, wait=False)
        with pytest.raises(StoreError, match=r"wait in .*agent-selection"):
            leaving.close()
        with spooled()[0].open("ab") as file:
            file.write(spooled()[0].read_bytes()[:20])
    eventually(lambda: total(selector) == 2 and not spooled())
    selector.close()
    assert " 20 bytes" in caplog.text


def test_a_file_that_was_taken_from_a_living_selector_is_begun_again(server, selector):
    with killed(server):
        plain_block(selector, str)
        taken = spooled()[0].rename("taken").read_bytes()
        plain_block(selector, str)
        assert spooled()[0].read_bytes().startswith(taken)
    eventually(lambda: stored(server) == 2 and not spooled())


def test_changes_that_no_disk_can_hold_are_an_error_in_the_log(server, selector, caplog):
    shutil.rmtree(local_folder())
    with killed(server):
        plain_block(selector, str)
        plain_block(selector, str)
        assert caplog.text.count("will be lost if this process ends") == 1
    eventually(lambda: stored(server) == 2)


def test_selectors_that_are_cut_off_share_what_is_left_of_the_day(server):
    def spend(selector, most):
        before = selector.spending().today
        with suppress(BudgetExhausted):
            for _ in range(most):
                selector.record(selector.select(task_type="work"), True, cost=1, wait=False)
        return selector.spending().today - before

    with ExitStack() as stack:
        options = {"config": Config(daily_budget=66), "clock": Clock()}
        selectors = [stack.enter_context(Selector.open(server.url, ["ann"], **options)) for _ in range(3)]
        with Selector.open(server.url, **options) as command:
            command.cancel(command.select(task_type="work"))
        for selector in selectors * 2:
            spend(selector, 1)
            selector.sync()
        for selector in selectors:
            selector.sync()
        with killed(server):
            eventually(lambda: all(each._connection.background.is_failing for each in selectors))
            assert [spend(selector, 100) for selector in selectors[:2]] == [20, 20]
        for selector in selectors:
            recover(selector)
        selectors[0].sync()
        assert spend(selectors[0], 100) == 20
