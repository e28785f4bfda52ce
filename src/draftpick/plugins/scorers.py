"""The built-in scorers."""

from typing import TYPE_CHECKING, Self

from draftpick import checks
from draftpick._core.draft import Draft
from draftpick.errors import InvalidValue, PluginError
from draftpick.plugins.context import SelectionContext
from draftpick.plugins.protocols import speaks_for
from draftpick.plugins.roster import Pool
from draftpick.plugins.teams import TaskRequirements
from draftpick.plugins.trust import ask, trust_in
from draftpick.profiles import AgentProfile, thrift
from draftpick.selector import Selector

if TYPE_CHECKING:
    import pyarrow as pa


class ELOWeightedScorer:
    name = "elo-weighted"
    description = "Elo ratings and expertise, less for failed probes, poor calibration and a poor record"

    def score_agent(
        self, agent: AgentProfile, requirements: TaskRequirements, context: SelectionContext
    ) -> float:
        return _elo_weighted(agent, requirements, context)

    def score_table(
        self, agents: "pa.Table", requirements: TaskRequirements, context: SelectionContext
    ) -> "pa.Array":
        from draftpick.plugins import table

        if not speaks_for(self, "score_table", "score_agent"):
            return table.score_rows(self.score_agent, agents, requirements, context)
        pool = context.agent_pool
        if isinstance(pool, Pool) and pool.roster.is_table(agents) and pool.roster.agrees_with(context):
            draft = Draft(pool.roster.columns, bytearray(len(agents)))
            draft.score_by_elo(requirements)
            return table.float_array(draft.packed_scores())
        return table.score_rows(_elo_weighted, agents, requirements, context)


def _elo_weighted(agent: AgentProfile, requirements: TaskRequirements, context: SelectionContext) -> float:
    """Columns.score_by_elo is the native twin."""
    expertise, traits = agent.expertise, agent.traits
    if context.persona_manager is not None:
        persona = ask(context.persona_manager.get_persona, agent.name)
        if persona is not None:
            expertise, traits = {**expertise, **persona.expertise}, [*traits, *persona.traits]

    domain = requirements.primary_domain
    base = (
        0.3 * ((agent.elo_rating - 1000) / 1000)
        + 0.3 * expertise.get(domain, 0.5)
        + 0.2 * ((agent.domain_ratings.get(domain, 1500) - 1000) / 1000)
    )
    if others := requirements.secondary_domains:
        base += 0.1 * (sum([expertise.get(other, 0.3) for other in others]) / len(others))
    if required := requirements.required_traits:
        base += 0.1 * (sum([trait in traits for trait in required]) / len(required))

    if requirements.quality_priority > 0.5:
        score = 0.7 * base + 0.3 * agent.success_rate
    else:
        score = 0.6 * base + 0.2 * thrift(agent)
    return min(max(score * trust_in(agent, context), 0.0), 1.0)


class UCTScorer:
    """A selector's UCT score `x` as `(1 + x / (1 + |x|)) / 2`, which keeps the order. Infinity is 1.

    Without `selector`, it reads the context's.
    """

    name = "uct"
    description = "The UCT score of the recorded outcomes: what has worked, plus a bonus for the little-tried"

    def __init__(self, selector: Selector | None = None) -> None:
        if selector is not None and not isinstance(selector, Selector):
            raise InvalidValue(f"a UCTScorer needs a Selector, not {checks.shown(selector)}")
        self.selector = selector

    @classmethod
    def bound_to(cls, selector: Selector) -> type[Self]:
        """A class whose instances read this selector, for a registry that makes its own."""
        return type(cls.__name__, (cls,), {"__init__": lambda self: cls.__init__(self, selector)})

    def score_agent(
        self, agent: AgentProfile, requirements: TaskRequirements, context: SelectionContext
    ) -> float:
        return memoryview(self._score_names([agent.name], requirements, context)).cast("d")[0]

    def score_table(
        self, agents: "pa.Table", requirements: TaskRequirements, context: SelectionContext
    ) -> "pa.Array":
        from draftpick.plugins import table

        if not speaks_for(self, "score_table", "score_agent"):
            return table.score_rows(self.score_agent, agents, requirements, context)
        return table.float_array(self._score_names(agents["name"].to_pylist(), requirements, context))

    def _score_names(
        self, names: list[str], requirements: TaskRequirements, context: SelectionContext
    ) -> bytearray:
        selector: Selector | None = self.selector or getattr(context, "selector", None)
        if selector is None:
            raise PluginError("outside a Pipeline, use UCTScorer(selector) or UCTScorer.bound_to(selector)")
        return selector._uct_shares(names, requirements.primary_domain)
