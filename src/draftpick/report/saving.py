"""Where reports are kept, and when the next is due."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from draftpick.files.atomic import replacing

PERIOD = timedelta(days=7)


def dated_path(folder: Path, suffix: str, day: date) -> Path:
    return folder / f"report-{day}.{suffix}"


def save(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def next_due(reports: list[Path], today: date) -> date:
    """A week after the latest. Whole days keep a weekly job that starts early from skipping a week."""
    days = [day for path in reports if path.is_file() and (day := _written_on(path)) <= today]
    return max(days) + PERIOD if days else today


def saved_reports(folder: Path, suffix: str) -> list[Path]:
    return list(folder.glob(f"report-????-??-??.{suffix}"))


def _written_on(path: Path) -> date:
    """A copy or a checkout makes a file look newer than the date in its name."""
    day = datetime.fromtimestamp(path.stat().st_mtime, UTC).date()
    with suppress(ValueError):
        return min(day, date.fromisoformat(path.stem.removeprefix("report-")))
    return day
