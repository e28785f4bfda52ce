"""The comparison of strategies on recorded outcomes."""

from draftpick.replay.compare import DEFAULT_STRATEGIES, outcomes_of, replay
from draftpick.replay.play import Player, PlayerFactory
from draftpick.replay.results import Baseline, Replay, StrategyResult

__all__ = [
    "DEFAULT_STRATEGIES",
    "Baseline",
    "Player",
    "PlayerFactory",
    "Replay",
    "StrategyResult",
    "outcomes_of",
    "replay",
]
