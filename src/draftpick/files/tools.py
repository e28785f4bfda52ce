"""What is particular to each tool's exports, as data."""

from collections.abc import Mapping
from typing import NamedTuple


class Tool(NamedTuple):
    """How to read one tool's files. A heading with dots is a path in a JSON object."""

    name: str
    marks: tuple[str, ...]  # Its files have all these headings.
    # For each column the first heading that is there, in place of the usual ones. A * stands for any
    # text, and <a.b> for the value of a.b.
    columns: Mapping[str, tuple[str, ...]]
    status: str | None = None  # The heading that tells only whether a call was answered
    words: Mapping[str, Mapping[str, str]] = {}  # For a column, what its own values mean
    rows: str = ""  # The list of records in a JSON document
    shared: tuple[str, ...] = ()  # What the document says for all of them


NO_TOOL = Tool("", (), {}, status="status")

TOOLS = (
    Tool(
        "promptfoo",
        marks=("provider.id", "testIdx"),
        rows="results.results",
        shared=("results.timestamp",),
        columns={
            "agent": ("provider.id",),
            "label": ("provider.label",),
            "task_type": ("testCase.metadata.task_type", "testCase.metadata.category"),
            "description": ("prompt.raw",),
            "error": ("failureReason",),
            "timestamp": ("results.timestamp",),
            "task_id": ("testIdx",),
        },
        words={"error": {"2": "unavailable"}},  # 1 is a failed assertion
    ),
    Tool(
        "Inspect",
        marks=("eval.model", "eval.task"),
        rows="samples",
        shared=("eval.model", "eval.task", "eval.created"),
        columns={
            "agent": ("eval.model",),
            "task_type": ("eval.task",),
            "success": ("scores.*.value", "scores.*.value.*"),
            "duration": ("total_time",),
            "cost": ("model_usage.<eval.model>.total_cost",),  # The others are graders.
            "timestamp": ("completed_at", "eval.created"),
            "task_id": ("id",),
        },
        words={"success": {"C": "1", "P": "0.5", "I": "0", "N": "0"}},
    ),
    Tool(
        "LiteLLM",
        marks=("call_type", "startTime"),
        rows="data",
        status="status",
        columns={
            "agent": ("model",),
            "cost": ("spend", "response_cost"),
            "error": ("metadata.error_information.error_code", "error_information.error_code"),
            "timestamp": ("startTime",),
            "end_time": ("endTime",),
            "cached": ("cache_hit",),
        },
        words={"error": {"400": "bad_request", "408": "timeout", "429": "rate_limit"}},
    ),
    Tool(
        "Langfuse",
        marks=("traceId", "startTime", "level"),
        rows="data",
        status="level",
        columns={
            "agent": ("providedModelName", "model"),
            "task_type": ("traceName",),
            "description": (),
            "cost": ("totalCost", "calculatedTotalCost", "costDetails.total"),
            "timestamp": ("startTime",),
            "end_time": ("endTime",),  # The unit of its latency differs between exports.
        },
        words={"success": {"DEBUG": "true", "DEFAULT": "true", "WARNING": "true"}},
    ),
)
