"""Runs the code in the README and the docs, and follows their links."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.conftest import OPTIONAL_PACKAGES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def commands(page):
    """All but those that need the reader's own id or table."""
    lines = (line for block in blocks(page, "console") for line in block.splitlines())
    runnable = (line for line in lines if re.match(r"\$ draftpick (?!.*(_ID\b|\.parquet))", line))
    return [shlex.split(line, comments=True)[2:] for line in runnable]


def pages_with(find):
    return pytest.mark.parametrize("page", [page for page in PAGES if find(page)], ids=lambda page: page.name)


def run(*arguments, folder):
    result = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    missing = re.search(r"No module named '(\w+)'|draftpick\[(re2)\]", result.stderr)
    if missing and (package := missing[1] or missing[2]) in OPTIONAL_PACKAGES:
        pytest.skip(f"needs {package}")
    assert result.returncode == 0, f"{arguments}\n{result.stderr}"


@pytest.mark.slow
@pages_with(lambda page: blocks(page, "python"))
def test_python_blocks_run_in_order(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    run("page.py", folder=tmp_path)


@pytest.mark.slow
@pages_with(commands)
def test_commands_run_in_order(page, tmp_path):
    definitions = tmp_path / ".claude" / "agents"
    definitions.mkdir(parents=True)
    (definitions / "planner.md").write_text("---\nname: planner\n---\n")
    for arguments in commands(page):
        run("-m", "draftpick", *arguments, folder=tmp_path)


def anchors(page):
    parsed = tokens(page)
    titles = (parsed[i + 1].content for i, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def local_links(page):
    children = (child for token in tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in children)
    return [target for target in targets if target and "://" not in target]


@pages_with(local_links)
def test_links_lead_somewhere(page):
    for link in local_links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
