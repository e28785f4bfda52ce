"""What a classifier is, and the calls that work on any of them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol, runtime_checkable

from draftpick.errors import InvalidValue


@runtime_checkable
class Classifier(Protocol):
    """Anything with `classify`. It may also have `classify_many(texts)` and `explain(text)`."""

    def classify(self, text: str, /) -> str:
        """Return the task type of a task's description."""


class Explanation(NamedTuple):
    """Why a text got its task type. `scores` has the types that were in the running, best first."""

    task_type: str
    method: str
    reason: str
    scores: Mapping[str, float] = {}


def classify_many(classifier: Classifier, texts: Iterable[str]) -> list[str]:
    """Return the task type of each text, in order.

    Args:
        classifier: Any classifier. One that has `classify_many` gets the texts in one batch.
        texts: The tasks' descriptions.

    Raises:
        InvalidValue: `texts` is one string, or a built-in classifier is given a text that is too long.
    """
    if isinstance(texts, str):
        raise InvalidValue("texts must be a list of texts, not one string")
    if hasattr(classifier, "classify_many"):
        return list(classifier.classify_many(list(texts)))
    return [classifier.classify(text) for text in texts]


def explain(classifier: Classifier, text: str) -> Explanation:
    """Return the task type of a text, with the method, the reason and the types' scores.

    Args:
        classifier: Any classifier. One that has no `explain` gives no reason and no scores.
        text: The task's description.

    Raises:
        InvalidValue: A built-in classifier is given a text that is too long.
    """
    if hasattr(classifier, "explain"):
        explanation: Explanation = classifier.explain(text)
        return explanation
    return Explanation(classifier.classify(text), type(classifier).__name__, "the classifier gives no reason")
