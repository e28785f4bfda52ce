"""Collects each benchmark's figure, and prints the table of targets that the docs show."""

import pytest

FIGURES = {}
TARGETS = []


@pytest.fixture
def figures():
    """Figures by name, for those that are not a median time: bytes, or a percentile."""
    return FIGURES


@pytest.fixture
def measure(benchmark):
    """Times `work` and keeps the median for one of its `operations` under `name`."""

    def measure(name, work, *, operations=1, rounds=15, setup=None):
        benchmark.pedantic(work, setup=setup, rounds=rounds, warmup_rounds=1)
        FIGURES[name] = benchmark.stats.stats.median / operations

    return measure


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name != "test_cycle.py")  # the headline first
    for module in dict.fromkeys(item.module for item in items):
        TARGETS.extend(getattr(module, "TARGETS", ()))


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("targets")
    terminalreporter.line("| Work | draftpick | Baseline | Measured | Target |\n|---|---|---|---|---|")
    for row in filter(None, (target.row(FIGURES) for target in TARGETS)):
        terminalreporter.line(row)
