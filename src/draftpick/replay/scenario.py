"""Simulated outcomes for the built-in agents, for a replay with no table."""

import numpy as np
import pyarrow as pa

from draftpick.config import BUILT_IN_TASK_TYPES

_TASKS_OF_EACH_TYPE = 500
_SUCCESS_RATES = (0.45, 0.85)
_PREFERRED_EDGE = 0.1  # so the lists are a fair guess at the best agent, and sometimes wrong


def simulated_outcomes() -> pa.Table:
    """Simulate each candidate of each built-in task type, with a random skill. The table never varies."""
    random = np.random.default_rng(0)
    listed = {kind.type: (*kind.preferred_agents, *kind.capable_agents) for kind in BUILT_IN_TASK_TYPES}
    everyone = list(dict.fromkeys(agent for agents in listed.values() for agent in agents if agent != "all"))
    size, parts = _TASKS_OF_EACH_TYPE, []
    for kind in BUILT_IN_TASK_TYPES:
        for agent in everyone if "all" in listed[kind.type] else listed[kind.type]:
            rate = random.uniform(*_SUCCESS_RATES) + _PREFERRED_EDGE * (agent in kind.preferred_agents)
            duration = random.uniform(30, 120) * random.lognormal(0, 0.3, size)
            columns = {
                "agent": [agent] * size,
                "task_type": [kind.type] * size,
                "success": random.random(size) < rate,
                "duration": duration,
                "quality": random.beta(10 * rate, 10 * (1 - rate), size),
                "cost": duration * random.uniform(0.0005, 0.002),
                "task_id": np.arange(size),
            }
            parts.append(pa.table(columns))
    return pa.concat_tables(parts)
