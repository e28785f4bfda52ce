import shlex

import pytest
from click.testing import CliRunner

from draftpick.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs `draftpick LINE *ARGUMENTS` in an empty folder, checks its exit status, and returns the result."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DRAFTPICK_STORE", raising=False)

    def run(line, *arguments, status=0, **options):
        words = [*shlex.split(line), *map(str, arguments)]
        result = CliRunner().invoke(main, words, catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def mistake(run):
    """Runs a command that must be refused in one line, and returns the line."""

    def mistake(line, *arguments, **options):
        result = run(line, *arguments, status=2, **options)
        assert result.stdout == ""
        (message,) = result.stderr.splitlines()
        assert message.startswith("error: ")
        return message

    return mistake
