import csv
import io
import json
import os
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from draftpick import InvalidValue
from draftpick.files import checked_outcomes, read_outcomes, write_table
from draftpick.limits import MAX_FILE_SIZE

HEADER = "agent,task_type,success"
CLEAN = f"{HEADER},duration\n007,testing,true,1250.5\nNA,use case,false,\n"
ROWS = [
    {"agent": "007", "task_type": "testing", "success": True, "duration": 1250.5},
    {"agent": "NA", "task_type": "use case", "success": False, "duration": None},
]


def read(text, format="csv", **options):
    return read_outcomes(io.BytesIO(text.encode()), format=format, **options)


def column(name, *cells, delimiter=",", **options):
    lines = [[*HEADER.split(","), name], *(["a", "t", "1", f'"{cell}"'] for cell in cells)]
    return read("\n".join(map(delimiter.join, lines)), **options)[name].to_pylist()


def refusal(text, format="csv", **options):
    with pytest.raises(InvalidValue) as caught:
        read(text, format, **options)
    return str(caught.value)


SAVED = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace("1250.5", "1.250,5"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", ").replace("use case", '"use case"'),
    "headings": CLEAN.replace(f"{HEADER},duration", " Agent Name,Task Type ,SUCCESS,Duration (s)"),
    "title": 'Agent outcomes, "May,,\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "short row": CLEAN.replace("false,", "false"),
    "trailing commas": CLEAN.replace("1250.5", "1250.5,,"),
    "header again": CLEAN.replace("NA,", f"{HEADER},duration\nNA,"),
    "words": CLEAN.replace("true", "YES").replace("false,", "0,n/a"),
    "note on two lines": f'{HEADER},note,duration\n007,testing,1,"a\nb",1250.5\nNA,use case,0,,\n',
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_spreadsheet_reads_as_a_clean_file(text):
    assert read(text).to_pylist() == ROWS


@pytest.mark.parametrize("format", ["json", "jsonl"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS, indent=1),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
        '{"Agent": "007", "taskType": "testing", "success": "yes", "duration": "1250.5", "x": {}}\n'
        '{"agent": "NA", "task_type": "use case", "success": 0}',
    ],
)
def test_json_shapes(text, format):
    assert read(text, format).to_pylist() == ROWS


def test_a_list_inside_an_object():
    assert read(json.dumps({"version": 1, "outcomes": ROWS}), "json").to_pylist() == ROWS


def test_one_object_is_one_outcome():
    assert read(json.dumps(ROWS[0] | {"tags": []}), "json").to_pylist() == ROWS[:1]


def test_another_encoding_is_named_or_refused(tmp_path):
    path = tmp_path / "o.CSV"
    path.write_text(f"{HEADER}\nJosé,t,1", encoding="cp1252")
    with pytest.raises(InvalidValue, match=r"line 2: .*--encoding"):
        read_outcomes(path)
    assert read_outcomes(path, encoding="cp1252")["agent"].to_pylist() == ["José"]


@pytest.mark.parametrize(
    ("name", "cells", "options", "numbers"),
    [
        ("duration", ["1.250", "1e3"], {}, [1.25, 1000]),
        ("duration", ["1,250", "0.5"], {}, [1250, 0.5]),
        ("duration", ["1,250", "0,5"], {}, [1.25, 0.5]),
        ("duration", ["1,250"], {"decimal": "."}, [1250]),
        ("duration", ["1.250"], {"decimal": ","}, [1250]),
        ("duration", ["1,250"], {"delimiter": ";"}, [1.25]),
        ("duration", ["1.250", "0,5"], {"delimiter": ";"}, [1250, 0.5]),
        ("duration", ["1.250", "0.5"], {"delimiter": ";"}, [1.25, 0.5]),
        ("duration", ["1\u202f250,5", "1'000'000", "0.5"], {}, [1250.5, 1e6, 0.5]),
        ("duration", ["1.2s", "812ms", "2 min", "1m30s", "7", "NaN"], {}, [1.2, 0.812, 120, 90, 7, None]),
        (
            "duration",
            ["0:00:41", "1 day, 1:00:01.5", "0 days 00:01:00", "PT1H2S"],
            {},
            [41, 90001.5, 60, 3602],
        ),
        ("duration", ["1,5 s", "1.250 ms"], {"delimiter": ";"}, [1.5, 1.25]),
        ("cost", ["0.03 USD", "US$1", "$2", "nan"], {}, [0.03, 1, 2, None]),
        ("cost", ["CHF 0.5", "2"], {}, [0.5, 2]),
        ("attempt", ["2", "0", "3.0"], {"columns": {"attempt": "attempt"}}, [2, None, 3]),
        ("quality", ["90%", "12,5 %"], {}, [0.9, 0.125]),
        ("cost", ["$0.03", "$1,200.00", "-"], {}, [0.03, 1200, None]),
    ],
)
def test_numbers(name, cells, options, numbers):
    assert column(name, *cells, **options) == numbers


@pytest.mark.parametrize(
    "spelled",
    [
        "2024-03-14T15:30:00Z",
        "2024-03-14 17:30+02:00",
        "2024-03-14 15:30:00",
        "2024/3/14 15:30",
        "14/03/2024 15:30",
        "3/14/24, 3:30 PM",
        "14.03.2024 15:30:00",
        "14-Mar-2024 15:30",
        "March 14th, 2024 3:30pm UTC",
        "Thu, 14 Mar 2024 15:30:00 GMT",
        "Thu Mar 14 2024 16:30:00 GMT+0100 (Central European Standard Time)",
        "1710430200",
        "1710430200000",
        "1710430200000000000",
        "45365.645833333",
    ],
)
def test_date_spellings(spelled):
    moment = datetime(2024, 3, 14, 15, 30, tzinfo=UTC)
    assert column("timestamp", spelled, "") == [moment, None]
    assert column("timestamp", spelled, "2024-03-14T15:30:00Z", "14 March 2024 15:30") == [moment] * 3


@pytest.mark.parametrize(
    ("cells", "options", "first"),
    [
        (["03/04/2024", "13/04/2024"], {}, (2024, 4, 3)),
        (["03/04/2024", "03/14/2024"], {}, (2024, 3, 4)),
        (["03/04/2024"], {"day_first": True}, (2024, 4, 3)),
        (["03/04/2024"], {"day_first": False}, (2024, 3, 4)),
        (["03.04.2024"], {}, (2024, 4, 3)),
        (["04/04/2024"], {}, (2024, 4, 4)),
        (["3/14/2024 12:05 AM"], {}, (2024, 3, 14, 0, 5)),
        (["3/14/2024 12:05:09\u202fpm"], {}, (2024, 3, 14, 12, 5, 9)),
        (["3/14/2024 12:05"], {}, (2024, 3, 14, 12, 5)),
        (["3/14/2024 9:05"], {}, (2024, 3, 14, 9, 5)),
        (["2024-07-01 12:00"], {"timezone": "Europe/Paris"}, (2024, 7, 1, 10)),
    ],
)
def test_the_order_and_zone_of_dates(cells, options, first):
    assert column("timestamp", *cells, **options)[0] == datetime(*first, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "cells", "options", "cause"),
    [
        ("duration", ["1", "-1"], {}, "is negative"),
        ("duration", ["1", "1:30"], {}, "not a number"),
        ("duration", ["1", "5 parsecs"], {}, "not a number"),
        ("duration", ["1", "1,250ms"], {}, "--decimal"),
        ("cost", ["1 USD", "1 CHF"], {}, "not a number"),
        ("duration", ["1", "inf"], {}, "must be from 0"),
        ("duration", ["1", "1,2,3"], {}, "not a number"),
        ("duration", ["1", "1,250"], {}, "--decimal"),
        ("duration", ["1", "1.250"], {"delimiter": ";"}, "--decimal"),
        ("duration", ["1", "0,5"], {"decimal": "."}, "not a number"),
        ("quality", ["1", "90"], {}, "from 0 to 1"),
        ("cost", ["$1", "€1"], {}, "not a number"),
        ("timestamp", ["", "03/04/2024"], {}, "--day-first or --month-first"),
        ("timestamp", ["", "24-03-04"], {}, "may start with the year"),
        ("timestamp", ["13/04/2024", "04/13/2024"], {}, "line 2 has the day first"),
        ("timestamp", ["", "13/04/2024"], {"day_first": False}, "not a date"),
        ("timestamp", ["", "2024-02-30"], {}, "not a date"),
        ("timestamp", ["", "15:30"], {}, "not a date"),
        ("timestamp", ["", "March 2024"], {}, "lacks its day"),
        ("timestamp", ["", "14 March 2024 15:30 CST"], {}, "zone CST"),
        ("timestamp", ["", "2999-01-01"], {}, "in the future"),
    ],
)
def test_a_bad_value_is_named_with_its_line(name, cells, options, cause):
    with pytest.raises(InvalidValue, match=cause) as caught:
        column(name, *cells, **options)
    assert f"line 3: {name} {cells[1]!r}" in str(caught.value)


@pytest.mark.parametrize(
    ("text", "format", "cause"),
    [
        (f"Title\n\n{HEADER}\n\na,t,1\n,,\nb,t,maybe", "csv", "line 7: success 'maybe'"),
        (f'{HEADER},note\na,t,1,"x\ny"\n,t,1,', "csv", "line 4: agent is missing"),
        (f"{HEADER}\na,t,", "csv", "line 2: success must be"),
        (f"{HEADER}\n{'a' * 600},t,1", "csv", "over 512 characters"),
        (f"{HEADER},cost\na,t,1,0,5", "csv", "line 2: it has 5 cells"),
        (f'{HEADER},note\na,t,1,"open\nb,t,1,x\n', "csv", "line 2: check its quotation marks"),
        ("Title\nagent;task_type;answer\n", "csv", "no verdict on the answers; give --column success=NAME"),
        ("Runs, May\nid,engine,state\nr1,acme,success\n", "csv", "the columns are 'id', 'engine', 'state'"),
        ("model,passed,date\na,1,soon", "csv", "if it is not the timestamp, give --column timestamp="),
        ("model,score\na,0.5", "csv", "line 2: score '0.5' is a score; give --threshold"),
        ("model,passed,spend,total_cost\n", "csv", "'spend' and 'total_cost' could both be cost"),
        (f"{HEADER},Agent\n", "csv", "'agent' and 'Agent' could both be agent"),
        ("", "csv", "no header"),
        (json.dumps([ROWS[0], ROWS[1] | {"cost": -1}], indent=1), "json", "line 8 (record 2): cost"),
        (json.dumps([ROWS[0] | {"cost": True}]), "json", "cost 'true' is not a number"),
        (json.dumps([ROWS[0] | {"agent": ["a"]}]), "json", "agent must be a single value"),
        (json.dumps([ROWS[0] | {"agent": "\ud800"}]), "json", "agent is not Unicode"),
        (json.dumps([ROWS[0] | {"Agent": "b"}]), "json", "agent is given twice"),
        (json.dumps([ROWS[0] | {"agent": " "}]), "json", "agent ' ' is missing"),
        ("[\n{", "json", "line 2: not valid JSON"),
        ("[" * 100_000, "json", "not valid JSON"),
        (f"{json.dumps(ROWS[0])}\n\n3", "jsonl", "line 3: expected an object"),
        (f"{json.dumps(ROWS[0])}\n{{", "jsonl", "line 2: "),
        (CLEAN, "parquet", "not a whole Parquet file"),
        (CLEAN, "arrow", "not a whole Arrow IPC file"),
        (CLEAN, "xlsx", "use CSV"),
        (CLEAN, None, "give --format"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_names_its_cause(text, format, cause):
    assert cause in refusal(text, format)


@given(st.text(',;"\r\n\t 01.a-\0'), st.sampled_from(["duration", "timestamp"]))
def test_no_text_gets_past_the_checks_or_crashes(body, name):
    try:
        table = read(f"{HEADER},{name}\na,t,1,{body}")
    except InvalidValue:
        return
    assert table.num_rows >= 1
    assert table["success"].null_count == table["agent"].null_count == 0


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_FILE_SIZE + 1)
    with pytest.raises(InvalidValue, match="over the limit"):
        read_outcomes(tmp_path / "big.csv")


@pytest.mark.parametrize(
    ("text", "format"), [(f"{HEADER},cost,timestamp", "csv"), ("[]", "json"), ("", "jsonl")]
)
def test_no_rows_give_an_empty_table(text, format):
    table = read(text, format)
    assert (table.num_rows, table.schema.field("success").type) == (0, pa.bool_())


def test_a_column_that_looks_meant_is_not_ignored_silently():
    with pytest.warns(UserWarning, match="'judge_cost' is left out.*--column cost="):
        assert read(f"{HEADER},judge_cost\na,t,1,9").column_names == HEADER.split(",")


@pytest.mark.parametrize(
    ("heading", "cell", "name", "value"),
    [
        ("latency_ms", "812", "duration", 0.812),
        ("LATENCYMS", "812", "duration", 0.812),
        ("Response time (in ms)", "812", "duration", 0.812),
        ("latencyMs", "2s", "duration", 2),
        ("Time [min]", "1.5", "duration", 90),
        ("totalCost", "0.25", "cost", 0.25),
        ("Cost ($)", "0.25", "cost", 0.25),
        ("cost_cents", "25", "cost", 0.25),
        ("Quality (%)", "90", "quality", 0.9),
        ("Quality (%)", "90%", "quality", 0.9),
        ("createdAt", "2024-03-04", "timestamp", datetime(2024, 3, 4, tzinfo=UTC)),
        ("Category", "qa", "task_type", "qa"),
        ("note", "x", "task_type", "general"),
        ("prompt", "Add unit tests", "task_type", "testing"),
        ("instance_id", "007", "task_id", "007"),
    ],
)
def test_usual_headings_and_their_units(heading, cell, name, value):
    (row,) = read(f"model,passed,{heading}\nmy-model,passed,{cell}").to_pylist()
    assert (row["agent"], row["success"], row[name]) == ("my-model", True, value)


def test_columns_can_be_named_or_left_out_and_are_accounted_for():
    text, lines = "engine,model,category,mark,wall_ms,cost\na,b,c,7,500,x\na,b,c,6.5,250,x", []
    columns = {"agent": "Engine", "success": "mark", "duration": "wall_ms", "cost": None}
    table = read(text, columns=columns, task_type="qa", threshold=7, explain=lines.append)
    assert [list(row.values()) for row in table.to_pylist()] == [
        ["a", "qa", True, 0.5],
        ["a", "qa", False, 0.25],
    ]
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "agent 'engine'",
        "task_type qa for every row",
        "success 'mark', from 7 up",
        "duration 'wall_ms', in milliseconds",
        "left out 'model', 'category', 'cost'",
    ]
    assert "did you mean 'engine'" in refusal(text, columns={"agent": "engin"})
    assert "there is no column 'model' to read" in refusal(text, columns={"model": "agent"})


def test_a_threshold_prefers_the_score_and_warns_if_it_divides_nothing():
    text = "model,passed,score\na,yes,40%\na,no,90%"
    assert read(text)["success"].to_pylist() == [True, False]
    assert read(text, threshold=50)["success"].to_pylist() == [False, True]
    with pytest.warns(UserWarning, match="every 'score' reaches the threshold of 5"):
        read(text, threshold=5)


def test_verdicts_in_other_words():
    table = read(
        "model,outcome\n" + "".join(f"a,{each}\n" for each in ("C", "1.00", " ok", "ERROR", "I", "0.0"))
    )
    assert table["success"].to_pylist() == [True] * 3 + [False] * 3


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig"])
def test_a_byte_order_mark_gives_the_encoding(encoding):
    assert read_outcomes(io.BytesIO(CLEAN.encode(encoding)), format="csv").to_pylist() == ROWS


def test_a_cell_may_be_long():
    prompt, limit = "a line\n" * 200_000, csv.field_size_limit()
    assert read(f'{HEADER},output\na,t,1,"{prompt}"\nb,t,0,').num_rows == 2
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    "last",
    [{}, {"cost": 1}, {"duration": "2s"}, {"duration": float("nan")}, {"agent": 7}, {"error": {"code": 1}}],
)
def test_many_json_lines_read_as_few_do(last):
    rows = [ROWS[0] | {"agent": "2024-03-04", "error": None}] * 1200 + [ROWS[1] | last]
    text = "\n".join(map(json.dumps, rows))
    assert read(text, "jsonl") == read(json.dumps(rows), "json")
    assert "line 1203: duration" in refusal(f"{text}\n\n{json.dumps(ROWS[0] | {'duration': -1})}", "jsonl")


def test_a_frame_may_have_any_type_in_a_column_of_no_use():
    frame = pd.DataFrame({"model": ["a", "b"], "passed": [True, False], "extra": [1, "x"]})
    assert checked_outcomes(frame)["agent"].to_pylist() == ["a", "b"]


def test_typed_columns(tmp_path):
    table = pa.table(
        {
            "Agent": pa.array(["a"]).dictionary_encode(),
            "task_type": pa.array(["t"], pa.large_string()),
            "success": [1],
            "duration": [timedelta(seconds=1.5)],
            "cost": [Decimal("1.250")],
            "quality": [None],
            "timestamp": [date(2024, 3, 4)],
            "task_id": [7],
            "other": [[1]],
        }
    )
    expected = {
        "agent": "a",
        "task_type": "t",
        "success": True,
        "duration": 1.5,
        "quality": None,
        "cost": 1.25,
    }
    expected |= {"timestamp": datetime(2024, 3, 4, tzinfo=UTC), "task_id": "7"}
    pq.write_table(table, tmp_path / "o.parquet")
    with pa.ipc.new_stream(tmp_path / "o.arrows", table.schema) as writer:
        writer.write_table(table)
    assert read_outcomes(tmp_path / "o.parquet").to_pylist() == [expected]
    assert read_outcomes(tmp_path / "o.arrows").to_pylist() == [expected]
    assert checked_outcomes(pl.from_arrow(table)).to_pylist() == [expected]


def test_a_bad_row_of_a_table_is_named(tmp_path):
    write_table(pa.Table.from_pylist([ROWS[0], ROWS[1] | {"success": None}]), tmp_path / "o.parquet")
    with pytest.raises(InvalidValue, match=r"o\.parquet, row 2: success"):
        read_outcomes(tmp_path / "o.parquet")


def test_statistics_become_outcomes_with_their_counts_and_means():
    header = "agent_name,task_type,attempts,successes,average_cost"
    table = read(f"{header}\na,t,5,2,0.5\nidle,t,0,0,\nb,t,1,1,")
    assert table["agent"].to_pylist() == ["a"] * 5 + ["b"]
    assert table["success"].to_pylist() == [True, False, False, True, False, True]
    assert table["cost"].to_pylist() == [0.5] * 5 + [None]
    assert "line 2: successes '3' is more than" in refusal(f"{header}\na,t,2,3,")
    assert "is not a count" in refusal(f"{header}\na,t,2.5,1,")
    assert "over the limit" in refusal(f"{header}\na,t,1e12,1,")


def test_no_thread_of_arrows_is_left_to_free_the_files_bytes(tmp_path):
    """It would need the interpreter, and so abort a process that is exiting."""

    class Bytes(bytes):
        def __del__(self):
            freed_by.append(threading.get_ident())

    write_table(pa.Table.from_pylist(ROWS), tmp_path / "outcomes.parquet")
    data, freed_by = (tmp_path / "outcomes.parquet").read_bytes(), []
    for _ in range(300):
        pieces = [b"", Bytes(data)]
        read_outcomes(SimpleNamespace(read=lambda _, pieces=pieces: pieces.pop()), format="parquet")
    assert freed_by == [threading.get_ident()] * 300


@pytest.mark.parametrize(
    ("name", "heading", "value"),
    [
        ("duration", "latency_ms_total", 0.3),
        ("duration", "ms_elapsed", 0.3),
        ("duration", "TTFTMs", 0.3),
        ("duration", "Latency (msecs)", 0.3),
        ("duration", "latency_micros", 0.0003),
        ("duration", "min_latency", 300),
        ("duration", "latency_us_east", 300),
        ("cost", "Cost (\u00a2)", 3),
    ],
)
def test_a_unit_counts_anywhere_in_a_heading(name, heading, value):
    table = read(f"model,passed,{heading}\na,1,300\n", columns={name: heading})
    assert table[name].to_pylist() == [value]


def test_a_unit_can_be_given_for_durations_that_name_none():
    account = []
    table = read("model,passed,latency\na,1,812\na,1,2s\n", duration_unit="ms", explain=account.append)
    assert table["duration"].to_pylist() == [0.812, 2]
    assert "  duration     'latency', in milliseconds" in account
    assert "no unit 'ticks'" in refusal("model,passed\na,1\n", duration_unit="ticks")


@pytest.mark.parametrize("text", ["model,score\na,90%\na,9%\na,0%\n", "model,Score (%)\na,90\na,9\na,0\n"])
def test_a_fraction_is_no_threshold_for_percentages(text):
    assert "give --threshold 80" in refusal(text, threshold=0.8)
    assert read(text, threshold=80)["success"].to_pylist() == [True, False, False]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="platform: it has no named pipes")
def test_a_path_may_be_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe.csv")
    threading.Thread(target=path.write_text, args=["agent,success\n" + "a,true\n" * 200_000]).start()
    assert len(read_outcomes(path)) == 200_000


@pytest.mark.parametrize("shift", range(4))
def test_a_space_before_a_quote_is_seen_far_into_a_file(shift):
    filler = "x" * (2**18 - len("true,a,\ntrue,") + shift - 1)
    assert read(f'success,agent,note\ntrue,a,{filler}\ntrue, "b",\n')["agent"].to_pylist() == ["a", "b"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_local_times_to_the_nanosecond_through_a_years_changes_of_the_clock(tmp_path, zone, format):
    times = [datetime(2024, 1, 1) + n * timedelta(minutes=29, microseconds=1) for n in range(18_000)]
    column = pa.array([None, *times], pa.timestamp("ns"))
    rows = {"agent": ["a"] * len(column), "success": [True] * len(column), "timestamp": column}
    write_table(pa.table(rows), path := tmp_path / f"log.{format}")
    expected = [each.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) for each in times]
    assert read_outcomes(path, timezone=zone)["timestamp"].to_pylist() == [None, *expected]


def test_cells_that_span_lines_in_a_file_of_many_blocks():
    text = "agent,success,prompt\n" + 'a,true,"say, ""hi""\nb,false,twice"\n' * 80_000
    assert read(text)["success"].to_pylist() == [True] * 80_000
    assert "line 160002: success 'maybe'" in refusal(text + "a,maybe,\n")
    assert "line 160002: check its quotation marks" in refusal(text + 'a,true,"one\na,true,"two"\n')


def test_a_result_comes_before_a_status():
    table = read("model,status,result\na,completed,fail\na,completed,pass\n")
    assert table["success"].to_pylist() == [False, True]


def test_numbered_samples_are_no_escalations():
    samples = "model,passed,attempt\na,1,1\na,1,2\na,0,1\na,1,2\n"
    with pytest.warns(UserWarning, match="'attempt' is left out"):
        assert "attempt" not in read(samples).column_names
    assert read(samples, columns={"attempt": "attempt"})["attempt"].to_pylist() == [1, 2, 1, 2]
    assert read("model,passed,attempt\na,1,1\na,0,1\nb,1,2\n")["attempt"].to_pylist() == [1, 1, 2]
