"""The way of a request to its strategy, and of the answer to a pick or a ranking."""

from collections.abc import Callable, Iterable
from functools import partial

from draftpick import limits
from draftpick._base.records import Request
from draftpick._base.text import shown
from draftpick._core.engine import STRATEGIES, Pick, Settled, WritePort
from draftpick.errors import NoAgentAvailable, PluginError
from draftpick.reasons import Ranked
from draftpick.strategies import registry
from draftpick.strategies.protocol import Candidates, Choice, Handoff, Strategy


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

    def rank(self, name: str, port: WritePort, request: Request, limit: int | None) -> list[Ranked]:
        """Return the named strategy's best `limit` candidates; all of them, for None."""
        try:
            name, choices = self._ask(name, request, Candidates(port, request, limit))
        except NoAgentAvailable:
            return []
        if choices is None:
            return port.view.rank(name, request.task_type, limit)
        return _ranked(name, choices, port, request)

    def _ask(self, name: str, request: Request, candidates: Candidates) -> tuple[str, list[Choice] | None]:
        """Follow the handoffs, and return the last strategy with its choices; None if it is native."""
        asked = []
        while name not in STRATEGIES:
            if name in asked:
                raise PluginError(f"strategy {name!r} hands the task round in a circle")
            asked.append(name)
            answer = self.add(name).choose(request, candidates)
            if isinstance(answer, Handoff):
                name = answer.strategy
                continue
            choices = list(answer)[: candidates.limit] if isinstance(answer, Iterable) else [answer]
            for choice in choices:
                if not (isinstance(choice, Choice) and hasattr(choice.score, "__float__")):
                    raise PluginError(
                        f"strategy {name!r} must give Choices or a Handoff, not {shown(choice)}"
                    )
            return name, choices
        return name, None


def _ranked(name: str, choices: list[Choice], port: WritePort, request: Request) -> list[Ranked]:
    rows = []
    for agent, score, reason in choices:
        if port.view.is_in_pool(agent) is None:
            raise _not_a_candidate(name, agent)
        activity = port.view.activity(agent, request.task_type)
        rows.append(Ranked(agent, score, score, 0.0, *activity, reason or f"{name} score: {score:.3f}"))
    return rows


def _not_a_candidate(name: str, agent: str) -> PluginError:
    return PluginError(f"strategy {name!r} chose {agent!r}, which is not among the candidates")


def _pass_outcomes(learn: Callable[[Settled], object], record: object) -> None:
    if isinstance(record, Settled) and record.outcome.success is not None:
        learn(record)
