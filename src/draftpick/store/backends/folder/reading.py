"""Reading a folder's log, by rules that make every process see the same."""

from typing import NamedTuple

from draftpick._core.segments import SEGMENT_SPAN, Scan, Segment
from draftpick.store.backends.folder.files import Files, Synced
from draftpick.store.interface import Tail, damaged


class Stretch(NamedTuple):
    """A part of the log."""

    blobs: list[bytes]
    end: int
    gaps: list[tuple[int, int]]
    segment: Segment | None  # the last that was read


class _Fault(Exception):
    """A segment is not as it should be. That is damage, unless a snapshot has replaced it."""


def read_tail(
    files: Files, after: int | None, *, until: int | None = None, held: Segment | None = None
) -> tuple[Tail, Segment | None]:
    """Return what a store's `read` does, and the last segment. `held` can be read even if it was deleted."""
    if after is not None and (stretch := read_stretch(files, after, until, held)):
        return Tail(None, stretch.blobs, stretch.end), stretch.segment
    while True:
        number = files.listing().snapshot
        try:
            snapshot = files.read(f"{number}.snapshot")
        except FileNotFoundError:
            if files.listing().snapshot == number:
                raise
            continue
        if stretch := read_stretch(files, number * SEGMENT_SPAN, until):
            return Tail(snapshot, stretch.blobs, stretch.end, number * SEGMENT_SPAN), stretch.segment


def read_stretch(files: Files, start: int, until: int | None, held: Segment | None = None) -> Stretch | None:
    """Return the log from `start` to `until` or its end; None if only a snapshot has some of that now."""
    # In this order: what was synced is then in the listed segments, and all but the last have been sealed.
    synced, listing = files.synced(), files.listing()
    last = max(listing.last_segment, listing.snapshot)
    blobs, gaps, position, segment = [], [], start, None
    try:
        while (number := position // SEGMENT_SPAN) <= last and (until is None or position < until):
            segment = held if held is not None and held.number == number else _open(files, number)
            if (end := segment.end) < position:
                raise _Fault("was cut short")
            scan = segment.scan(position, end if until is None else min(end, until))
            _judge(scan, synced)
            blobs += [scan.payloads] if scan.payloads else []
            gaps += scan.gaps
            if not scan.is_sealed and number == last:
                if segment.is_deleted:
                    raise _Fault("is missing")
                position = scan.end
                break
            if not scan.is_sealed and scan.end != until:
                gaps.append(_lost_seal(files, segment, scan, synced))
                position = (number + 1) * SEGMENT_SPAN
            else:
                position = scan.end
        if number > last and position % SEGMENT_SPAN:
            raise _Fault("is missing")
        if position < (synced.end if until is None else until):
            raise _Fault("is missing" if number > last else "was cut short")
    except _Fault as fault:
        files.check_header()
        if files.listing().snapshot > number:
            return None
        raise damaged(files.name, f"{number}.segment {fault}") from None
    files.check_header()  # last, so that nothing in a later format is given out
    return Stretch(blobs, position, gaps, segment)


def read_before_frame(files: Files, segment: Segment, after: int, frame_start: int) -> Scan:
    """Return what lies between a writer's place and the frame that it has just appended."""
    try:
        if frame_start < after:
            raise _Fault("was cut short")
        scan = segment.scan(after, frame_start, is_followed=True)
        if scan.gaps:
            synced = files.synced()
            # `synced` forgets the gaps of a segment that a snapshot covers.
            _judge(scan, Synced(0, frozenset()) if files.listing().snapshot > segment.number else synced)
    except _Fault as fault:
        raise damaged(files.name, f"{segment.number}.segment {fault}") from None
    return scan


def _open(files: Files, number: int) -> Segment:
    try:
        return files.segment(number)
    except FileNotFoundError:
        raise _Fault("is missing") from None


def _judge(scan: Scan, synced: Synced) -> None:
    if bad := scan.damage + [gap[0] for gap in scan.gaps if not is_excused(gap, synced)]:
        raise _Fault(f"has bad bytes at offset {min(bad) % SEGMENT_SPAN}")


def _lost_seal(files: Files, segment: Segment, scan: Scan, synced: Synced) -> tuple[int, int]:
    """Return the gap that a power cut left at the end of a segment."""
    gap = scan.end, (segment.number + 1) * SEGMENT_SPAN
    # A covered one may be an empty file, made anew by a process that slept through the compaction.
    if not is_excused(gap, synced) or files.listing().snapshot > segment.number:
        raise _Fault("was cut short")
    return gap


def is_excused(gap: tuple[int, int], synced: Synced) -> bool:
    """Return whether a crash can have left the gap: it lies past what was synced, or was there by then."""
    return gap[0] >= synced.end or gap in synced.gaps
