"""The stated limits. Input past one is refused at once."""

from typing import Final

MAX_AGENTS: Final = 10_000_000
MAX_TASK_TYPES: Final = 100_000
MAX_NAME_LENGTH: Final = 512  # characters in the name of an agent or a task type
MAX_OPEN_PICKS: Final = 10_000_000
MAX_TEXT_LENGTH: Final = 1_000_000  # characters in a task's description
MAX_MEASURE: Final = 1e15  # a duration or a cost; sums of these can't overflow
MAX_CLOCK_SKEW: Final = 300.0  # seconds that a timestamp may lie ahead
MAX_RETENTION_DAYS: Final = 36_500
SETTLE_DAYS: Final = 30  # how long a pick can still be recorded or cancelled
