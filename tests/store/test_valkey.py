"""What can go wrong with a server."""

import logging
import shutil
import signal
import subprocess
import sys
import threading
import traceback

import pytest
import redis

from draftpick import DraftpickError, InvalidValue, Selector, StoreError, limits
from draftpick.store import compaction, exists, sync_thread
from draftpick.store.backends import valkey
from draftpick.store.interface import Chunk
from tests.store.helpers import AGENTS, cycle, eventually, total
from tests.store.server import Server

PASSWORD = "hunter2"
ALL_BUT_CONFIG = ["--user", "default", "on", "nopass", "~*", "+@all", "-config"]


@pytest.fixture
def own_server(tmp_path, monkeypatch):
    """One that a test may stop."""
    monkeypatch.setattr(valkey, "PATIENCE", 0.02)
    with Server(tmp_path, "--appendfsync", "always") as server:
        yield server


def key(url, name):
    return f"{{{url.partition('prefix=')[2]}}}:{name}"


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--appendonly", "no"], "appendonly yes"),
        (["--maxmemory-policy", "allkeys-lru"], "maxmemory-policy noeviction"),
        (["--appendonly", "no", "--rename-command", "CONFIG", ""], "appendonly yes"),
        (["--maxmemory-policy", "allkeys-lfu", *ALL_BUT_CONFIG], "maxmemory-policy noeviction"),
        (["--rename-command", "CONFIG", "", "--rename-command", "INFO", ""], "neither by CONFIG nor by INFO"),
        ([*ALL_BUT_CONFIG, "-info"], "neither by CONFIG nor by INFO"),
    ],
)
def test_a_server_that_would_lose_data_is_refused_with_the_remedy(tmp_path, options, remedy):
    with Server(tmp_path, *options) as server:
        with pytest.raises(StoreError, match=f"{remedy}.*accept_data_loss=True"):
            Selector.open(server.url)
        assert not exists(server.url)
        Selector.open(server.url, accept_data_loss=True).close()
        with pytest.raises(StoreError, match=remedy):
            Selector.open(server.url)


@pytest.mark.parametrize(
    "options",
    [
        ALL_BUT_CONFIG,
        ["--maxmemory-policy", "volatile-lru"],
    ],
)
def test_harmless_settings_pass_even_if_only_info_shows_them(tmp_path, options):
    with Server(tmp_path, *options) as server, Selector.open(server.url, AGENTS) as selector:
        cycle(selector)


@pytest.mark.parametrize("option", ["protocol=3", "decode_responses=True", "socket_timeout=9"])
def test_the_url_takes_redis_pys_options(url, option):
    with Selector.open(f"{url}&{option}".replace("redis:", "valkey:"), AGENTS) as selector:
        cycle(selector)
    assert total(Selector.open(url, read_only=True)) == 1


def test_the_stream_stays_short(server, url, monkeypatch):
    monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 3000)
    monkeypatch.setattr(valkey, "KEPT_BYTES", 1000)
    with Selector.open(url, AGENTS) as selector, server.client() as client:
        cycle(selector, 100)
        eventually(lambda: client.xlen(key(url, "log")) < 30)


def test_select_goes_on_during_an_outage(own_server):
    with Selector.open(own_server.url, AGENTS) as selector:
        own_server.kill()
        picks = selector.select_many(["work"] * 3)
        with pytest.raises(StoreError, match=f"can't write to {own_server.url}"):
            selector.record(picks[0], True)
        assert total(selector) == 0
        own_server.start()
        assert selector.record(picks[0], True)
        stored = Selector.open(own_server.url, read_only=True)
        assert (total(stored), total(stored, "in_flight")) == (1, 2)


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="platform: needs SIGSTOP")
def test_select_goes_on_while_a_record_waits_for_a_frozen_server(own_server):
    with Selector.open(f"{own_server.url}?socket_timeout=60", AGENTS) as selector:
        own_server.process.send_signal(signal.SIGSTOP)
        waiting = threading.Thread(target=cycle, args=(selector,))
        waiting.start()
        eventually(lambda: total(selector, "in_flight") == 1)
        for _ in range(20):
            waiting.join(0.005)
            selector.select(task_type="work")
        assert waiting.is_alive()
        own_server.process.send_signal(signal.SIGCONT)
        waiting.join()
    stored = Selector.open(own_server.url, read_only=True)
    assert (total(stored), total(stored, "in_flight")) == (1, 20)


def test_unsent_changes_are_bounded_and_arrive_after_the_outage(own_server, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNSENT_BYTES", 1000)
    with Selector.open(own_server.url, AGENTS, flush_interval=0.01) as selector:
        own_server.kill()
        with pytest.raises(StoreError, match="over 1,000 bytes of changes are waiting"):
            eventually(lambda: selector.observe("ann", "work", True))
        accepted = total(selector)
        own_server.start()
        eventually(lambda: total(Selector.open(own_server.url, read_only=True)) == accepted)
        selector.sync()
        cycle(selector)


def test_a_write_waits_out_another_clients_slow_script(own_server, monkeypatch):
    def hog():
        with own_server.client() as client, pytest.raises(redis.ResponseError, match="killed"):
            client.eval("while true do end", 0)

    def is_busy():
        try:
            return not client.ping()
        except redis.ResponseError:
            return True

    monkeypatch.setattr(valkey, "PATIENCE", 60)
    with Selector.open(own_server.url, AGENTS) as selector, own_server.client() as client:
        client.config_set("lua-time-limit", 1)
        threads = [threading.Thread(target=hog), threading.Thread(target=cycle, args=(selector,))]
        threads[0].start()
        eventually(is_busy)
        threads[1].start()
        threads[1].join(0.05)
        client.script_kill()
        for thread in threads:
            thread.join()
        assert total(selector) == 1


def test_a_change_that_the_server_would_hang_up_on_is_refused(url, monkeypatch):
    monkeypatch.setattr(valkey, "LARGEST_BLOB", 1000)
    with Selector.open(url, AGENTS) as selector:
        with pytest.raises(StoreError, match="at most 1,000 bytes"):
            selector.add_agents([f"agent-{number}" for number in range(200)])
        assert selector.agents == tuple(AGENTS)


def test_a_retry_after_a_lost_reply_counts_once(own_server, monkeypatch):
    monkeypatch.setattr(valkey, "PATIENCE", 1e-9)  # as if the timeout had taken all of it
    monkeypatch.setattr(sync_thread, "TICK", 3600)
    with Selector.open(own_server.url, AGENTS) as selector, own_server.client() as client:
        link = selector._connection.replica.store._link
        append, replies = link._evaluate, []

        def lose_the_first_reply(*arguments):
            replies.append(append(*arguments))
            if len(replies) == 1:
                raise redis.TimeoutError("no reply")
            return replies[-1]

        link._evaluate = lose_the_first_reply
        assert selector.record(selector.select(task_type="work"), True)
        blobs = [fields[b"blob"] for _, fields in client.xrange("{draftpick}:log")]
        assert len(blobs) > len(set(blobs))
    assert total(Selector.open(own_server.url, read_only=True)) == 1


def test_replicas_agree_after_the_server_falls_back_to_an_older_log(own_server, tmp_path):
    with Selector.open(own_server.url, AGENTS) as selector:
        cycle(selector, 2)
        shutil.copytree(tmp_path / "appendonlydir", tmp_path / "older")
        cycle(selector, 2)
        own_server.kill()
        (tmp_path / "appendonlydir").rename(tmp_path / "newer")
        (tmp_path / "older").rename(tmp_path / "appendonlydir")
        own_server.start()
        with Selector.open(own_server.url) as other:
            cycle(other, 5)
        cycle(selector)
        assert total(selector) == total(Selector.open(own_server.url, read_only=True)) == 8


def test_a_server_at_its_memory_limit_refuses_a_change_whole(own_server):
    with Selector.open(own_server.url, AGENTS) as selector, own_server.client() as client:
        client.config_set("maxmemory", 1)
        with pytest.raises(StoreError, match="maxmemory"):
            selector.observe("ann", "work", True)
        client.config_set("maxmemory", 0)
        selector.sync()
        assert total(selector) == 0


def test_a_store_that_vanishes_is_never_taken_for_an_empty_one(server, url):
    with Selector.open(url, AGENTS) as selector, server.client() as client:
        cycle(selector)
        client.delete(key(url, "header"), key(url, "log"))
        with pytest.raises(StoreError, match="deleted or replaced"):
            selector.observe("ann", "work", True)
        assert total(selector) == 1
    assert not exists(url)


DAMAGE = {
    "no header": lambda client, header, log: client.delete(header),
    "no log": lambda client, header, log: client.delete(log),
    "no snapshot": lambda client, header, log: client.hdel(header, "snapshot"),
    "trimmed by hand": lambda client, header, log: client.xtrim(log, 2, approximate=False),
    "another type": lambda client, header, log: client.set(header, "text"),
    "a newer format": lambda client, header, log: client.hset(header, "format", 3),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_named_and_left_alone(server, url, damage):
    with Selector.open(url, AGENTS) as selector:
        cycle(selector, 5)
    keys = key(url, "header"), key(url, "log")
    with server.client() as client:
        DAMAGE[damage](client, *keys)
        before = list(map(client.dump, keys))
        with pytest.raises(StoreError, match=r"damaged|has format 3") as caught:
            Selector.open(url, ["dee"])
        assert url in str(caught.value)
        assert list(map(client.dump, keys)) == before


@pytest.mark.parametrize(
    "field", ["format", "id", "retention_days", "history_limit", "covers", "last", "checksum"]
)
def test_a_changed_bit_in_the_header_is_an_error(server, url, field):
    with Selector.open(url, AGENTS) as selector:
        cycle(selector, 2)
    with server.client() as client:
        value = client.hget(key(url, "header"), field)
        for bit in range(8):
            client.hset(key(url, "header"), field, value[:-1] + bytes([value[-1] ^ 1 << bit]))
            with pytest.raises(StoreError, match=r"damaged|has format"):
                Selector.open(url, read_only=True)


def test_every_append_checks_the_least_reader_version(server, url):
    with Selector.open(url, AGENTS) as selector, server.client() as client:
        client.hset(key(url, "header"), "format", 3)
        length = client.xlen(key(url, "log"))
        with pytest.raises(StoreError, match=r"has format 3.*upgrade draftpick"):
            selector.observe("ann", "work", True)
        assert client.xlen(key(url, "log")) == length


def test_only_a_writer_upgrades_and_it_shuts_out_the_earlier_release(server, url):
    header = key(url, "header")
    old = {"format": 1, "store_id": 7, "retention_days": 30, "snapshot": "", "covers": "0-0", "last": "0-0"}
    with server.client() as client:
        client.hset(header, mapping=old)
        before = client.dump(header)
        assert Selector.open(url, read_only=True).config.retention_days == 30
        assert client.dump(header) == before
        Selector.open(url).close()
        # Each script of 0.1.0 stops unless `store_id` is its own.
        assert client.hmget(header, "format", "store_id", "id") == [b"2", None, b"7"]


def test_chunks_are_read_one_at_a_time_and_a_lost_one_is_an_error(server, url):
    def fold(blob):
        store.append(blob, None)
        store.compact(sealed := store.seal(), b"snapshot", Chunk(blob, 1, 0), 0)
        return sealed.end

    store = valkey.ValkeyStore(url)
    store.create(90, 2)
    _, second = fold(b"a"), fold(b"b")
    _, chunks = store.history()
    assert next(chunks) == b"b"
    fold(b"c")
    assert (list(chunks), list(store.history()[1])) == ([], [b"c", b"b"])
    with server.client() as client:
        client.hdel(key(url, "history"), second)
    with pytest.raises(StoreError, match="damaged"):
        list(store.history()[1])
    store.disconnect()


def test_a_changed_bit_in_the_index_of_the_history_is_an_error(server, url):
    store = valkey.ValkeyStore(url)
    store.create(90, 10)
    for blob in (b"a", b"b"):
        store.append(blob, None)
        store.compact(store.seal(), b"snapshot", Chunk(blob, 1, 0), 0)
    with server.client() as client:
        index = client.hget(key(url, "history"), "index")
        for place, byte in enumerate(index):
            client.hset(key(url, "history"), "index", index[:place] + bytes([byte ^ 1]) + index[place + 1 :])
            with pytest.raises(StoreError, match="damaged"):
                store.history()
    store.disconnect()


def test_a_password_is_never_shown(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(valkey, "PATIENCE", 0)
    caplog.set_level(logging.DEBUG)
    shown = []

    def fail(call, *arguments):
        with pytest.raises(DraftpickError) as caught:
            call(*arguments)
        shown.extend([*traceback.format_exception(caught.value), repr(caught.value)])

    with Server(tmp_path, "--requirepass", PASSWORD) as server:
        host = f"127.0.0.1:{server.port}"
        for url in (
            f"redis://:{PASSWORD}x@{host}",
            f"redis://{host}?password={PASSWORD}x",
            f"redis://:{PASSWORD}/x@{host}",
            f"redis://:{PASSWORD}#x@{host}",
            f"redis://:{PASSWORD}@{host}/zero",
            f"redis://:{PASSWORD}@{host}?colour=red",
            f"redis://:{PASSWORD}@{host}?socket_timeout=long",
        ):
            fail(Selector.open, url)
        selector = Selector.open(f"redis://default:{PASSWORD}@{host}", AGENTS)
        cycle(selector)
    selector.select(task_type="work")
    eventually(lambda: "trying on" in caplog.text)
    for call in (selector.sync, selector.close, selector.select):
        fail(call)
    assert host in shown[-1]
    assert PASSWORD not in "".join([*shown, repr(selector), caplog.text])


@pytest.mark.parametrize("url", ["redis://127.0.0.1:port", "redis://[::1", "redis://127.0.0.1/team"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(InvalidValue, match="URL"):
        Selector.open(url)


def test_a_missing_extra_is_named(url):
    program = f"import sys, draftpick; sys.modules['redis'] = None; draftpick.Selector.open({url!r})"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "StoreError: a redis:// store needs redis-py: pip install 'draftpick[redis]'" in done.stderr
