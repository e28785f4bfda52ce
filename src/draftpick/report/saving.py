"""Where reports are kept, and when the next is due."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from draftpick._base.fs import replacing

PERIOD = timedelta(days=7)


def dated_path(folder: Path, suffix: str, day: date) -> Path:
    return folder / f"report-{day}.{suffix}"


def save(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temp_path:
        temp_path.write_text(text, encoding="utf-8", newline="\n")


def next_due(reports: list[Path], today: date) -> date:
    """Return the day a week after the latest report. Whole days keep an early job from skipping a week."""
    days = [day for path in reports if path.is_file() and (day := _written_on(path)) <= today]
    return max(days) + PERIOD if days else today


def saved_reports(folder: Path, suffix: str) -> list[Path]:
    return list(folder.glob(f"report-????-??-??.{suffix}"))


def _written_on(path: Path) -> date:
    """Return the earlier of a file's date and the one in its name: a copy or a checkout looks newer."""
    day = datetime.fromtimestamp(path.stat().st_mtime, UTC).date()
    with suppress(ValueError):
        return min(day, date.fromisoformat(path.stem.removeprefix("report-")))
    return day
