"""A selector's classifier, which is built when it is first needed."""

from draftpick._base import checks
from draftpick.classify import Classifier, classifier_for
from draftpick.classify.keywords import KeywordClassifier
from draftpick.classify.rules import RuleClassifier
from draftpick.config import Config
from draftpick.errors import InvalidValue


class LazyClassifier:
    def __init__(self, config: Config, given: Classifier | None) -> None:
        if given is not None and not isinstance(given, Classifier):
            raise InvalidValue(f"the classifier {checks.shown(given)} has no classify method")
        self._config, self._classifier = config, given
        self.is_slow = (  # too slow for an event loop
            config.classification_method == "embedding_similarity"
            if given is None
            else not isinstance(given, KeywordClassifier | RuleClassifier)
        )

    def get(self) -> Classifier:
        if self._classifier is None:
            self._classifier = classifier_for(self._config)
        return self._classifier

    def classify(self, description: str) -> str:
        return self.get().classify(checks.description(description))
