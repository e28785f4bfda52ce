"""Each method of classification against its library alone, and how keywords grow with the input."""

import random
import re
import string
import time

import onnxruntime
import pytest
import re2
from huggingface_hub import try_to_load_from_cache
from tokenizers import Tokenizer

from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Config, Rule, TaskType
from draftpick.classify import classifier_for
from draftpick.classify.inflections import spellings
from draftpick.classify.keywords import KeywordClassifier
from draftpick.config import BUILT_IN_TASK_TYPES

TARGETS = [
    Target(
        "Classify 100 characters by keywords", "classify", ("re alternation", "re prefix tree"), at_least=2
    ),
    Target("Classify, 1,000 task types against 8", "1,000 task types", ("8 task types",), at_most=1.5),
    Target("Classify, each character of 1,000,000 against 10,000", "long text", ("short text",), at_most=1.5),
    *(
        Target(
            f"Classify {size} by 50 regex rules",
            f"rules, {size}",
            (f"RE2::Set and keywords, {size}",),
            at_most=2,
        )
        for size in ("100 B", "10 KB")
    ),
    Target("Classify 2 KB by embeddings", "embeddings", ("the model on all of it",), at_least=5),
    Target("Build the built-in classifier", "build classifier", unit="µs"),
]

KEYWORDS = [keyword for kind in BUILT_IN_TASK_TYPES for keyword in kind.keywords]
FORMS = sorted({form for form, _ in spellings(KEYWORDS)}, key=lambda form: (-len(form), form))
FILLER = re.findall(
    r"\S+",
    "The when user page after with for a of to in slow server request list new old session, "
    "cache value wrong missing src/app.py parseInput should and returns empty before every timeout.",
)


def texts(keywords, *, count=1000, length=100):
    """One word in six is a keyword."""
    choose = random.Random(0).choice
    words = range(length // 3)
    return [" ".join(choose(FILLER if n % 6 else keywords) for n in words)[:length] for _ in range(count)]


def prefix_tree(forms):
    """The alternation with its common prefixes factored out, which `re` doesn't do itself."""
    branches = {}
    for form in filter(None, forms):
        branches.setdefault(form[0], []).append(form[1:])
    options = [re.escape(first) + prefix_tree(rests) for first, rests in branches.items()]
    return f"(?:{'|'.join(options)}){'?' if '' in forms else ''}" if options else ""


def classifying(name, classifier, sample, operations=None):
    classify = classifier.classify
    return Work(name, lambda: [classify(text) for text in sample], operations or len(sample))


def finding(name, choices):
    """It only finds the words: it weighs nothing, and doesn't look inside camelCase."""
    find, sample = re.compile(rf"\b(?:{choices})\b", re.ASCII).findall, texts(KEYWORDS)
    assert find("mocked the api docs") == ["mocked", "api docs"]
    return Work(name, lambda: [find(text.lower()) for text in sample], len(sample))


def test_keywords(measure):
    measure(
        classifying("classify", classifier_for(Config()), texts(KEYWORDS)),
        finding("re alternation", "|".join(map(re.escape, FORMS))),
        finding("re prefix tree", prefix_tree(FORMS)),
    )


def test_task_types(measure):
    def among(count):
        letters = random.Random(0)
        words = ["".join(letters.choices(string.ascii_lowercase, k=7)) for _ in range(10 * count)]
        task_types = [TaskType(f"type {number}", words[number::count]) for number in range(count)]
        return classifying(f"{count:,} task types", KeywordClassifier(task_types), texts(words))

    measure(among(1000), among(8), rounds=101)


def test_length(measure):
    def of_length(name, length):
        sample = texts(KEYWORDS, count=10**6 // length, length=length)
        return classifying(name, classifier_for(Config()), sample, sum(map(len, sample)))

    measure(of_length("long text", 1_000_000), of_length("short text", 10_000))


@pytest.mark.parametrize(("size", "length"), [("100 B", 100), ("10 KB", 10_000)])
def test_rules(measure, size, length):
    """A rule holds for one text in ten. The others fall through to the keywords."""
    shapes = [
        r"\bT{}-\d+",
        r"(?i)(outage|incident) #{}\b",
        r"\w+@team{}\.example",
        r"v{}\.\d+.*beta",
        "^P{}:",
    ]
    patterns = [shapes[number % 5].format(number) for number in range(50)]
    sample = texts(KEYWORDS, count=200_000 // length, length=length)
    sample[::10] = [f"{text} T45-7" for text in sample[::10]]
    rules = [Rule("general", regex=pattern) for pattern in patterns]
    together, keywords = re2.Set.SearchSet(), classifier_for(Config()).classify
    for pattern in patterns:
        together.Add(pattern)
    together.Compile()
    measure(
        classifying(
            f"rules, {size}", classifier_for(Config(classification_method="rule_based", rules=rules)), sample
        ),
        Work(
            f"RE2::Set and keywords, {size}",
            lambda: [together.Match(text) or keywords(text) for text in sample],
            len(sample),
        ),
    )


def test_embeddings(measure, tmp_path):
    config = Config(classification_method="embedding_similarity", embedding_cache=tmp_path)
    classifier, sample = classifier_for(config), texts(KEYWORDS, count=2, length=2048)
    classifier.classify("Load the model")
    tokenizer = Tokenizer.from_file(try_to_load_from_cache(config.embedding_model, "tokenizer.json"))
    tokenizer.enable_truncation(512)
    model = onnxruntime.InferenceSession(try_to_load_from_cache(config.embedding_model, "onnx/model.onnx"))

    def rest():
        time.sleep(0.3)  # A session's threads spin after a run, and would slow the other's.

    def embed(text):
        tokens = tokenizer.encode(text)
        inputs = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        return model.run(None, {name: [row] for name, row in inputs.items()})

    measure(
        classifying("embeddings", classifier, sample)._replace(setup=rest),
        Work("the model on all of it", lambda: [embed(text) for text in sample], len(sample), rest),
        rounds=7,
    )


def test_build(measure, figures):
    measure(Work("build classifier", lambda: KeywordClassifier(BUILT_IN_TASK_TYPES)))
    figures["build classifier"] *= 1e6
