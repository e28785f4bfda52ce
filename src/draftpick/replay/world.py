"""A table of outcomes as a world: it has tasks, and says what an agent would have done with one."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from draftpick.files.cells import MEASURES

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class Groups:
    """The rows of a table, grouped by agent within something else: a task, or a task type."""

    def __init__(self, owner: Ints, agent: Ints, agents: int) -> None:
        distinct, self.first_row, self.of_row, self.sizes = np.unique(
            owner * agents + agent, return_index=True, return_inverse=True, return_counts=True
        )
        self.owner, self.agent = np.divmod(distinct, agents)
        self.first_group = np.append(0, np.bincount(self.owner).cumsum())  # of each owner
        self.rows = np.argsort(self.of_row, kind="stable")
        self.start = np.append(0, self.sizes.cumsum())  # of each group, in `rows`

    def means(self, values: Floats) -> Floats:
        return np.bincount(self.of_row, values) / self.sizes


class World:
    """A table's tasks: the distinct `task_id`s of each task type, and each row that has no id.

    The `later` attempts are no tasks. They only show how an agent does after another has failed.
    """

    def __init__(self, outcomes: pa.Table, later: pa.Table) -> None:
        self.agents, agent = _encode(outcomes["agent"])
        self.task_types, task_type = _encode(outcomes["task_type"])
        _, first_row, task = np.unique(
            _task_ids(outcomes) * len(self.task_types) + task_type, return_index=True, return_inverse=True
        )
        self.type_of_task: Ints = task_type[first_row]
        self.descriptions: list[str | None] = []  # by task, if any has one
        if "description" in outcomes.column_names and outcomes["description"].null_count < len(outcomes):
            self.descriptions = outcomes["description"].take(first_row).to_pylist()
        self.by_task = Groups(task, agent, len(self.agents))
        self.by_type = Groups(task_type, agent, len(self.agents))
        rows = pa.concat_tables([outcomes, later])
        # Over the rows of both tables. NaN is unknown.
        self.columns: dict[str, Floats] = {
            name: rows[name].to_numpy().astype(np.float64)
            if name in rows.column_names
            else np.full(len(rows), np.nan)
            for name in ("success", *MEASURES)
        }
        self.measures = {name: column[: len(outcomes)] for name, column in self.columns.items()}
        self.success = self.measures.pop("success")
        self.later_rows: dict[tuple[str, str], list[int]] = {}  # by task type and agent
        pairs = zip(later["task_type"].to_pylist(), later["agent"].to_pylist(), strict=True)
        for row, pair in enumerate(pairs, len(outcomes)):
            self.later_rows.setdefault(pair, []).append(row)
        self._candidate_counts = np.bincount(self.by_type.owner)
        self._pair_of_cell = self.by_type.of_row[self.by_task.first_row]
        self.chance = self._chance()

    def candidates(self) -> list[list[str]]:
        """Return, for each task type, the agents that have a row of it."""
        groups = np.split(self.by_type.agent, np.cumsum(self._candidate_counts)[:-1])
        return [[self.agents[agent] for agent in group] for group in groups]

    def expected(self, values: Floats) -> Floats:
        """Return the mean that a column would have with each agent alone, and last with a random candidate.

        A task of a type that the agent has no row of goes to a random candidate.
        """
        type_of_pair, tasks = self.by_type.owner, len(self.type_of_task)
        usual, differences = self._usual_and_differences(values)
        totals = usual * np.bincount(self.type_of_task)[type_of_pair]
        totals += np.bincount(self._pair_of_cell, differences)
        at_random = np.bincount(type_of_pair, totals) / self._candidate_counts
        edges = np.bincount(self.by_type.agent, totals - at_random[type_of_pair])
        means: Floats = (at_random.sum() + np.append(edges, 0.0)) / tasks
        return means

    def _chance(self) -> Floats:
        """Return, for each task, the probability that a random candidate succeeds."""
        usual, differences = self._usual_and_differences(self.success)
        total = np.bincount(self.by_type.owner, usual)[self.type_of_task]
        total += np.bincount(self.by_task.owner, differences)
        return total / self._candidate_counts[self.type_of_task]

    def _usual_and_differences(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each agent's mean in each task type, and how far from that it lies on each of its tasks."""
        usual = self.by_type.means(values)
        return usual, self.by_task.means(values) - usual[self._pair_of_cell]


def _encode(column: pa.ChunkedArray) -> tuple[list[str], Ints]:
    encoded = column.combine_chunks().dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)


def _task_ids(outcomes: pa.Table) -> Ints:
    own = np.arange(outcomes.num_rows, dtype=np.int64)
    if "task_id" not in outcomes.column_names:
        return own
    ids = outcomes["task_id"].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(ids < 0, own + len(own), ids)
