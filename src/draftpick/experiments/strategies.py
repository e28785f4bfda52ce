"""An experiment between strategies, as a selector's strategy."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self

from draftpick import checks
from draftpick._core.engine import STRATEGIES, Pick
from draftpick.config import Config
from draftpick.errors import InvalidValue
from draftpick.experiments.split import Split
from draftpick.reasons import Ranked

if TYPE_CHECKING:
    from draftpick.plugins.routing import ScorerRouter
    from draftpick.selector import Selector


class Experiment:
    """Splits a selector's picks between strategies: `Selector(strategy=Experiment({...}))`.

    `variants` maps each strategy to its weight, or a name of your own to (strategy, weight). The others
    are measured against `control`: by default round-robin, random or fixed, or else the last.
    """

    def __init__(
        self,
        variants: Mapping[str, float | tuple[str, float]],
        *,
        name: str | None = None,
        control: str | None = None,
    ) -> None:
        if not isinstance(variants, Mapping):
            raise InvalidValue(f"variants must map strategies to weights, not {checks.shown(variants)}")
        entries: dict[str, tuple[str, object]] = {}
        for variant, entry in variants.items():
            strategy, weight = (
                entry if isinstance(entry, tuple | list) and len(entry) == 2 else (variant, entry)
            )
            entries[variant] = checks.name(strategy, "strategy"), weight
        self._split = Split.checked(entries, name, control, of_teams=False)

    @classmethod
    def parse(cls, text: str, *, name: str | None = None) -> Self:
        """From `adaptive=90,round-robin=10`. A variant with a name of its own is `NAME:STRATEGY=WEIGHT`."""
        variants: dict[str, tuple[str, float]] = {}
        for part in text.split(","):
            left, _, weight = part.partition("=")
            variant, _, strategy = (word.strip() for word in left.partition(":"))
            if variant in variants:
                raise InvalidValue(f"{variant!r} is given twice; name the variants, as in a:uct=50,b:uct=50")
            try:
                variants[variant] = strategy or variant, float(weight.strip().removesuffix("%"))
            except ValueError:
                raise InvalidValue(f"expected STRATEGY=WEIGHT, not {checks.shown(part)}") from None
        return cls(variants, name=name)

    @property
    def name(self) -> str:
        return self._split.name

    @property
    def control(self) -> str:
        return self._split.control

    @property
    def strategies(self) -> dict[str, str]:
        """Each variant's strategy."""
        return {variant: strategy for variant, strategy, _ in self._split.variants}

    @property
    def weights(self) -> dict[str, float]:
        """Each variant's share of the traffic."""
        return {variant: self._split.share_of(variant) for variant in self.strategies}

    def variant_for(self, key: object) -> str:
        """The variant that tasks with this key get, in every process and version."""
        return self._split.variant_at(self._split.bits_of(key))

    def __repr__(self) -> str:
        return f"Experiment({self.weights}, name={self.name!r})"

    def _engine_config(self, config: Config) -> Config:
        """An adaptive variant brings its drift detection, or the experiment would test less than it ships."""
        if config.drift_detection is None and "adaptive" in self.strategies.values():
            return config.replace(drift_detection=True)
        return config

    def _router_for(self, selector: "Selector") -> "ExperimentRouter":
        scorers = {}
        for strategy in set(self.strategies.values()).difference(STRATEGIES):
            from draftpick.plugins.routing import router_for

            scorers[strategy] = router_for(selector, strategy)
        return ExperimentRouter(selector, self, scorers)


class ExperimentRouter:
    """Draws a variant, and has its strategy pick."""

    def __init__(
        self, selector: "Selector", experiment: Experiment, scorers: dict[str, "ScorerRouter"]
    ) -> None:
        self._selector, self._experiment, self._scorers = selector, experiment, scorers
        self._split, self._strategies = experiment._split, experiment.strategies

    def select(
        self,
        description: str | None,
        task_type: str,
        agents: list[str] | None,
        exclude: list[str] | None,
        explain: bool,
        key: object,
    ) -> Pick:
        variant, label = self._split.draw(self._selector, key)
        strategy = self._strategies[variant]
        self._split.announce(self._selector)
        if scorer := self._scorers.get(strategy):
            return scorer.labelled(label).select(description, task_type, agents, exclude, explain, key)
        return self._selector._select_by(strategy, label, description, task_type, agents, exclude, explain)

    def preview(
        self,
        description: str | None,
        task_type: str,
        agents: list[str] | None,
        exclude: list[str] | None,
        key: object,
    ) -> Pick:
        seed = self._selector._seed()
        try:
            variant, label = self._split.draw(self._selector, key)
            strategy = self._strategies[variant]
            if scorer := self._scorers.get(strategy):
                return scorer.labelled(label).preview(description, task_type, agents, exclude, key)
            return self._selector._preview_by(strategy, label, description, task_type, agents, exclude)
        finally:
            self._selector._reseed(seed)

    def rank(self, description: str | None, task_type: str, limit: int | None) -> Sequence[Ranked]:
        """As the variant with the most traffic ranks them."""
        strategy = self._strategies[max(self._strategies, key=self._split.share_of)]
        if scorer := self._scorers.get(strategy):
            return scorer.rank(description, task_type, limit)
        return self._selector._rank_by(strategy, task_type, limit)

    def for_stand_in(self, selector: "Selector") -> "ExperimentRouter":
        scorers = {name: scorer.for_stand_in(selector) for name, scorer in self._scorers.items()}
        return ExperimentRouter(selector, self._experiment, scorers)
