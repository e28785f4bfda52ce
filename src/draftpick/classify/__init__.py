"""Classifiers, which give a task's description its type: by keywords, by rules or by embeddings."""

from functools import cache

from draftpick.classify.embeddings import EmbeddingClassifier
from draftpick.classify.keywords import KeywordClassifier
from draftpick.classify.protocol import Classifier, Explanation, classify_many, explain
from draftpick.classify.rules import RuleClassifier
from draftpick.config import BUILT_IN_TASK_TYPES, Config
from draftpick.errors import logger

__all__ = ["Classifier", "Explanation", "classifier_for", "classify_many", "explain"]


def classifier_for(config: Config) -> Classifier:
    """Build the classifier that a configuration asks for. It is safe to share between threads.

    Args:
        config: Gives the `classification_method`, the `task_types` and the `rules`. With embeddings, the
            first text loads the model, and raises `ConfigError` if it or the `embeddings` extra is missing.

    Example:
        >>> classifier_for(Config()).classify("Update the API docs")
        'documentation'
    """
    method = config.classification_method
    if config.rules and method != "rule_based":
        logger(__name__).warning(
            "the rules are not used, since classification_method is %s, not rule_based", method
        )
    keywords = _built_in_keywords() if config.has_built_in_types else KeywordClassifier(config.task_types)
    if method == "embedding_similarity":
        return EmbeddingClassifier(config, keywords)
    return RuleClassifier(config.rules, keywords) if method == "rule_based" else keywords


@cache
def _built_in_keywords() -> KeywordClassifier:
    return KeywordClassifier(BUILT_IN_TASK_TYPES)
