"""Text for the terminal. Whatever a user wrote comes out as plain text."""

import math
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

import click

from draftpick._base.health import described
from draftpick._base.records import Health
from draftpick._base.text import plain

UNKNOWN = "-"
MOST_MENTIONED = 10


def say(line: str = "") -> None:
    """Print a line of the result, on standard output."""
    click.echo(plain(line))


def note(line: str = "") -> None:
    """Print a line about the result, on standard error."""
    click.echo(plain(line), err=True)


def print_json(data: object) -> None:
    """Print strict JSON: infinity as the largest finite double, NaN as null, times in ISO 8601."""
    import json

    click.echo(json.dumps(_for_json(data), indent=2))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], *, align: str, err: bool = False
) -> None:
    """Print columns that line up, and never cut a cell short. `align` has a < or > for each column."""
    columns = map(_padded, zip(headers, *rows, strict=True), align)
    heading, *lines = ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
    click.echo("\n".join([click.style(heading, bold=True), *lines]), err=err)


def figure(value: float | None, spec: str) -> str:
    """Format `value` by `spec`, or as a dash when it is unknown."""
    return UNKNOWN if value is None or math.isnan(value) else format(value, spec)


def spell_health(rows: Sequence[Health], now: float) -> list[str]:
    """Return a line for each of the first few agents, such as "coder: paused; next try in 5 s"."""
    lines = [f"{row.agent}: {described(row, now)}" for row in rows[:MOST_MENTIONED]]
    if rest := len(rows) - len(lines):
        lines.append(f"{rest:,} more: see `draftpick health`")
    return lines


def spell_measures(outcome: Mapping[str, object]) -> list[str]:
    """Return an outcome's error and known measures in words, such as "duration 42 s"."""
    units = {"duration": " s", "quality": "", "cost": ""}
    known = [name for name in units if outcome.get(name) is not None]
    error = [f"error {outcome['error']}"] if outcome.get("error") else []
    return error + [f"{name} {outcome[name]:g}{units[name]}" for name in known]


def _for_json(data: object) -> object:
    if isinstance(data, Mapping):
        return {key: _for_json(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_for_json(item) for item in data]
    if isinstance(data, float) and not math.isfinite(data):
        return None if math.isnan(data) else math.copysign(sys.float_info.max, data)
    return data.isoformat() if isinstance(data, datetime) else data


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def _padded(column: Sequence[str], side: str) -> Iterator[str]:
    """Return a column's cells, all as wide as the widest. Most repeat, so each is worked out once."""
    texts = {cell: plain(cell) for cell in set(column)}
    width, pad = max(map(_width, texts.values())), str.ljust if side == "<" else str.rjust
    padded = {cell: pad(text, width + len(text) - _width(text)) for cell, text in texts.items()}
    return map(padded.__getitem__, column)
