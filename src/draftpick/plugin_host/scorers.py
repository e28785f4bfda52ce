"""The built-in scorers. A pipeline calls `score_columns`, unless a subclass scores otherwise."""

from typing import TYPE_CHECKING, Self

from draftpick._base import checks
from draftpick._core.engine import Engine
from draftpick._core.teams import TeamBuilder, elo_weighted
from draftpick.errors import InvalidValue, PluginError
from draftpick.plugin_api.protocols import fast_path_is_valid
from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.plugin_host.context import Pool
from draftpick.profiles import AgentProfile

if TYPE_CHECKING:
    import pyarrow as pa


class ELOWeightedScorer:
    name = "elo-weighted"
    description = "Elo ratings and expertise, less for failed probes, poor calibration and a poor record"

    def score_agent(
        self, agent: AgentProfile, requirements: TaskRequirements, context: SelectionContext
    ) -> float:
        return elo_weighted(agent, requirements, context)

    def score_table(
        self, agents: "pa.Table", requirements: TaskRequirements, context: SelectionContext
    ) -> "pa.Array":
        from draftpick.plugin_host import arrow

        if not fast_path_is_valid(self, "score_table", "score_agent"):
            return arrow.score_rows(self.score_agent, agents, requirements, context)
        pool = context.agent_pool
        table = pool.cache.table if isinstance(pool, Pool) and not pool.cache.edited else None
        if table and table.arrow and table.arrow.table is agents and not table.arrow.stale_rows:
            builder = TeamBuilder(table, requirements, context)
            builder.score_by_elo()
            return arrow.float_array(builder.packed_scores())
        return arrow.score_rows(elo_weighted, agents, requirements, context)

    def score_columns(self, builder: TeamBuilder) -> None:
        builder.score_by_elo()


class UCTScorer:
    """A selector's UCT score `x` as `(1 + x / (1 + |x|)) / 2`, which keeps the order. Infinity is 1.

    Without `selector`, it reads the context's.
    """

    name = "uct"
    description = "The UCT score of the recorded outcomes: what has worked, plus a bonus for the little-tried"

    def __init__(self, selector: Engine | None = None) -> None:
        if selector is not None and not isinstance(selector, Engine):
            raise InvalidValue(f"a UCTScorer needs a Selector, not {checks.shown(selector)}")
        self.selector = selector

    @classmethod
    def bound_to(cls, selector: Engine) -> type[Self]:
        """Return a class whose instances read this selector, for a registry that makes its own."""
        return type(cls.__name__, (cls,), {"__init__": lambda self: cls.__init__(self, selector)})

    def score_agent(
        self, agent: AgentProfile, requirements: TaskRequirements, context: SelectionContext
    ) -> float:
        return self._score_names([agent.name], requirements, context)[0]

    def score_table(
        self, agents: "pa.Table", requirements: TaskRequirements, context: SelectionContext
    ) -> "pa.Array":
        from draftpick.plugin_host import arrow

        if not fast_path_is_valid(self, "score_table", "score_agent"):
            return arrow.score_rows(self.score_agent, agents, requirements, context)
        return arrow.float_array(self._score_names(agents["name"].to_pylist(), requirements, context))

    def score_columns(self, builder: TeamBuilder) -> None:
        builder.set_scores(self._score_names(builder.table.names, builder.requirements, builder.context))

    def _score_names(
        self, names: list[str], requirements: TaskRequirements, context: SelectionContext
    ) -> "memoryview[float]":
        selector: Engine | None = self.selector or getattr(context, "selector", None)
        if selector is None:
            raise PluginError("outside a Pipeline, use UCTScorer(selector) or UCTScorer.bound_to(selector)")
        return memoryview(selector.view.uct_shares(names, requirements.primary_domain)).cast("d")
