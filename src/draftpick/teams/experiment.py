"""An experiment between pipelines."""

from collections.abc import Mapping
from typing import Any

from draftpick._base import checks
from draftpick.errors import InvalidValue
from draftpick.plugin_api.types import ByMember, TaskRequirements, TeamComposition, id_and_picks
from draftpick.pool import Agents
from draftpick.strategies.split import Split
from draftpick.teams.pipeline import Pipeline


class PipelineExperiment:
    """A split of teams between pipelines on one selector, which is used as a pipeline is.

    `variants` maps each name to (pipeline, weight). `name` and the errors are as for `Experiment`.
    The others are measured against `control`, by default the last.
    """

    def __init__(
        self,
        variants: Mapping[str, tuple[Pipeline, float]],
        *,
        name: str | None = None,
        control: str | None = None,
    ) -> None:
        if not isinstance(variants, Mapping) or not all(map(_is_weighted_pipeline, variants.values())):
            raise InvalidValue(f"variants must map names to (Pipeline, weight), not {checks.shown(variants)}")
        self._pipelines = {variant: pipeline for variant, (pipeline, _) in variants.items()}
        entries = {variant: (pipeline.method, weight) for variant, (pipeline, weight) in variants.items()}
        self._split = Split.checked(entries, name, control, of_teams=True)
        self._control = self._pipelines[self._split.control]
        if any(pipeline.selector is not self._control.selector for pipeline in self._pipelines.values()):
            raise InvalidValue("the pipelines of an experiment must share one selector")

    def variant_for(self, key: object) -> str:
        """Return the variant that tasks with this key get, in every process and version."""
        return self._split.variant_at(self._split.bits_of(key))[0]

    def select(
        self,
        requirements: TaskRequirements,
        exclude: Agents | None = None,
        phase: str | None = None,
        *,
        key: object = None,
    ) -> TeamComposition:
        """Call `Pipeline.select` on the variant for `key`, or a random one. Each pick carries the variant."""
        port = self._control.selector.port
        variant, label = self._split.variant_at(port.draw() if key is None else self._split.bits_of(key))
        self._split.announce(port)
        return self._pipelines[variant].select(requirements, exclude, phase, variant=label)

    def record(self, team: TeamComposition | str, results: ByMember, **measures: Any) -> bool:
        """Call `Pipeline.record` on the pipeline that picked the team."""
        return self._pipeline_of(team).record(team, results, **measures)

    def cancel(self, team: TeamComposition | str) -> bool:
        """Call `Pipeline.cancel` on the pipeline that picked the team."""
        return self._pipeline_of(team).cancel(team)

    def _pipeline_of(self, team: TeamComposition | str) -> Pipeline:
        _, picks = id_and_picks(team)
        return self._pipelines.get(picks[0].variant or "", self._control)


def _is_weighted_pipeline(entry: object) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[0], Pipeline)
