"""Collects each benchmark's figure, and prints the table of targets that the docs show."""

import statistics

import pytest

FIGURES = {}
TARGETS = {}  # by file


@pytest.fixture
def figures():
    """Figures by name, for those that are not a median time: bytes, or a percentile."""
    return FIGURES


@pytest.fixture
def measure(benchmark):
    """Keeps the median time of one operation of each Work, under its name.

    Those that are given together take turns, so that a slow spell of the machine falls on all alike.
    """

    def measure(first, *others, rounds=15):
        times = [[] for _ in others]

        def run_the_others():
            for work, seconds in zip(others, times, strict=True):
                seconds.append(work.seconds())
            return first.arguments(), {}

        benchmark.pedantic(first.run, setup=run_the_others, rounds=rounds, warmup_rounds=1)
        FIGURES[first.name] = benchmark.stats.stats.median / first.operations
        for work, seconds in zip(others, times, strict=True):
            FIGURES[work.name] = statistics.median(seconds[1:]) / work.operations

    return measure


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name != "test_cycle.py")  # the headline first
    for module in dict.fromkeys(item.module for item in items):
        TARGETS[module.__name__] = getattr(module, "TARGETS", ())


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    for name, targets in TARGETS.items():
        terminalreporter.section(name)
        terminalreporter.line("| Work | draftpick | Baseline | Measured | Target |\n|---|---|---|---|---|")
        for row in filter(None, (target.row(FIGURES) for target in targets)):
            terminalreporter.line(row)
