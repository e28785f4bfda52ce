"""A real Cluster and a real Sentinel on loopback, each through the loss of its primary."""

import traceback
from contextlib import ExitStack

import pytest

from draftpick import Selector, StoreError
from draftpick.store.backends import valkey
from tests.store.helpers import AGENTS, Child, cycle, eventually, needs_fork, total
from tests.store.server import Sentinel, Server, free_port

pytestmark = pytest.mark.slow

PASSWORD, SENTINEL_PASSWORD = "hunter2", "hunter3"
REPLICATING = ["--requirepass", PASSWORD, "--masterauth", PASSWORD, "--repl-diskless-sync-delay", "0"]
SLOTS = 16384


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a server in a folder of its own."""
    monkeypatch.setattr(valkey, "PATIENCE", 60)  # A busy machine may be slow to hold an election.

    def start(kind, *options):
        (folder := tmp_path / f"server-{len(list(tmp_path.iterdir()))}").mkdir()
        return servers.enter_context(kind(folder, *options))

    with ExitStack() as servers:
        yield start


def ask(server, *command, password=PASSWORD):
    with server.client(password=password, decode_responses=True) as client:
        return client.execute_command(*command)


def wait_for_copy(primary, replica):
    written = ask(primary, "INFO")["master_repl_offset"]
    eventually(lambda: ask(replica, "INFO").get("master_link_status") == "up")
    eventually(lambda: ask(replica, "INFO")["slave_repl_offset"] >= written)


def start_cluster(start, count):
    """Returns primaries that share the slots evenly, and a function that adds a replica of one."""

    def start_node():
        bus = str(free_port())
        options = ["--cluster-enabled", "yes", "--cluster-node-timeout", "500", "--cluster-port", bus]
        nodes.append(node := start(Server, *REPLICATING, *options))
        for other in nodes[:-1]:
            ask(other, "CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        return node

    def add_replica(primary):
        replica, name = start_node(), ask(primary, "CLUSTER", "MYID")
        eventually(lambda: name in ask(replica, "CLUSTER", "NODES"))
        ask(replica, "CLUSTER", "REPLICATE", name)
        eventually(lambda: all("slave" in ask(node, "CLUSTER", "NODES") for node in nodes))
        return replica

    nodes = []
    for number in range(count):
        ask(
            start_node(),
            "CLUSTER",
            "ADDSLOTS",
            *range(SLOTS * number // count, SLOTS * (number + 1) // count),
        )
    eventually(lambda: all("cluster_state:ok" in ask(node, "CLUSTER", "INFO") for node in nodes))
    return list(nodes), add_replica


def start_sentinel(start, primary):
    return start(
        Sentinel,
        f"sentinel monitor main 127.0.0.1 {primary.port} 1",
        f"sentinel auth-pass main {PASSWORD}",
        "sentinel down-after-milliseconds main 300",
        "sentinel failover-timeout main 2000",
        f"requirepass {SENTINEL_PASSWORD}",
    )


def sentinel_url(*ports, service="main", password=SENTINEL_PASSWORD):
    places = ",".join(f"127.0.0.1:{port}" for port in ports)
    return f"redis+sentinel://:{PASSWORD}@{places}/{service}/2?sentinel_password={password}"


def check_failover(url, primary, replica):
    with Selector.open(url, AGENTS) as one, Selector.open(url) as two:
        cycle(one, 5)
        early = one.select(task_type="work")
        one.sync()
        wait_for_copy(primary, replica)
        primary.kill()
        with one.task(task_type="work"):
            pass
        assert [selector.record(early.id, True) for selector in (two, one)] == [True, False]
        cycle(two, 3)
        one.amend(early, success=False)
        assert ask(replica, "ROLE")[0] == "master"
        assert one.history().num_rows == 10
        assert one.history().equals(two.history())
        assert total(one) == total(two) == 10


def test_a_cluster_fails_over(start):
    primaries, add_replica = start_cluster(start, 3)
    primary = primaries[ask(primaries[0], "CLUSTER", "KEYSLOT", "draftpick") * 3 // SLOTS]
    replica = add_replica(primary)
    # The URL names only the node that will die.
    check_failover(f"redis+cluster://:{PASSWORD}@127.0.0.1:{primary.port}", primary, replica)


def test_sentinel_fails_over(start):
    primary = start(Server, *REPLICATING)
    replica = start(Server, *REPLICATING, "--replicaof", "127.0.0.1", str(primary.port))
    wait_for_copy(primary, replica)
    (dead := start_sentinel(start, primary)).kill()
    sentinel = start_sentinel(start, primary)
    listing = ("SENTINEL", "REPLICAS", "main")
    eventually(lambda: "'ok'" in str(ask(sentinel, *listing, password=SENTINEL_PASSWORD)))  # its link
    check_failover(sentinel_url(dead.port, sentinel.port), primary, replica)
    assert list(ask(replica, "INFO", "keyspace")) == ["db2"]


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_store_in_a_cluster_follows_its_slot_and_survives_a_fork(start):
    nodes, _ = start_cluster(start, 2)
    slot = ask(nodes[0], "CLUSTER", "KEYSLOT", "draftpick")
    source, target = nodes if slot < SLOTS // 2 else reversed(nodes)
    with pytest.raises(StoreError, match=r"start the URL with redis\+cluster://"):
        Selector.open(f"redis://:{PASSWORD}@127.0.0.1:{target.port}")
    url = f"redis+cluster://:{PASSWORD}@127.0.0.1:{target.port}"
    with Selector.open(url, AGENTS) as selector:
        Child(cycle, selector, 2).result()
        source_id, target_id = (ask(node, "CLUSTER", "MYID") for node in (source, target))
        ask(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        ask(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        keys = ask(source, "KEYS", "*")
        ask(source, "MIGRATE", "127.0.0.1", target.port, "", 0, 5000, "AUTH", PASSWORD, "KEYS", *keys)
        for node in (target, source):
            ask(node, "CLUSTER", "SETSLOT", slot, "NODE", target_id)
        cycle(selector, 3)
        assert total(selector) == 5
    ask(target, "CONFIG", "SET", "appendonly", "no")
    with pytest.raises(StoreError, match="appendonly yes"):
        Selector.open(url)


def test_a_mistake_in_the_url_is_named_without_a_password(start):
    primary = start(Server, *REPLICATING)
    sentinel, place = start_sentinel(start, primary), f":{PASSWORD}@127.0.0.1:{primary.port}"
    mistakes = {
        sentinel_url(sentinel.port, service="other"): "No master found for 'other'",
        sentinel_url(sentinel.port, password=f"{SENTINEL_PASSWORD}x"): "invalid username-password",
        f"{sentinel_url(sentinel.port)}&colour=red": "colour",
        f"redis://:{SENTINEL_PASSWORD}@127.0.0.1:{sentinel.port}": r"start the URL with redis\+sentinel://",
        f"redis+cluster://{place}": "Cluster mode is not enabled",
        f"redis+cluster://{place}/1": "only database 0",
        f"redis+cluster://{place}?colour=red": "colour",
    }
    for url, cause in mistakes.items():
        with pytest.raises(StoreError, match=cause) as caught:
            Selector.open(url)
        assert "hunter" not in "".join(traceback.format_exception(caught.value))
        assert "socket_timeout" not in str(caught.value)
