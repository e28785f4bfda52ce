"""Decides which tests may skip, lets Ctrl-C reach them, and has the fixtures that many share.

A test that needs a missing optional package skips. With DRAFTPICK_NO_SKIPS=1 every skip is a failure, unless
its reason begins with "platform:", which says that nothing one could install would let it run.
"""

import gc
import os
import shutil
import signal

import pytest

from tests.clock import Clock

# Each lacks a wheel on some platform that draftpick has one for, or depends on a package that does.
OPTIONAL_PACKAGES = {
    "agents",
    "aiohttp",
    "anthropic",
    "aragora",
    "botocore",
    "duckdb",
    "fastembed",
    "google",
    "httpx",
    "huggingface_hub",
    "langchain_core",
    "langgraph",
    "litellm",
    "mcp",
    "openai",
    "platformdirs",
    "playwright",
    "polars",
    "prometheus_client",
    "pydantic_ai",
    "re2",
    "requests",
    "starlette",
    "uvicorn",
}


def pytest_configure():
    # A shell starts background jobs with SIGINT ignored, and a test that sends one would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # The imports leave many objects, which every later garbage collection would walk.
    gc.freeze()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def missing_package(error):
    while error is not None:
        if isinstance(error, ModuleNotFoundError) and str(error.name).partition(".")[0] in OPTIONAL_PACKAGES:
            return error.name
        error = error.__cause__ or error.__context__
    return None


def judge(report, call, node):
    if os.environ.get("DRAFTPICK_NO_SKIPS"):
        if report.skipped and not hasattr(report, "wasxfail"):
            reason = report.longrepr[2].removeprefix("Skipped: ")
            if not reason.startswith("platform:"):
                report.outcome, report.longrepr = "failed", f"DRAFTPICK_NO_SKIPS forbids this skip: {reason}"
    elif report.failed and call.excinfo and (package := missing_package(call.excinfo.value)):
        report.outcome, report.longrepr = "skipped", (str(node.path), 1, f"needs {package}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    return judge(report, getattr(report, "call", None), collector)  # `--lf` makes some with none


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return judge((yield), call, item)
