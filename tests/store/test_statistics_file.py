import json
from datetime import UTC, datetime

import pytest

from draftpick import Config, Selector, StoreError
from draftpick.store import exists, local_folder
from tests.store.helpers import AGENTS, START, Clock, cycle, rows, total

RECORD = {
    "agent_name": "ann",
    "task_type": "testing",
    "attempts": 10,
    "successes": 7,
    "failures": 3,
    "success_rate": 0.7,
    "average_completion_time": 12.5,
    "average_quality_score": 0.75,
    "last_updated": "2020-01-01T00:00:00Z",
}
DOCUMENT = json.dumps({"version": "1.0.0", "agent_stats": [RECORD]})
NOW = datetime.fromtimestamp(START, UTC).isoformat()


@pytest.fixture
def path(folder):
    folder.mkdir()
    return folder / "performance-stats.json"


def records(path):
    return json.loads(path.read_bytes())["agent_stats"]


def test_closing_writes_the_schemas_shape(path):
    with Selector.open(path.parent, AGENTS, clock=Clock()) as selector:
        selector.observe("ann", "work", True, duration=3.0, cost=1.0)
        selector.observe("ann", "work", False)
        selector.select(task_type="other")
    record = {"agent_name": "ann", "task_type": "work", "attempts": 2, "successes": 1, "failures": 1}
    record |= {"success_rate": 0.5, "average_completion_time": 3.0, "last_updated": NOW}
    assert json.loads(path.read_bytes()) == {"version": "1.0.0", "agent_stats": [record]}


def test_storage_path_and_metrics(folder, tmp_path):
    config = Config(storage_path="out/stats.json", metrics=["attempts", "average_cost"])
    with Selector.open(folder, AGENTS, config=config, clock=Clock()) as selector:
        selector.observe("ann", "work", True, duration=3.0, cost=0.5)
    assert records(tmp_path / "out/stats.json") == [
        {"agent_name": "ann", "task_type": "work", "attempts": 1, "average_cost": 0.5, "last_updated": NOW}
    ]
    assert not (folder / "performance-stats.json").exists()


@pytest.mark.parametrize(
    "content",
    [
        DOCUMENT.encode(),
        DOCUMENT.encode("utf-8-sig"),
        DOCUMENT.encode("utf-16"),
        json.dumps([RECORD]).encode(),
    ],
    ids=["plain", "byte-order mark", "utf-16", "bare list"],
)
def test_it_is_imported_once_dated_now_and_kept(location, content):
    path = local_folder(location) / "performance-stats.json"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    for _ in range(2):
        with Selector.open(location, clock=Clock()) as selector:
            assert selector.agents == ("ann",)
            assert rows(selector)[0]["decayed_attempts"] == 10
        assert records(path) == [RECORD | {"last_updated": NOW}]
    assert [copy.read_bytes() for copy in path.parent.glob("*original*")] == [content]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"successes": 7, "failures": 3}, (10, 7)),
        ({"attempts": 10, "failures": 3}, (10, 7)),
        ({"attempts": 10, "success_rate": 0.7}, (10, 7)),
        ({"attempts": "10", "successes": 7.0, "average_completion_time": float("nan")}, (10, 7)),
        ({"attempts": 10, "successes": None, "average_quality_score": None}, (10, 0)),
        ({}, (0, 0)),
    ],
    ids=str,
)
def test_optional_fields_may_be_left_out(path, counts, expected):
    path.write_text(json.dumps([{"agent_name": "ann", "task_type": "work", **counts}]))
    selector = Selector.open(path.parent, read_only=True)
    assert (total(selector), total(selector, "successes")) == expected
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("has_store", [False, True])
@pytest.mark.parametrize(
    "content",
    ["", DOCUMENT[:-9], '{"name": "app"}', "[1]", "[" * 100_000, DOCUMENT.replace("1.0.0", "2.0.0")],
    ids=["empty", "cut short", "foreign", "numbers", "deep", "newer"],
)
def test_a_damaged_file_is_named_and_left_alone(path, content, has_store):
    if has_store:
        Selector.open(path.parent, AGENTS).close()
    path.write_text(content)
    with pytest.raises(StoreError, match=r"performance-stats\.json is damaged or is not"):
        Selector.open(path.parent)
    assert (path.read_text(), exists(path.parent)) == (content, has_store)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"successes": 8}, "record 2: it has more successes and failures"),
        ({"average_quality_score": 75}, "record 2: average_quality_score must be"),
        ({"agent_name": ""}, "record 2: the agent's name is empty"),
        ({"attempts": -1}, r"\[1\].attempts"),
    ],
)
def test_a_bad_record_is_named_and_nothing_is_imported(path, change, cause):
    path.write_text(json.dumps([RECORD, RECORD | change]))
    with pytest.raises(StoreError, match=cause):
        Selector.open(path.parent)
    assert not exists(path.parent)


def test_a_file_that_turns_foreign_while_open_is_left_alone(path, caplog):
    with Selector.open(path.parent, AGENTS) as selector:
        cycle(selector)
        path.write_text("notes")
    assert path.read_text() == "notes"
    assert "performance-stats.json was not updated" in caplog.text


def test_someone_elses_statistics_beside_a_used_store_are_kept(path):
    for content in (DOCUMENT, json.dumps([RECORD])):
        with Selector.open(path.parent, AGENTS) as selector:
            cycle(selector)
            path.write_text(content)
        assert content in [copy.read_text() for copy in path.parent.glob("*original*")]
    assert sum(record["attempts"] for record in records(path)) == 2


def test_a_server_does_not_import_another_stores_file(url):
    with Selector.open(agents=AGENTS) as selector:
        cycle(selector)
    with Selector.open(url) as selector:
        assert total(selector) == 0


def test_a_pair_with_only_rate_limits_has_no_record(path):
    for _ in range(2):  # The second time it reads the file.
        with Selector.open(path.parent, AGENTS, clock=Clock()) as selector:
            selector.observe("ann", "limited", False, error="rate_limit")
            selector.observe("ann", "work", False, error="timeout", duration=30.0)
    record = {"agent_name": "ann", "task_type": "work", "attempts": 2, "successes": 0, "failures": 2}
    assert records(path) == [record | {"success_rate": 0.0, "last_updated": NOW}]
