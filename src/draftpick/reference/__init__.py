"""draftpick in plain Python: the place to learn the algorithm, and the oracle for the native core.

Read `uct` first, then `selector`; `adaptive`, `fit` and `drift` build on them.
It is slow on purpose: it keeps simple records and scans them.
"""

from draftpick.reference.selector import Selector
from draftpick.reference.tables import aggregate, score, top_k

__all__ = ["Selector", "aggregate", "score", "top_k"]
