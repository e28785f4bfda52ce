import random
import time
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from draftpick import Config, Selector, limits
from draftpick.errors import InvalidValue
from draftpick.files import (
    checked_outcomes,
    fingerprints,
    import_outcomes,
    importing,
    read_outcomes,
    write_table,
)

NOW, DAY = round(time.time()), 86_400
LOG = [
    {"agent": f"a{n % 3}", "task_type": "t", "success": n % 2 == 0, "timestamp": NOW - 99 + n}
    for n in range(9)
]
ALIKE = {"agent": "a", "task_type": "t", "success": True}
LONG = [ALIKE | {"task_id": f"task {n}"} for n in range(1000)]
NOON = NOW // DAY * DAY - DAY // 2


def at(*seconds):
    return [ALIKE | {"timestamp": NOON + float(second)} for second in seconds]


def with_ids(*ids):
    return [ALIKE | {"task_id": each} for each in ids]


@pytest.fixture
def selector(tmp_path):
    with Selector.open(tmp_path / "store") as selector:
        yield selector


def bring(selector, rows, **options):
    return import_outcomes(selector, pa.Table.from_pylist(rows), **options)


def attempts(selector):
    return sum(selector.stats()["attempts"].to_pylist())


@pytest.mark.parametrize(
    ("earlier", "file", "new"),
    [
        pytest.param([LOG], LOG, 0, id="same"),
        pytest.param([LOG], LOG[4:] + LOG[:4], 0, id="reordered"),
        pytest.param([LOG[:3], LOG[:5]], LOG, 4, id="grown twice"),
        pytest.param([LOG[3:]], LOG, 3, id="grown at the top"),
        pytest.param([LOG[:5]], sorted(LOG, key=lambda row: row["agent"]), 4, id="grown and sorted"),
        pytest.param([LOG[:2], LOG[2:5], LOG[5:8]], LOG, 1, id="files joined"),
        pytest.param([LOG[:5]], LOG[5:], 4, id="another file"),
        pytest.param([LOG], [row | {"task_id": str(n)} for n, row in enumerate(LOG)], 0, id="ids added"),
        pytest.param(
            [[at(1)[0] | {"task_id": "1"}]], [at(DAY / 4)[0] | {"task_id": "1"}], 1, id="an id again"
        ),
        pytest.param(
            [[at(1)[0] | {"task_id": "1"}]], [at(1)[0] | {"task_id": "2"}], 1, id="only the id differs"
        ),
        pytest.param([LOG], LOG[:4] + LOG[5:], 0, id="a row deleted"),
        pytest.param([LOG[:6]], LOG[3:], 3, id="a window that moved on"),
        pytest.param([LOG[::2]], LOG[1::2], 4, id="another machine's, of the same time"),
        pytest.param([LOG[:6]], [*LOG[3:6], LOG[5]], 1, id="two alike in one second"),
        pytest.param([LONG[:500]], LONG[499:], 500, id="one row in both"),
        pytest.param([LONG[:500]], [LONG[7], *LONG[500:]], 500, id="one row from the middle"),
        pytest.param([with_ids("007", "8")], with_ids("7", "8.0", "80", "8.1"), 2, id="ids saved as numbers"),
        pytest.param([at(1, 59)], at(60, 61), 2, id="the next file starts on the minute"),
        pytest.param([at(1, 70)], at(2, 60, 71), 3, id="another machine's, with one on the minute"),
        pytest.param([at(1, 60)], at(61, 62), 2, id="the last file ended on the minute"),
        pytest.param([[ALIKE]], [ALIKE | {"agent": "b"}], 1, id="no time or id, but another agent"),
    ],
)
def test_only_new_rows_are_taken(selector, earlier, file, new):
    for rows in earlier:
        bring(selector, rows)
    before = attempts(selector)
    assert bring(selector, file) == (new, 0, len(file) - new)
    assert bring(selector, file) == (0, 0, len(file))
    assert attempts(selector) == before + new


def without(name, rows):
    return [{key: value for key, value in row.items() if key != name} for row in rows]


def timed(rows, change):
    return [row | {"timestamp": change(row["timestamp"])} for row in rows]


TODAY = timed(LOG, lambda _: NOW // DAY * DAY)


@pytest.mark.parametrize(
    ("earlier", "file"),
    [
        pytest.param(LOG, [LOG[0] | {"success": False}, *LOG[1:]], id="edited"),
        pytest.param([row | {"agent": row["agent"].upper()} for row in LOG], LOG, id="names in another case"),
        pytest.param(LONG, [LONG[500] | {"cost": 1.0}], id="the same task with a cost"),
        pytest.param(timed(LOG, lambda time: time + 0.25), LOG, id="times cut to seconds"),
        pytest.param(LOG, timed(LOG, lambda time: time // 60 * 60), id="times cut to minutes"),
        pytest.param(at(1.7, 5.9), at(2, 6), id="times rounded to seconds"),
        pytest.param(at(2, 6), at(1.7, 5.9), id="times no longer rounded"),
        pytest.param(at(7, 75), at(0, 60, 207), id="times cut to minutes, and then a new row"),
        pytest.param(LOG[:6], LOG[:6] + LOG[3:], id="joined to a window that overlaps it"),
        pytest.param(LONG[:3], LONG[:3] + LONG[2:5], id="joined to one that overlaps it by id"),
        pytest.param(LOG, without("timestamp", LOG), id="times dropped"),
        pytest.param(without("timestamp", LOG), LOG, id="times added"),
        pytest.param([ALIKE] * 3, [ALIKE] * 5, id="grown, or another day's, with no time or id"),
        pytest.param(TODAY[:6], TODAY[1:4], id="only dates"),
        pytest.param([ALIKE, ALIKE | {"success": False}], [ALIKE, ALIKE], id="no time or id"),
    ],
)
@pytest.mark.filterwarnings("ignore:agent .* is kept apart")
def test_what_may_be_a_repeat_is_refused_unless_asked_for(selector, earlier, file):
    bring(selector, earlier)
    with pytest.raises(InvalidValue, match=r"may repeat.*an outcome of 'a.* on 't'.*--if-unsure.*--again"):
        bring(selector, file)
    assert attempts(selector) == len(earlier)
    assert bring(selector, file, again=True) == (len(file), 0, 0)
    assert bring(selector, file) == (0, 0, len(file))


@pytest.mark.parametrize("room", [0, 1000])
def test_rows_with_no_time_cast_no_doubt_on_what_happened_after_their_import(monkeypatch, room):
    monkeypatch.setattr(limits, "MAX_REMEMBERED_ROWS", room)
    now = NOON
    selector = Selector(clock=lambda: now)
    bring(selector, [ALIKE])
    now += 3600
    with pytest.raises(InvalidValue, match="--again"):
        bring(selector, at(1))
    assert bring(selector, at(limits.MAX_CLOCK_SKEW + 1)) == (1, 0, 0)


def test_a_table_of_statistics_is_checked_as_an_export_is():
    selector = Selector(["a"])
    selector.observe("a", "t", True)
    before = selector.stats()
    assert import_outcomes(selector, before) == (0, 0, 1)
    selector.observe("a", "t", True)
    with pytest.raises(InvalidValue, match=r"may repeat.*'a' on 't'"):
        import_outcomes(selector, before)
    assert attempts(selector) == 2


@pytest.mark.slow
@settings(max_examples=200, deadline=None)
@given(
    files=st.lists(st.lists(st.integers(0, 11), min_size=1, unique=True), max_size=6),
    columns=st.sampled_from([(), ("timestamp",), ("task_id",), ("timestamp", "task_id")]),
    room=st.sampled_from([0, 5, 1000]),
    history=st.sampled_from([0, 4, 1000]),
)
def test_no_series_of_files_counts_an_outcome_twice(files, columns, room, history):
    """Each outcome costs its own power of 16, so the total shows how often each was counted."""
    rows = [ALIKE | {"cost": 16.0**n, "timestamp": NOW - n // 2 + 0.5, "task_id": str(n)} for n in range(12)]
    for name in {"timestamp", "task_id"}.difference(columns):
        rows = without(name, rows)
    selector, accepted = Selector(config=Config(history_limit=history)), set()
    with patch.multiple(limits, MAX_REMEMBERED_ROWS=room, MAX_REMEMBERED_IMPORTS=3):
        for file in files:
            try:
                bring(selector, [rows[n] for n in file])
                accepted.update(file)
            except InvalidValue:
                assert room < 1000 or "task_id" not in columns
    cost = sum(row["average_cost"] * row["attempts"] for row in selector.stats().to_pylist())
    assert round(cost) == sum(16**n for n in accepted)


def test_rows_in_doubt_can_be_skipped_or_counted(selector):
    bring(selector, LOG[:5])
    edited = [LOG[2], LOG[3] | {"cost": 1.0}, *LOG[4:]]
    assert bring(selector, edited[:5], if_unsure="skip") == (2, 0, 3)
    assert bring(selector, edited[1:], if_unsure="count") == (3, 0, 3)
    with pytest.raises(InvalidValue, match="if_unsure must be"):
        bring(selector, LOG, if_unsure=True)


def test_a_log_with_no_time_or_id_can_grow(selector):
    assert [bring(selector, [ALIKE] * rows, if_unsure="skip").taken for rows in (1, 2, 5, 5)] == [1, 1, 3, 0]


@pytest.mark.parametrize("has_ids", [False, True])
def test_a_window_may_be_larger_than_what_is_listed(selector, monkeypatch, has_ids):
    monkeypatch.setattr(limits, "MAX_REMEMBERED_ROWS", 150)
    rows = [row | {"timestamp": NOON + n // 3, "success": n % 7 < 4} for n, row in enumerate(LONG)]
    rows = rows if has_ids else without("task_id", rows)
    taken = [bring(selector, rows[start : start + 700]).taken for start in range(0, 400, 100)]
    assert (taken, attempts(selector)) == ([700, 100, 100, 100], 1000)


def test_rows_whose_list_is_gone_are_not_taken_for_those_of_the_same_date(selector, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REMEMBERED_ROWS", 3)
    rows = [row | {"timestamp": NOW // DAY * DAY} for row in LONG[:6]]
    assert (bring(selector, rows[:3]).taken, bring(selector, rows[3:]).taken) == (3, 3)
    with pytest.raises(InvalidValue, match="3 rows may repeat"):
        bring(selector, rows[::-1])


class TestWithAFullHistory:
    @pytest.fixture
    def selector(self):
        return Selector(config=Config(history_limit=2))

    def test_a_log_may_grow_or_be_followed_by_the_next(self, selector):
        assert [bring(selector, rows).taken for rows in (LOG[:4], LOG[:5], LOG[5:])] == [4, 1, 4]

    @pytest.mark.parametrize("order", [1, -1])
    def test_an_overlap_with_rows_that_have_left_is_in_doubt(self, selector, order):
        bring(selector, LOG[:6][::order])
        with pytest.raises(InvalidValue, match="may repeat"):
            bring(selector, LOG[1:])
        assert bring(selector, LOG[1:], if_unsure="skip") == (3, 0, 5)


@pytest.mark.parametrize("rows", [LOG, LONG[:3], [ALIKE] * 2])
def test_a_stores_own_history_is_known_however_its_rows_came(selector, rows):
    bring(selector, rows)
    assert import_outcomes(selector, selector.history()) == (0, 0, len(rows))


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_exported_history_gives_the_same_statistics_elsewhere(tmp_path, format):
    first, second = Selector(["a", "b"], strategy="fixed"), Selector(strategy="fixed")
    for cost in (0.5, 1 / 3):
        first.record(pick := first.select(task_type="t"), False, cost=cost)
        first.record(first.escalate(pick), True, cost=2, duration=1.25)
    write_table(first.history(), tmp_path / f"history.{format}")
    outcomes = read_outcomes(tmp_path / f"history.{format}")
    assert outcomes["attempt"].to_pylist() == [1, 2, 1, 2]
    assert import_outcomes(second, outcomes).taken == 4
    assert second.stats().drop_columns("last_updated") == first.stats().drop_columns("last_updated")
    assert import_outcomes(second, outcomes).repeated == 4


def test_descriptions_teach_contextual():
    texts = {"a": "zebra stripes savanna", "b": "ledger invoice balance"}
    rows = [
        {"model": agent, "category": "t", "passed": agent == owner, "prompt": text}
        for agent in texts
        for owner, text in texts.items()
    ]
    selector = Selector(strategy="contextual", seed=0)
    bring(selector, rows * 200)
    assert [selector.preview(text, task_type="t").agent for text in texts.values()] == ["a", "b"]


def test_a_description_is_classified_and_not_stored(selector, tmp_path):
    bring(selector, [{"model": "a", "passed": True, "prompt": "Add unit tests for the zebra parser"}])
    assert selector.stats()["task_type"].to_pylist() == ["testing"]
    selector.close()
    assert not any(b"zebra" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_what_is_remembered_is_bounded(monkeypatch):
    def size_after(numbers):
        for number in numbers:
            assert bring(selector, [ALIKE | {"timestamp": NOW - 999 + number + 0.5}]).taken == 1
        return len(selector.view.note(*importing.IMPORT_RECEIPTS)), len(
            selector.view.notes(importing.IMPORT_TURNS)
        )

    monkeypatch.setattr(limits, "MAX_REMEMBERED_ROWS", 4)
    monkeypatch.setattr(limits, "MAX_REMEMBERED_IMPORTS", 8)
    monkeypatch.setattr(importing, "_TURNS_KEPT", 5)
    selector = Selector()
    assert size_after(range(20)) == size_after(range(20, 60))


def test_an_import_is_forgotten_with_its_outcomes_by_the_stores_retention(tmp_path):
    def opened(**settings):
        return Selector.open(tmp_path, config=Config(**settings), clock=lambda: now)

    now, other = NOW, [ALIKE | {"success": False}]
    with opened(retention_days=30) as selector:
        bring(selector, [ALIKE])
    now += 30 * DAY
    with opened(retention_days=1) as selector, pytest.raises(InvalidValue, match="may repeat"):
        bring(selector, other)
    now += DAY
    with opened() as selector:
        assert (bring(selector, other).taken, attempts(selector)) == (1, 1)


def test_rows_past_retention_are_taken_once_it_is_longer(tmp_path):
    rows = [ALIKE | {"timestamp": NOW - days * DAY} for days in (200, 100, 1)]
    with Selector.open(tmp_path) as selector, pytest.warns(UserWarning, match="2 outcomes were left out"):
        assert bring(selector, rows) == (1, 2, 0)
    with Selector.open(tmp_path, config=Config(retention_days=365)) as selector:
        assert (bring(selector, rows), bring(selector, rows)) == ((2, 0, 1), (0, 0, 3))


def test_of_two_imports_that_race_the_later_looks_again(selector, tmp_path, monkeypatch):
    def come_first(*_, **__):
        monkeypatch.undo()
        with Selector.open(tmp_path / "store") as other:
            bring(other, LOG[:6])

    monkeypatch.setattr(importing, "warn_of_lookalikes", come_first)
    assert bring(selector, LOG[3:]) == (3, 0, 3)
    assert attempts(selector) == len(LOG)


def test_the_same_rows_in_another_format_are_a_repeat(selector, tmp_path):
    for name in ("log.csv", "log.jsonl", "log.parquet"):
        write_table(pa.Table.from_pylist(LOG), tmp_path / name)
        import_outcomes(selector, read_outcomes(tmp_path / name))
    assert attempts(selector) == len(LOG)


def test_again_counts_the_rows_again(selector):
    bring(selector, LOG)
    assert bring(selector, LOG, again=True) == (len(LOG), 0, 0)
    assert attempts(selector) == 2 * len(LOG)


def test_fingerprints_that_stores_already_hold_stay_valid():
    row = ALIKE | {"duration": 1.5, "quality": 0.5, "cost": 2.0, "task_id": "x", "timestamp": 1_700_000_000}
    [found] = fingerprints.of(checked_outcomes(pa.Table.from_pylist([row])), 0).tolist()
    assert found == (0x826428E885402611, 0x46EF00BEBB929603, 0xD56DAA2FA82D9560, 1_700_000_000_000_000, 2)


def test_a_name_that_only_looks_known_is_pointed_out(selector):
    with pytest.warns(UserWarning, match="'Testing' is kept apart from 'testing'"):
        bring(selector, [ALIKE | {"task_type": "Testing"}])


@pytest.mark.parametrize(
    "options", [{"task_type": "qa"}, {"timezone": "Asia/Tokyo"}, {"columns": {"agent": "provider"}}]
)
def test_a_file_that_is_read_another_way_is_not_counted_twice(selector, tmp_path, options):
    path, when = tmp_path / "run.csv", time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(NOON + 7))
    path.write_text(f"model,provider,passed,timestamp\na,acme,yes,{when}\nb,acme,no,{when}\n")
    import_outcomes(selector, read_outcomes(path))
    reread = read_outcomes(path, **options)
    with pytest.raises(InvalidValue, match=r"imported before, read another way.*2 rows may repeat"):
        import_outcomes(selector, reread)
    assert import_outcomes(selector, reread, if_unsure="skip") == (0, 0, 2)
    assert import_outcomes(selector, reread, again=True) == (2, 0, 0)
    assert import_outcomes(selector, reread) == (0, 0, 2)


def log_file(path, rows, is_timed, seed=0):
    luck = random.Random(seed)
    verdicts = [luck.random() < 0.9 for _ in range(1000)]
    times = [time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(NOON - DAY + 7 * n)) for n in range(1000)]
    lines = [f"a,{n},{verdicts[n]},{times[n] * is_timed}\n" for n in rows]
    path.write_text("model,task_id,passed,timestamp\n" + "".join(lines))
    return path


@pytest.mark.parametrize(
    ("options", "is_timed"),
    [({"task_type": "qa"}, False), ({"task_type": "qa"}, True), ({"timezone": "Asia/Kathmandu"}, True)],
)
@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        pytest.param(range(2), range(3), id="grown"),
        pytest.param(range(100, 400), range(450), id="grown at both ends"),
        pytest.param(range(300), range(200, 500), id="a window that moved on"),
        pytest.param(range(300), [n for n in range(320) if n not in (5, 295)], id="rows deleted"),
    ],
)
def test_nor_is_one_that_has_changed_meanwhile(selector, tmp_path, earlier, later, options, is_timed):
    import_outcomes(selector, read_outcomes(log_file(tmp_path / "old.csv", earlier, is_timed)))
    reread = read_outcomes(log_file(tmp_path / "new.csv", later, is_timed), **options)
    with pytest.raises(InvalidValue, match="imported before, read another way"):
        import_outcomes(selector, reread)
    import_outcomes(selector, reread, if_unsure="skip")
    # Deleted rows shift the others, so a new one may be in doubt too.
    assert len({*earlier, *later}) - 1 <= attempts(selector) <= len({*earlier, *later})


@pytest.mark.parametrize("is_timed", [False, True])
def test_files_of_other_types_with_the_same_ids_are_new(selector, tmp_path, is_timed):
    for seed in range(8):
        path = log_file(tmp_path / "run.csv", range(200), is_timed, seed)
        assert import_outcomes(selector, read_outcomes(path, task_type=f"type {seed}")).taken == 200


def test_descriptions_tell_apart_files_with_the_same_verdicts(selector, tmp_path):
    def read(topic, count, heading="prompt", **options):
        lines = "".join(f"a,true,{topic} {n}\n" for n in range(count))
        (tmp_path / "run.csv").write_text(f"model,passed,{heading}\n{lines}")
        return read_outcomes(tmp_path / "run.csv", **options)

    for topic in ("sums", "poems"):
        assert import_outcomes(selector, read(topic, 50, task_type=topic)).taken == 50
    for heading in ("prompt", "unread"):
        with pytest.raises(InvalidValue, match=r"read another way.*: 50 rows may repeat"):
            import_outcomes(selector, read("sums", 60, heading, task_type="maths"))


def test_the_parts_of_a_file_are_not_taken_for_the_file(selector, tmp_path):
    write_table(pa.Table.from_pylist(LOG[:8]), tmp_path / "log.csv")
    table = read_outcomes(tmp_path / "log.csv")
    assert [import_outcomes(selector, part).taken for part in (table[:4], table[4:])] == [4, 4]


@pytest.mark.parametrize(
    ("earlier", "file"),
    [
        ([ALIKE, ALIKE | {"success": False}], [ALIKE | {"success": False}, ALIKE]),
        ([ALIKE | {"description": "sort a list"}], [ALIKE | {"description": "parse a date"}]),
    ],
)
def test_another_run_with_the_same_tally_is_not_taken_for_the_first(selector, earlier, file):
    bring(selector, earlier)
    with pytest.raises(InvalidValue, match="may repeat"):
        bring(selector, file)
    assert bring(selector, earlier).repeated == len(earlier)
