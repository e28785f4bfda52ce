"""Classifiers, which give a task's description its type: by keywords, by rules or by embeddings."""

from draftpick.classify.choice import classifier_for
from draftpick.classify.protocol import Classifier, Explanation, classify_many, explain

__all__ = ["Classifier", "Explanation", "classifier_for", "classify_many", "explain"]
