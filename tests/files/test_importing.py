import time

import pyarrow as pa
import pytest

from draftpick import Selector
from draftpick.errors import InvalidValue
from draftpick.files import import_outcomes, read_outcomes, write_table

NOW = round(time.time())
LOG = [
    {"agent": f"a{n % 3}", "task_type": "t", "success": n % 2 == 0, "timestamp": NOW - 99 + n}
    for n in range(9)
]
ALIKE = {"agent": "a", "task_type": "t", "success": True}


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
        pytest.param([[ALIKE], [ALIKE] * 2], [ALIKE] * 5, 3, id="rows alike"),
    ],
)
def test_only_new_rows_are_taken(selector, earlier, file, new):
    for rows in earlier:
        bring(selector, rows)
    before = attempts(selector)
    assert bring(selector, file) == (new, 0, len(file) - new)
    assert bring(selector, file) == (0, 0, len(file))
    assert attempts(selector) == before + new


LONG = [ALIKE | {"task_id": f"task {n}"} for n in range(1000)]


@pytest.mark.parametrize(
    ("earlier", "file"),
    [
        pytest.param(LOG, [LOG[0] | {"success": False}, *LOG[1:]], id="edited"),
        pytest.param(LOG, LOG[:4] + LOG[5:], id="a row deleted"),
        pytest.param(LOG[:6], LOG[3:], id="a window that moved on"),
        pytest.param(LONG[:500], LONG[499:], id="one row in both"),
        pytest.param(LONG, LONG[450:550], id="a tenth, from the middle"),
    ],
)
def test_a_partial_overlap_is_refused_unless_asked_for(selector, earlier, file):
    bring(selector, earlier)
    with pytest.raises(InvalidValue, match=r"imported before, such as that of 'a.*--again"):
        bring(selector, file)
    assert attempts(selector) == len(earlier)
    assert bring(selector, file, again=True) == (len(file), 0, 0)
    assert bring(selector, file) == (0, 0, len(file))


def test_an_overlap_of_rows_with_no_time_or_id_is_taken_with_a_warning(selector):
    bring(selector, [ALIKE, ALIKE | {"success": False}])
    with pytest.warns(UserWarning, match="they count as new"):
        assert bring(selector, [ALIKE, ALIKE]) == (2, 0, 0)


def test_keys_of_the_users_own_are_passed_over(selector):
    selector.ingest(pa.Table.from_pylist([ALIKE]), key="2026: week one")
    assert bring(selector, LOG) == (len(LOG), 0, 0)


def test_the_same_rows_in_another_format_are_a_repeat(selector, tmp_path):
    for name in ("log.csv", "log.jsonl", "log.parquet"):
        write_table(pa.Table.from_pylist(LOG), tmp_path / name)
        import_outcomes(selector, read_outcomes(tmp_path / name))
    assert attempts(selector) == len(LOG)


def test_again_counts_the_rows_again(selector):
    bring(selector, LOG)
    assert bring(selector, LOG, again=True) == (len(LOG), 0, 0)
    assert attempts(selector) == 2 * len(LOG)


def test_keys_that_stores_already_hold_stay_valid(selector):
    bring(selector, [ALIKE | {"duration": 1.5, "quality": 0.5, "cost": 2.0, "task_id": "x"}])
    assert set(selector.imports) == {"1:7e7b548123c1c064 7e7b548123c1"}


def test_a_name_that_only_looks_known_is_pointed_out(selector):
    with pytest.warns(UserWarning, match="'Testing' is kept apart from 'testing'"):
        bring(selector, [ALIKE | {"task_type": "Testing"}])
