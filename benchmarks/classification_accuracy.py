"""Prints the accuracy of each method of classification on labelled texts.

    python benchmarks/classification_accuracy.py TEXTS.parquet [--tuning]

The table has the columns text, task_type and source_repo. In sorted order, every second repository is
held out: its texts played no part in choosing keywords or constants. Examples for a repository's texts
come from all the other repositories.
"""

import argparse
import math
import tempfile
from collections import Counter

import pyarrow.parquet as pq
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from draftpick import Config
from draftpick.classify import classifier_for, classify_many
from draftpick.config import BUILT_IN_TASK_TYPES, GENERAL

# Each built-in list starts with the schema's keywords.
SCHEMA_TYPES = [
    kind.replace(keywords=kind.keywords[: 6 if kind.type == "deployment" else 5])
    for kind in BUILT_IN_TASK_TYPES
]


def configured(config):
    classifier = classifier_for(config)
    return lambda texts, others: classify_many(classifier, texts)


def with_examples(config):
    def predict(texts, others):
        task_types = [
            kind.replace(examples=[row["text"] for row in others if row["task_type"] == kind.type])
            for kind in config.task_types
        ]
        return classify_many(classifier_for(config.replace(task_types=task_types)), texts)

    return predict


def tf_idf(texts, others):
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
    )
    return model.fit([row["text"] for row in others], [row["task_type"] for row in others]).predict(texts)


def judge(predict, rows, repositories):
    """Pairs of the label and the prediction."""
    pairs = []
    for repository in repositories:
        own = [row for row in rows if row["source_repo"] == repository]
        others = [row for row in rows if row["source_repo"] != repository]
        predictions = predict([row["text"] for row in own], others)
        pairs += zip((row["task_type"] for row in own), predictions, strict=True)
    return pairs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table")
    parser.add_argument("--tuning", action="store_true", help="measure on the tuning repositories instead")
    arguments = parser.parse_args()
    rows = pq.read_table(arguments.table).to_pylist()
    repositories = sorted({row["source_repo"] for row in rows})[0 if arguments.tuning else 1 :: 2]
    labels = Counter(row["task_type"] for row in rows if row["source_repo"] in repositories)
    print(f"{labels.total():,} texts from {', '.join(repositories)}: {dict(labels.most_common())}\n")
    print("| Method | Accuracy, with its 95% interval | Sent to `general` |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        embeddings = Config(classification_method="embedding_similarity", embedding_cache=cache)
        methods = {
            "Keywords, the schema's lists alone": configured(Config(task_types=SCHEMA_TYPES)),
            "Keywords": configured(Config()),
            "Embeddings, no examples": configured(embeddings),
            "Embeddings, with examples": with_examples(embeddings),
            "TF-IDF and logistic regression, on the same examples": tf_idf,
        }
        for name, predict in methods.items():
            pairs = judge(predict, rows, repositories)
            accuracy = sum(label == predicted for label, predicted in pairs) / len(pairs)
            margin = 1.96 * math.sqrt(accuracy * (1 - accuracy) / len(pairs))
            general = sum(predicted == GENERAL for _, predicted in pairs) / len(pairs)
            print(f"| {name} | {accuracy:.1%} ± {100 * margin:.1f} | {general:.0%} |", flush=True)


if __name__ == "__main__":
    main()
