"""The way of a request to its strategy, and of the answer to a pick or a ranking."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from draftpick import limits
from draftpick._base.text import shown
from draftpick._core.engine import STRATEGIES, Pick, Request, Settled, WritePort
from draftpick.errors import NoAgentAvailable, PluginError
from draftpick.reasons import FOLLOWS, Ranked
from draftpick.strategies import registry
from draftpick.strategies.protocol import Candidates, Choice, Handoff, Strategy

if TYPE_CHECKING:
    import pyarrow as pa

MOST_HANDOFFS = 32
_NATIVE = frozenset(STRATEGIES)


class Dispatcher:
    """One selector's strategies that are written in Python, each built once.

    `selector()` gives the selector, which is not held here: one with a native strategy is in no cycle.
    """

    def __init__(self, port: WritePort, selector: Callable[[], object]) -> None:
        self._port, self._selector = port, selector
        self._strategies: dict[str, Strategy] = {}

    def add(self, name: str, strategy: Strategy | None = None) -> Strategy:
        """Return the strategy of this name, which is built if it is new and none is given."""
        if name not in self._strategies:
            strategy = strategy or registry.build(name, self._port, self._selector())
            if self._strategies.setdefault(name, strategy) is strategy and hasattr(strategy, "learn"):
                self._port.listeners.subscribe(partial(_pass_outcomes, strategy.learn))
        return self._strategies[name]

    def pick(self, name: str, port: WritePort, request: Request) -> Pick:
        """Return the pick of the named strategy. Only a preview may be on another port than our own."""
        port.start_pool(request.agents or ())
        while True:
            candidates = Candidates(port, request, limits.EXPLAINED_AGENTS if request.explain else 1)
            name, choices = self._ask(name, request, candidates)
            if choices is None:
                return port.pick(name, request)
            if not choices:
                iter(candidates)  # If there are none at all, this says why.
                raise NoAgentAvailable(f"no agent can take a {request.task_type!r} task: {name} chose none")
            agent, score, reason = choices[0]
            ranking = tuple(_ranked(name, choices, port, request)) if request.explain else None
            if pick := port.assign(
                request, agent, name, score, reason or f"highest {name} score: {score:.3f}", ranking
            ):
                return pick
            if not candidates.offered(agent):  # Otherwise it was blocked while the strategy ran.
                iter(candidates)
                raise _not_a_candidate(name, agent)

    def pick_again(self, name: str, request: Request) -> Pick:
        """Return the pick for an escalation. In an experiment, a task stays with its first strategy."""
        last = request.follows
        first = last and (last.variant if last.strategy in (None, FOLLOWS) else last.strategy)
        is_known = name == registry.EXPERIMENT and (first in _NATIVE or first in self._strategies)
        return self.pick(first if first and is_known else name, self._port, request)

    def rank(self, name: str, port: WritePort, request: Request, limit: int | None) -> "pa.Table":
        """Return the named strategy's best `limit` candidates; all of them, for None."""
        from draftpick.tables.agents import packed_ranking_table, ranking_table

        try:
            name, choices = self._ask(name, request, Candidates(port, request, limit))
        except NoAgentAvailable:
            return ranking_table([])
        if choices is None:
            return packed_ranking_table(*port.view.rank(name, request, limit))
        return ranking_table(_ranked(name, choices, port, request))

    def _ask(self, name: str, request: Request, candidates: Candidates) -> tuple[str, list[Choice] | None]:
        """Follow the handoffs, and return the last strategy with its choices; None if it is native."""
        for _ in range(MOST_HANDOFFS):
            if name in _NATIVE:
                return name, None
            answer = (self._strategies.get(name) or self.add(name)).choose(request, candidates)
            if not isinstance(answer, Handoff):
                return name, _checked_choices(name, answer, candidates.limit)
            name = answer.strategy
        raise PluginError(f"strategy {name!r} hands the task round in a circle")


def _checked_choices(name: str, answer: Any, limit: int | None) -> list[Choice]:
    if isinstance(answer, Choice) or not hasattr(answer, "__iter__"):
        raise PluginError(f"strategy {name!r} must give a list of Choices or a Handoff, not {shown(answer)}")
    choices = list(islice(answer, limit))
    for choice in choices:
        if not isinstance(choice, Choice):
            raise PluginError(f"strategy {name!r} must give Choices, not {shown(choice)}")
        agent, score, reason = choice
        is_number = hasattr(score, "__float__") and score == score
        if not (isinstance(agent, str) and is_number and isinstance(reason, str)):
            raise PluginError(f"strategy {name!r} must give a name, a number and text, not {shown(choice)}")
    return choices


def _ranked(name: str, choices: list[Choice], port: WritePort, request: Request) -> list[Ranked]:
    """Return a row for each agent's first choice, less those that were blocked while the strategy ran."""
    rows: dict[str, Ranked] = {}
    free = port.available_among([choice.agent for choice in choices], request)
    for (agent, score, reason), is_free in zip(choices, free, strict=True):
        if is_free and agent not in rows:
            activity = port.view.activity(agent, request.task_type)
            rows[agent] = Ranked(agent, score, score, 0.0, *activity, reason or f"{name} score: {score:.3f}")
        elif port.view.is_in_pool(agent) is None:
            raise _not_a_candidate(name, agent)
    return list(rows.values())


def _not_a_candidate(name: str, agent: str) -> PluginError:
    return PluginError(f"strategy {name!r} chose {agent!r}, which is not among the candidates")


def _pass_outcomes(learn: Callable[[Settled], object], record: object) -> None:
    if isinstance(record, Settled) and record.outcome.success is not None:
        learn(record)
