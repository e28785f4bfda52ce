"""What is left of a damaged store, as each kind of store hands it to a repair."""

from dataclasses import dataclass, field

from draftpick.store.batches import sound_batches


@dataclass
class Remains:
    """The sound parts of a store. A field of the header is None if it can't be trusted."""

    store_id: int | None = None
    retention_days: int | None = None
    history_limit: int | None = None
    snapshot: bytes = b""
    is_snapshot_whole: bool = True
    blobs: list[bytes] = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)  # oldest first
    losses: list[str] = field(default_factory=list)

    def keep_snapshot(self, content: bytes | None, *, is_cut: bool = False) -> None:
        """Keep what is sound of the snapshot. With `is_cut`, it is known to lack something."""
        self.snapshot = sound_batches(content or b"")
        if content is None or is_cut or self.snapshot != content:
            self.is_snapshot_whole = False
            extent = "a part of the snapshot" if self.snapshot else "the snapshot"
            self.losses.append(
                f"{extent}: its sums were rebuilt as far as the history reaches, but pauses, open picks, "
                "ratings and the sums of experiments may be missing"
            )

    def keep_blob(self, place: str, content: bytes) -> None:
        self.blobs.append(sound := sound_batches(content))
        if sound != content:
            self.lose_changes(f"{len(content) - len(sound):,} bytes of {place}")

    def keep_chunk(self, place: str, content: bytes, *, is_cut: bool = False) -> None:
        self.chunks.append(sound := sound_batches(content))
        if is_cut or sound != content:
            self.lose_rows(f"{'a part' if sound else 'all'} of {place}")

    def lose_changes(self, place: str) -> None:
        self.losses.append(f"{place}: the outcomes or other changes that were written there")

    def lose_rows(self, place: str) -> None:
        self.losses.append(f"{place}: rows of the history, which the sums in the snapshot still count")
