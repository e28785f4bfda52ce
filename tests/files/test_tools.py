"""The exports of other tools, in the shapes that their own code gives them."""

import csv
import io
import json
import struct
import zipfile
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from draftpick import InvalidValue
from draftpick.files import read_outcomes

NOON, LATER = "2024-03-04T12:00:00.000Z", "2024-03-04T12:00:01.500Z"


def read(records, format="json", **options):
    if format == "csv":
        writer = csv.DictWriter(text := io.StringIO(), records[0])
        writer.writeheader()
        writer.writerows(records)
        records = text.getvalue().encode()
    data = records if isinstance(records, bytes) else json.dumps(records).encode()
    return read_outcomes(io.BytesIO(data), format=format, **options)


def rows(table, *names):
    return [tuple(row.values()) for row in table.select(names).to_pylist()]


def test_promptfoo():
    def result(provider, success, reason):
        measures = {"score": 3, "latencyMs": 812, "cost": 0.002, "testIdx": 0, "vars": {"model": "x"}}
        prompt = {"raw": "Add unit tests", "label": "{{task}}"}
        return {
            "provider": provider,
            "prompt": prompt,
            "success": success,
            "failureReason": reason,
            **measures,
        }

    small, large = {"id": "acme:small", "label": ""}, {"id": "acme:large", "label": "Large"}
    results = [result(small, True, 0), result(large, False, 1), result(large, False, 2)]
    table = read({"evalId": "e", "results": {"timestamp": NOON, "prompts": [{}], "results": results}})
    assert rows(table, "agent", "success", "error") == [
        ("acme:small", True, None),
        ("Large", False, None),
        ("Large", False, "unavailable"),
    ]
    assert set(rows(table, "task_type", "duration", "cost", "task_id", "timestamp")) == {
        ("testing", 0.812, 0.002, "0", datetime(2024, 3, 4, 12, tzinfo=UTC))
    }
    assert read("\n".join(map(json.dumps, results)).encode(), "jsonl") == table.drop_columns("timestamp")
    assert read(results, columns={"agent": "provider.id"})["agent"][1].as_py() == "acme:large"


HEADER = {"status": "success", "eval": {"task": "qa", "model": "acme/small-1.5", "created": NOON}}


def sample(number, **scores):
    usage = {"acme/judge": {"total_cost": 9.0}, "acme/small-1.5": {"total_cost": 0.25}}
    scores = {name: {"value": value, "answer": "x"} for name, value in scores.items()}
    return {"id": number, "scores": scores, "model_usage": usage, "total_time": 1.2, "completed_at": LATER}


def archive(samples, is_zstandard):
    with zipfile.ZipFile(file := io.BytesIO(), "w", 0 if is_zstandard else zipfile.ZIP_DEFLATED) as zipped:
        for name, content in {"header.json": HEADER, "summaries.json": samples}.items():
            data = json.dumps(content).encode()
            zipped.writestr(name, pa.compress(data, "zstd", asbytes=True) if is_zstandard else data)
            zipped.getinfo(name).file_size = len(data)
    data = bytearray(file.getvalue())
    at = -1
    while is_zstandard and (at := data.find(b"PK\1\2", at + 1)) >= 0:
        struct.pack_into("<H", data, at + 10, 93)  # the method, in the archive's directory
    return bytes(data)


def test_inspect():
    samples = [sample(1, match="C"), sample(2, match="N"), sample(3) | {"error": {"message": "no"}}]
    logs = [(HEADER | {"samples": samples}, "json"), *((archive(samples, each), "eval") for each in (0, 1))]
    for log, format in logs:
        with pytest.warns(UserWarning, match="left out 1 row with no verdict"):
            assert rows(
                read(log, format), "agent", "task_type", "success", "duration", "cost", "task_id"
            ) == [
                ("acme/small-1.5", "qa", True, 1.2, 0.25, "1"),
                ("acme/small-1.5", "qa", False, 1.2, 0.25, "2"),
            ]
    with pytest.raises(InvalidValue, match="not the log of a finished Inspect run"):
        read(logs[2][0][:-30], "eval")


def test_inspect_with_two_scorers_and_partial_credit():
    log = HEADER | {"samples": [sample(1, match="I", judge="P"), sample(2, match="I", judge="I")]}
    with pytest.raises(InvalidValue, match=r"'scores\.match\.value' and 'scores\.judge\.value' could both"):
        read(log)
    columns = {"success": "scores.judge.value"}
    with pytest.raises(InvalidValue, match="give --threshold"):
        read(log, columns=columns)
    assert read(log, columns=columns, threshold=0.5)["success"].to_pylist() == [True, False]


def test_litellm():
    call = {
        "request_id": "r",
        "call_type": "acompletion",
        "model": "small",
        "spend": 0.5,
        "status": "success",
    }
    call |= {"startTime": NOON, "endTime": LATER, "created_at": LATER, "cache_hit": "None"}
    failures = [
        call | {"status": "failure", "metadata": {"error_information": {"error_code": code}}}
        for code in ("429", "503")
    ]
    log = {"data": [call, call | {"cache_hit": "True"}, *failures]}
    with pytest.raises(InvalidValue, match=r"no verdict.*--column success=status to count every answered"):
        read(log)
    with pytest.warns(UserWarning, match="left out 1 row with an answer from the cache"):
        table = read(log, columns={"success": "status"})
    assert rows(table, "success", "error") == [(True, None), (False, "rate_limit"), (False, "unavailable")]
    assert set(rows(table, "agent", "task_type", "duration", "cost")) == {("small", "general", 1.5, 0.5)}


@pytest.mark.parametrize("format", ["json", "csv"])
def test_langfuse(format):
    call = {"traceId": "t", "traceName": "chat", "level": "DEFAULT", "model": "small", "totalCost": "0.5"}
    call |= {"startTime": NOON, "endTime": LATER, "latency": 1500, "helpful": [0.9]}
    records = [call, call | {"level": "ERROR", "helpful": [0.1]}]
    with pytest.raises(InvalidValue, match=r"no verdict.*--column success=level"):
        read(records, format)
    table = read(records, format, columns={"success": "level"})
    assert rows(table, "success", "error") == [(True, None), (False, "unavailable")]
    records += [call | {"model": None}, call | {"helpful": None}]
    with pytest.warns(UserWarning, match="left out 2 rows with no model or no verdict"):
        table = read(records, format, columns={"success": "helpful"}, threshold=0.5)
    assert rows(table, "agent", "task_type", "success", "duration", "cost") == [
        ("small", "chat", True, 1.5, 0.5),
        ("small", "chat", False, 1.5, 0.5),
    ]
