"""Keyword classification against `re`, and how it grows with the text and the task types."""

import random
import re
import string

import pytest

from benchmarks.ratios import Target
from draftpick import Config, TaskType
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


def test_keywords(measure):
    classify, sample = classifier_for(Config()).classify, texts(KEYWORDS)
    measure("classify", lambda: [classify(text) for text in sample], operations=len(sample))


@pytest.mark.parametrize("name", ["re alternation", "re prefix tree"])
def test_re(measure, name):
    """It only finds the words: it weighs nothing, and doesn't look inside camelCase."""
    choices = prefix_tree(FORMS) if name == "re prefix tree" else "|".join(map(re.escape, FORMS))
    find, sample = re.compile(rf"\b(?:{choices})\b", re.ASCII).findall, texts(KEYWORDS)
    assert find("mocked the api docs") == ["mocked", "api docs"]
    measure(name, lambda: [find(text.lower()) for text in sample], operations=len(sample))


@pytest.mark.parametrize("count", [8, 1000])
def test_task_types(measure, count):
    letters = random.Random(0)
    words = ["".join(letters.choices(string.ascii_lowercase, k=7)) for _ in range(10 * count)]
    task_types = [TaskType(f"type {number}", words[number::count]) for number in range(count)]
    classify, sample = KeywordClassifier(task_types).classify, texts(words)
    measure(f"{count:,} task types", lambda: [classify(text) for text in sample], operations=len(sample))


@pytest.mark.parametrize(("name", "length"), [("short text", 10_000), ("long text", 1_000_000)])
def test_length(measure, name, length):
    classify, sample = (
        classifier_for(Config()).classify,
        texts(KEYWORDS, count=10**6 // length, length=length),
    )
    measure(name, lambda: [classify(text) for text in sample], operations=sum(map(len, sample)))


def test_build(measure, figures):
    measure("build classifier", lambda: KeywordClassifier(BUILT_IN_TASK_TYPES))
    figures["build classifier"] *= 1e6
