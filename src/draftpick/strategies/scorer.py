"""A scorer plugin as a selector's strategy."""

from draftpick._core.engine import Request, WritePort, interrupt_safe_lock
from draftpick._core.teams import ProfileCache, TeamBuilder
from draftpick.errors import NoAgentAvailable
from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.plugin_host.calling import ScorerCaller
from draftpick.plugin_host.context import fill_in
from draftpick.plugin_host.registry import get_selection_registry
from draftpick.strategies.protocol import Candidates, Choice


class ScorerStrategy:
    """A strategy that chooses the candidate with the best score. Ties go to the earlier one in the pool."""

    def __init__(self, name: str, port: WritePort, selector: object) -> None:
        self._scorer = ScorerCaller(get_selection_registry().scorers, name)
        self._cache, self._context = ProfileCache(port), SelectionContext()
        fill_in(self._context, self._cache, selector)

    def choose(self, request: Request, candidates: Candidates) -> list[Choice]:
        cache, task_type = self._cache, request.task_type
        requirements = TaskRequirements("", request.description or "", task_type, [], [], 1, 1)
        with interrupt_safe_lock(cache.lock), cache:
            cache.refresh(candidates.port)
            table = cache.table
            builder = TeamBuilder(table, requirements, self._context, candidates.mask(table.names))
            if not builder.candidates:
                iter(candidates)  # If there are none at all, this says why.
                raise NoAgentAvailable(
                    f"no agent can take a {task_type!r} task: its candidates' availability is 0"
                )
            self._scorer.score(builder)
            if prices := candidates.port.team_prices(table.names, task_type, 1):
                builder.drop_dear(*prices)
            return [Choice(name, score) for name, score in builder.ranking(candidates.limit)]
