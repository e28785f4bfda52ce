"""python -m tests.store.folder.long_run: disk and memory over ten million outcomes, with default settings."""

import resource
import tempfile
from pathlib import Path

from draftpick import Selector
from tests.store.helpers import cycle, stored_bytes, total

with tempfile.TemporaryDirectory() as name:
    with Selector.open(name, [f"agent-{number}" for number in range(10)]) as selector:
        for millions in range(1, 11):
            peak = 0
            for _ in range(10):
                cycle(selector, 100_000)
                peak = max(peak, stored_bytes(Path(name, "store.data")))
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # KiB on Linux
            print(f"{millions} million: store.data up to {peak / 1e6:.0f} MB, memory up to {memory:,}")
    stored = Selector.open(name, read_only=True)
    print(f"{total(stored):,} outcomes, and {len(stored.history()):,} rows of history")
