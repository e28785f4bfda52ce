"""draftpick in plain Python: the place to learn the algorithm, and the oracle for the native core.

It is slow on purpose: it keeps simple records and scans them. Read it in this order:

    uct         the score of one agent
    scores      from scores to an order, and the rule for ties
    history     from outcomes and open picks to the evidence that is scored
    pool        who is a candidate
    ledger      all that is known, and what changes it
    scoring     from the ledger to a task's price and scores
    selector    select and record, which tie these together
    tables      the same sums and scores over whole tables

`adaptive`, `fit` and `drift` build on them, and so do `account` and `pacing`, which keep to budgets.
`reading` and `contextual` add the task's own words to `adaptive`.
"""

from draftpick.reference.selector import Selector
from draftpick.reference.tables import aggregate, score, top_k

__all__ = ["Selector", "aggregate", "score", "top_k"]
