"""Which of a file's columns holds what, and in which unit."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from draftpick.errors import InvalidValue, did_you_mean
from draftpick.files.tools import NO_TOOL, TOOLS, Tool

# Each column's usual headings, best first. Those between two commas are equally good.
_USUAL = {
    "agent": "agent agent_name, model model_name, model_id llm",
    "task_type": "task_type, category task_category, domain subject suite benchmark",
    "success": "success, passed pass correct is_correct is_success succeeded successful solved resolved, "
    "verdict outcome",
    "duration": "duration, latency elapsed elapsed_time response_time total_time runtime, time",
    "quality": "quality, quality_score",
    "cost": "cost, total_cost response_cost spend",
    "timestamp": "timestamp, created_at, datetime, start_time started_at, completed_at finished_at, date",
    "task_id": "task_id, test_id sample_id question_id instance_id problem_id case_id example_id",
    "description": "description, task_description, prompt, question, instruction, input",
    "attempt": "attempt, attempt_number",
    "error": "error, error_type",
}
COLUMNS = tuple(_USUAL)
_SCORES = "score, accuracy correctness grade rating reward"
# A table of statistics has counts in place of `success`, and means in place of the measures.
_STATISTICS = {
    "attempts": "attempts",
    "successes": "successes",
    "duration": "duration average_completion_time",
    "quality": "quality average_quality_score",
    "cost": "cost average_cost",
}
_LOOKALIKES = {
    "duration": "duration|latency|elapsed",
    "quality": "quality",
    "cost": "cost",
    "timestamp": "timestamp|^time$",
}
_SERVES = {"label": "agent", "end_time": "duration"}

# How many of each unit make one of ours. For those that are larger, the reciprocal.
SECONDS = {
    "days day d": 1 / 86_400,
    "hours hour hrs hr h": 1 / 3600,
    "minutes minute mins min m": 1 / 60,
    "seconds second secs sec s": 1.0,
    "milliseconds millisecond millisecs millis msecs msec ms": 1e3,
    "microseconds micros usec us \u03bcs": 1e6,
    "nanoseconds nanos ns": 1e9,
}
_UNITS = {
    "duration": SECONDS,
    "quality": {"percent pct": 100.0},
    "cost": {"usd eur gbp dollars": 1.0, "cents": 100.0},
    "timestamp": {"utc ms": 1.0},
}
_ONLY_LAST = {"d", "day", "h", "m", "min", "s", "second", "us"}  # Elsewhere in a heading they may be no unit.
_MOST_LISTED, _LONGEST_HEADING = 20, 60


@dataclass(frozen=True)
class Asked:
    """What the caller said of a file's columns."""

    columns: Mapping[str, str | None] = field(default_factory=dict)
    threshold: float | None = None
    duration_unit: str | None = None

    def __post_init__(self) -> None:
        if self.duration_unit not in (None, *" ".join(SECONDS).split()):
            raise InvalidValue(f"there is no unit {self.duration_unit!r}; give one such as ms, s or min")
        for name in self.columns.keys() - COLUMNS:
            raise InvalidValue(f"there is no column {name!r} to read; choose from {', '.join(COLUMNS)}")


class Layout(NamedTuple):
    """A file's headings, and the position of each column that matters."""

    headings: Sequence[str]
    positions: dict[str, int]
    tool: Tool
    duration_unit: str | None

    def heading(self, name: str) -> str:
        return self.headings[self.positions[name]].strip()

    def unit(self, name: str) -> tuple[str, float]:
        """Return the unit that a column's heading names, and how many of it make one of ours."""
        heading = (name == "duration" and self.duration_unit) or self.heading(name)
        heading = heading.replace("%", " percent").replace("\u00a2", " cents")
        *words, last = map(key, re.split(r"[\W_]+(?=\w)|(?<=[a-z])(?=[A-Z])|(?<=\w)(?=[A-Z][a-z])", heading))
        for word in [last, *(word for word in words if word not in _ONLY_LAST)]:
            for spellings, size in _UNITS.get(name, {}).items():
                if word in spellings.split() or key(heading) in _spellings(_USUAL[name], spellings.split()):
                    return spellings.split()[0], size
        return "", 1.0

    @property
    def has_verdict(self) -> bool:
        return key(self.heading("success")) != self.tool.status

    def left_out(self) -> list[str]:
        """Return the unused headings; of those inside a JSON object, only the object's."""
        used = {self.heading(name).split(".")[0] for name in self.positions}
        outermost = dict.fromkeys(heading.strip().split(".")[0] for heading in self.headings)
        return [heading for heading in outermost if heading and heading not in used]


def key(heading: str) -> str:
    """Return what is left of a heading without its case and style."""
    return re.sub(r"[\W_]", "", heading).casefold()


def listed(headings: Sequence[str]) -> str:
    rest = f" and {len(headings) - _MOST_LISTED:,} more" * (len(headings) > _MOST_LISTED)
    return ", ".join(repr(heading[:_LONGEST_HEADING]) for heading in headings[:_MOST_LISTED]) + rest


def is_usual(heading: str) -> bool:
    """Return whether a column with this heading may be of use."""
    words = [*_USUAL.values(), _SCORES, *_STATISTICS.values(), "pick_id result"]
    words += [each for tool in TOOLS for names in (tool.marks, *tool.columns.values()) for each in names]
    return key(heading).startswith(tuple(map(key, " ".join(words).split())))


def is_header(headings: Sequence[str], asked: Asked) -> bool:
    """Return whether these name an agent and a result."""
    _, found = _candidates(headings, asked, {})
    return "agent" in found and ("success" in found or "attempts" in found)


def lay_out(source: str, headings: Sequence[str], asked: Asked, first: Mapping[str, object] = {}) -> Layout:
    """Find the columns that matter. One that is missing or in doubt is an error. `first` is the first row."""
    tool, found = _candidates(headings, asked, first)
    present = f"the columns are {listed(headings) or 'none'}"
    for name, heading in asked.columns.items():
        if heading and name not in found:
            raise InvalidValue(f"{source}: no column is named {heading!r}{did_you_mean(heading, headings)}")
    if "agent" not in found:
        raise InvalidValue(f"{source}: no column names the agent; give --column agent=NAME; {present}")
    if "success" not in found and "attempts" not in found:
        status = next((each.strip() for each in headings if key(each) == tool.status), None)
        weaker = f", or --column success={status} to count every answered call as a good answer"
        raise InvalidValue(
            f"{source}: it has no verdict on the answers; give --column success=NAME, "
            f"with --threshold for a score{weaker * bool(status)}; {present}"
        )
    for name, (one, *others) in found.items():
        if others and name != "error":
            raise InvalidValue(
                f"{source}: {headings[one]!r} and {headings[others[0]]!r} could both be {name}; "
                f"choose with --column {name}=NAME"
            )
    layout = Layout(
        headings, {name: positions[0] for name, positions in found.items()}, tool, asked.duration_unit
    )
    for name, pattern in _LOOKALIKES.items():
        alike = next((heading for heading in layout.left_out() if re.search(pattern, key(heading))), None)
        if alike and not (tool.name or name in found or name in asked.columns):
            warnings.warn(
                f"{source}: {alike!r} is left out; if it is the {name}, give --column {name}=NAME",
                stacklevel=2,
            )
    return layout


def _candidates(
    headings: Sequence[str], asked: Asked, first: Mapping[str, object]
) -> tuple[Tool, dict[str, list[int]]]:
    keys = list(map(key, headings))
    tool = next((tool for tool in TOOLS if set(map(key, tool.marks)) <= set(keys)), NO_TOOL)

    def named(patterns: Iterable[str]) -> list[int]:
        for pattern in patterns:
            parts = re.sub(r"<(.+)>", lambda path: str(first.get(path[1])), pattern).split("*")
            matches = re.compile(".+".join(map(key, parts))).fullmatch
            if positions := [at for at, each in enumerate(keys) if matches(each)]:
                return positions
        return []

    def usual(name: str, choices: str) -> list[int]:
        units = [*" ".join(_UNITS.get(name, ())).split(), ""]
        for equals in choices.split(","):
            # A plain "time" may be how long, or when.
            spellings = _spellings(equals, units) - {"time"}
            if positions := [at for at, each in enumerate(keys) if each in spellings]:
                return positions
        return []

    choices = _USUAL | {"pick_id": "pick_id"}  # That one only tells that it is a history.
    if "success" not in keys and "success" not in asked.columns and {"attempts", "successes"} <= set(keys):
        choices |= _STATISTICS | {"success": ""}
    elif asked.threshold is None:
        choices["success"] += f", {_SCORES}, result"
    else:
        choices["success"] = f"{_SCORES}, quality quality_score, {choices['success']}"
    found = {name: usual(name, each) for name, each in choices.items()}
    found |= {name: named(patterns) for name, patterns in tool.columns.items()}
    if found.get("end_time"):
        found["duration"] = []
    found |= {helper: [] for helper, name in _SERVES.items() if name in asked.columns}

    chosen = {
        name: ([at for at, each in enumerate(headings) if each.strip() == heading] or named([heading]))[:1]
        for name, heading in asked.columns.items()
        if heading
    }
    taken = {at for positions in chosen.values() for at in positions}
    guessed = {
        name: [at for at in found[name] if at not in taken] for name in found if name not in asked.columns
    }
    return tool, {name: positions for name, positions in (guessed | chosen).items() if positions}


def _spellings(headings: str, units: Sequence[str]) -> set[str]:
    endings = [*units, *(f"in{unit}" for unit in units if unit)]
    return {key(heading) + ending for heading in headings.split() for ending in endings}
