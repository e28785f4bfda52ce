"""`--since` and `--until`, and the ways to spell a time for them."""

import re
import time
from datetime import datetime

import click

from draftpick.cli.options import stacked

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _read_time(text: str) -> datetime | float:
    text = text.strip()
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd])", text):
        return max(time.time() - float(ago[1]) * _SECONDS_IN[ago[2]], 0.0)
    if re.fullmatch(r"0|\d{9,}(\.\d*)?", text):  # Fewer digits are more likely a year, or lack their unit.
        return float(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a time such as 2026-12-31, 2026-12-31T09:30+01:00, epoch seconds, "
            "or 30m, 2h or 7d for that long ago"
        ) from None


interval_options = stacked(
    click.option(
        "--since",
        type=_read_time,
        metavar="TIME",
        help="Only outcomes from this time on: ISO 8601 (UTC if it has no zone), or 2h for two hours ago.",
    ),
    click.option("--until", type=_read_time, metavar="TIME", help="Only outcomes before this time."),
)
