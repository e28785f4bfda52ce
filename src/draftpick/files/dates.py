"""Dates and times in their usual spellings."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import product, starmap
from zoneinfo import ZoneInfo

import dateutil.parser
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from draftpick.errors import InvalidValue
from draftpick.files.cells import Cells

INSTANT = pa.timestamp("us", "UTC")

_YEAR_LAST = (
    r"^(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<second>\d\d?)[/.-] ?(?P<year>\d{4}|\d\d)(?P<time>$|[ T,].*)"
)
_CLOCK = r"(?i)^(?P<date>\d{4}-\d\d-\d\d) (?P<hour>0?\d|1[012])(?P<rest>:[\d:.]+)\p{Zs}?(?P<half>[ap]m|)$"
_EPOCH_NUMBER = r"^\d{9,19}(\.\d*)?([eE]\+?\d+)?$|^\d\.\d+[eE]\+?\d+$"
_MONTH = "(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_SPREADSHEET_DAY = re.compile(r"\d{5}([.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_LATEST_SECOND = 1e11  # in the year 5138, so a larger number counts something finer than seconds
_LONGEST_DATE = 100


def read_timestamps(cells: Cells, name: str, day_first: bool | None, timezone: str | None) -> pa.Array:
    """Read a column of times in UTC. A time that names no zone is in `timezone`, or else in UTC."""
    column, zone = cells.columns[name], _zone(timezone)
    if pa.types.is_timestamp(column.type):
        with suppress(ValueError, OverflowError):
            return _in_utc(column, zone)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _from_epoch(cells, name, column.cast(pa.float64(), safe=False))

    if column.type == pa.string() and (instants := _from_iso(column, zone)) is not None:
        return instants
    text = cells.text(name)
    if (instants := _from_iso(text, zone)) is not None:
        return instants
    is_number = pc.match_substring_regex(text, _EPOCH_NUMBER)
    from_numbers = _from_epoch(cells, name, pc.if_else(is_number, text, None).cast(pa.float64()))
    text = _on_24_hour_clock(_year_first(cells, name, pc.if_else(is_number, None, text), day_first))
    instants = _from_iso(text, zone)
    return pc.coalesce(from_numbers, _one_by_one(cells, name, text, zone) if instants is None else instants)


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (KeyError, ValueError, OSError):
        raise InvalidValue(f"there is no time zone {name!r}; give a name such as Europe/Paris") from None


def _from_iso(text: pa.Array, zone: tzinfo) -> pa.Array | None:
    """Read a column that is all ISO 8601, with zones or without, the fast way. None for any other."""
    for kind in starmap(pa.timestamp, product(("us", "ns"), ("UTC", None))):
        with suppress(ValueError, OverflowError):
            text.slice(0, 100).cast(kind)  # a cast that fails is slow, so find out on a few
            return _in_utc(text.cast(kind), zone)
    return None


def _in_utc(times: pa.Array, zone: tzinfo) -> pa.Array:
    instants = times.cast(INSTANT, safe=False)
    if times.type.tz or zone is UTC:
        return instants
    # Arrow may have no time-zone database. Clocks are changed only at a quarter of an hour.
    quarters = pc.floor_temporal(instants.cast(pa.timestamp("us")), 15, "minute").dictionary_encode()
    offsets = pa.array(map(zone.utcoffset, quarters.dictionary.to_pylist()), pa.duration("us"))
    return pc.subtract(instants, offsets.take(quarters.indices))


def _from_epoch(cells: Cells, name: str, numbers: pa.Array) -> pa.Array:
    """Read seconds since 1970; or milli-, micro- or nanoseconds, which their size tells apart."""
    usable = pc.and_(pc.greater_equal(numbers, 0.0), pc.less(numbers, _LATEST_SECOND * 1e9))
    cells.forbid(name, pc.invert(usable), "is not a date")
    values = numbers.fill_null(0.0).to_numpy()
    unit = np.searchsorted(_LATEST_SECOND * np.array([1, 1e3, 1e6]), values, side="right")
    microseconds = np.rint(values * np.array([1e6, 1e3, 1, 1e-3])[unit]).astype(np.int64)
    return pc.if_else(numbers.is_valid(), pa.array(microseconds, INSTANT), None)


def _year_first(cells: Cells, name: str, text: pa.Array, day_first: bool | None) -> pa.Array:
    """Rewrite dates such as 31/12/2026 as 2026-12-31, and leave other spellings as they are."""
    found = pc.extract_regex(text, _YEAR_LAST)
    if found.null_count == len(found):
        return text
    first, mark, second, year, time = found.flatten()
    first, second = pc.utf8_lpad(first, 2, "0"), pc.utf8_lpad(second, 2, "0")
    short_year = pc.equal(pc.utf8_length(year), 2)
    if day_first is None:
        in_doubt = pc.and_(short_year, pc.equal(mark, "-"))
        cells.forbid(name, in_doubt, "may start with the year; if not, give --day-first or --month-first")
        day_first = _is_day_first(cells, name, first, mark, second)
    year = pc.if_else(short_year, pc.binary_join_element_wise("20", year, ""), year)
    date = pc.binary_join_element_wise(year, *((second, first) if day_first else (first, second)), "-")
    return pc.coalesce(pc.binary_join_element_wise(date, pc.utf8_ltrim(time, ","), ""), text)


def _is_day_first(cells: Cells, name: str, first: pa.Array, mark: pa.Array, second: pa.Array) -> bool:
    """Tell the order from the file's own dates: 13 and over can only be a day."""
    first_is_day, second_is_day = pc.greater(first, "12"), pc.greater(second, "12")
    if first_is_day.true_count:
        row = pc.index(first_is_day, True).as_py()
        cells.forbid(name, pc.and_(first_is_day, second_is_day), "is not a date")
        cells.forbid(name, second_is_day, f"has the month first, but {cells.place(row)} has the day first")
        return True
    if second_is_day.true_count:
        return False
    # Those who write dates with dots put the day first.
    ambiguous = pc.and_(pc.not_equal(first, second), pc.not_equal(mark, "."))
    cells.forbid(name, ambiguous, "may be day/month or month/day; give --day-first or --month-first")
    return True


def _on_24_hour_clock(text: pa.Array) -> pa.Array:
    """Rewrite 3:30 PM and 9:30 as ISO 8601 has them, which spares a spreadsheet's times the slow way."""
    date, hour, rest, half = pc.extract_regex(text, _CLOCK).flatten()
    hour, half = hour.cast(pa.int64()), pc.ascii_lower(half)
    since_half = pc.if_else(pc.and_(pc.equal(hour, 12), pc.not_equal(half, "")), 0, hour)
    hour = pc.add(since_half, pc.if_else(pc.equal(half, "pm"), 12, 0)).cast(pa.string())
    return pc.coalesce(pc.binary_join_element_wise(date, " ", pc.utf8_lpad(hour, 2, "0"), rest, ""), text)


def _one_by_one(cells: Cells, name: str, text: pa.Array, zone: tzinfo) -> pa.Array:
    distinct = text.dictionary_encode()
    instants = []
    for spelled in distinct.dictionary.to_pylist():
        try:
            moment = _parse(spelled)
            instants.append((moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC))
        except (ValueError, ArithmeticError) as error:
            problem = str(error) if isinstance(error, InvalidValue) else "is not a date"
            cells.refuse(name, pc.index(text, spelled).as_py(), problem)
    return pa.array(instants, INSTANT).take(distinct.indices)


def _parse(spelled: str) -> datetime:
    if _SPREADSHEET_DAY.fullmatch(spelled):
        days = float(spelled.replace(",", "."))
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86_400))
    with suppress(ValueError):
        return datetime.fromisoformat(spelled)
    # dateutil would guess the order of a date that has neither a month's name nor the year first,
    # and would take 2026-31-12 for the 31st of December.
    year_first = re.match(r"\d{4}[/.-](0?\d|1[012])[/.-]\d|\d{14}$", spelled)
    if len(spelled) > _LONGEST_DATE or not (year_first or re.search(_MONTH, spelled)):
        raise ValueError(spelled)
    # It also reads GMT+2 as POSIX does, with the sign reversed.
    spelled = re.sub(r"(GMT|UTC)(?=[+-])| \(.*\)$", "", spelled)
    one, other = (
        dateutil.parser.parse(spelled, default=default, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other:
        raise InvalidValue("lacks its day, month or year")
    return one


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise InvalidValue(
            f"names the zone {name}, which has several meanings; write an offset such as +02:00"
        )
    return seconds
