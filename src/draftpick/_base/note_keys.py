"""The topics and keys of the notes in a ledger. Stores hold these strings, so none may ever change."""

from typing import Final

# A topic and a key.
POOL_STARTED: Final = ("pool", "started")
STATISTICS_IMPORTED: Final = ("store", "imported the statistics file")
IMPORT_RECEIPTS: Final = ("imported files", "receipts")
TEAMS_RECORDED: Final = ("teams", "recorded")

# Topics.
INGEST_KEYS: Final = "import"
IMPORT_TURNS: Final = "imported files: turns"
REVISIONS: Final = "revisions"  # by agent: how often its outcomes have been amended or forgotten
BUDGETS: Final = "budgets"  # by the setting's name, as decimal text
SPLITS: Final = "experiment"  # by digest

# Keys in an agent's own topic, which `topic_of` gives.
PROFILE: Final = "profile"
DESCRIPTION: Final = "description"  # in UTF-8, for `contextual`
ELO: Final = "elo"  # how far results have moved the rating
DOMAIN_ELO: Final = "elo:"  # likewise; the domain's name follows
FAILURE_STREAK: Final = "failures in a row"
BENCH_SPELL: Final = "bench"
PREDICTIONS: Final = "predictions"
SQUARED_ERROR: Final = "squared error"
EXCESS_CONFIDENCE: Final = "excess confidence "  # the bin's number follows
PROBES: Final = "probes"
PROBES_PASSED: Final = "probes passed"
CRITICAL_PROBES: Final = "critical probes"
