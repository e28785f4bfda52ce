"""A folder's history: a chain of chunks, each named by the segments that it stands for.

Compactors that race leave chunks that overlap. Each starts where some snapshot did, so the chain
back from any snapshot has no gap, and a chunk that is off the chain stays until the chain's end passes it.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from draftpick._base.fs import sync_folder
from draftpick.store.backends.folder.files import FIRST_SEGMENT, Files, numbered, remove
from draftpick.store.interface import Chunk, damaged

_CHUNK_NAME = re.compile(r"(\d+)-(\d+)\.(\d+)\.(-?\d+)\.chunk")


class Link(NamedTuple):
    start: int
    end: int  # the first segment that it doesn't stand for
    rows: int
    last_day: int

    @property
    def name(self) -> str:
        return f"history/{self.start}-{self.end}.{self.rows}.{self.last_day}.chunk"


def add_chunk(files: Files, start: int, end: int, chunk: Chunk) -> None:
    files.write(Link(start, end, chunk.rows, chunk.last_day).name, chunk.blob)
    sync_folder(files.path / "history")


def chunks_before(files: Files, snapshot: int) -> Iterator[bytes]:
    """Yield the chunks that lead up to a snapshot, newest first, as far back as they are kept."""
    reached = snapshot
    for link in _chain(links(files), snapshot):
        try:
            blob = files.read(link.name)
        except FileNotFoundError:
            break
        reached = link.start
        yield blob
    files.check_header()
    if reached > history_start(files):
        raise damaged(files.name, f"its history before segment {reached} is missing")


def trim_history(files: Files, snapshot: int, history_limit: int, first_day: int) -> None:
    """Delete the oldest chunks, while they end before `first_day` or later ones have enough rows."""
    every = links(files)
    chain = _chain(every, snapshot)
    later_rows, cut = sum(link.rows for link in chain), 0
    for link in reversed(chain):
        later_rows -= link.rows
        if link.last_day >= first_day and later_rows < history_limit:
            break
        cut = link.end
    if not cut:
        return
    files.write(f"history/{cut}.cut", b"")  # It tells a chunk that was let go from one that was lost.
    sync_folder(files.path / "history")
    for link in every:
        if link.end <= cut:
            remove(files.path / link.name)
    for earlier in _cuts(files)[:-1]:
        remove(files.path / f"history/{earlier}.cut")


def links(files: Files) -> list[Link]:
    """Return every chunk's place, on the chain or not, with the oldest end first."""
    matches = map(_CHUNK_NAME.fullmatch, os.listdir(files.path / "history"))
    found = [Link(*map(int, match.groups())) for match in matches if match]
    return sorted(found, key=lambda link: (link.end, link.start))


def history_start(files: Files) -> int:
    """Return the first segment whose history has not been let go."""
    return max(_cuts(files), default=FIRST_SEGMENT)


def _chain(every: list[Link], end: int) -> list[Link]:
    by_end, chain = {link.end: link for link in every if link.start < link.end}, []
    while link := by_end.get(end):
        chain.append(link)
        end = link.start
    return chain


def _cuts(files: Files) -> list[int]:
    return numbered(os.listdir(files.path / "history"), "cut")
