"""Reading what a damaged store on a server still holds. Nothing here writes to it."""

from draftpick.errors import StoreError
from draftpick.store.backends.valkey import ValkeyStore
from draftpick.store.backends.valkey_link import Link
from draftpick.store.interface import check_format
from draftpick.store.remains import Remains
from draftpick.store.urls import parse_url

_EVERYTHING = """
local function all(kind, command, key, ...)
  return redis.call('TYPE', key).ok == kind and redis.call(command, key, ...) or {}
end
local log = all('stream', 'XRANGE', KEYS[2], '-', '+')
return {all('hash', 'HGETALL', KEYS[1]), log, all('hash', 'HGETALL', KEYS[3])}
"""


def salvage(url: str) -> Remains | None:
    """Return what is left of the store at a URL, or None if there is none."""
    address, store = parse_url(url), ValkeyStore(url)
    link = Link(address)
    remains = Remains()
    try:
        flat_header, entries, flat_history = link.run("read", _EVERYTHING, (), 0)
        if not (flat_header or entries or flat_history):
            return None
        fields, covers = _fields(flat_header), None
        try:
            if header := store.header():
                remains, covers = Remains(*header), fields.get(b"covers")
        except StoreError:
            if fields.get(b"format", b"").isdigit():
                check_format(address.name, int(fields[b"format"]))
    finally:
        link.disconnect()
        store.disconnect()
    remains.keep_snapshot(fields.get(b"snapshot"))
    _salvage_log(
        [(position, _fields(flat)) for position, flat in entries], covers, fields.get(b"last"), remains
    )
    _salvage_history(_fields(flat_history), remains)
    return remains


def _salvage_log(
    entries: list[tuple[bytes, dict[bytes, bytes]]],
    covers: bytes | None,
    last: bytes | None,
    remains: Remains,
) -> None:
    """With no `covers` to trust, take every entry. Batches that the snapshot has are skipped as copies."""
    reached = covers
    for position, fields in entries:
        if covers is None or _order(position) > _order(covers):
            if reached is not None and fields.get(b"after") != reached:
                remains.lose_changes(f"any entries of the log between {_text(reached)} and {_text(position)}")
            if b"blob" not in fields:
                remains.lose_changes(f"the log's entry {_text(position)}")
            remains.keep_blob(f"the log's entry {_text(position)}", fields.get(b"blob", b""))
            reached = position
    if reached is not None and reached != last:
        remains.lose_changes(f"any entries of the log after {_text(reached)}")


def _salvage_history(chunks: dict[bytes, bytes], remains: Remains) -> None:
    chunks.pop(b"checksum", None)
    listed = {line.split(b",")[0] for line in chunks.pop(b"index", b"").split(b";")[:-1]}
    for position in sorted(listed | chunks.keys(), key=_order):
        place = f"the history up to {_text(position)}"
        remains.keep_chunk(place, chunks.get(position, b""), is_cut=position not in chunks)


def _fields(flat: list[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _order(position: bytes) -> list[int]:
    return [int(part) if part.isdigit() else -1 for part in position.split(b"-")]


def _text(position: bytes) -> str:
    return position.decode("ascii", "replace")
