import json
import logging
import sys
import warnings
from types import SimpleNamespace

import click
import pytest

from draftpick import StoreError, __version__, cli
from draftpick.cli.options import scoring_options, with_state
from draftpick.cli.output import print_json, print_table


@pytest.fixture
def add_command(monkeypatch):
    """Makes a function of the state into the command `probe`."""

    def add_command(body):
        command = click.command("probe")(scoring_options(with_state(lambda state: body(state) and None)))
        monkeypatch.setitem(cli.COMMANDS, "probe", "probe")
        monkeypatch.setitem(sys.modules, "draftpick.cli.probe", SimpleNamespace(command=command))

    return add_command


def raising(error):
    def body(state):
        raise error

    return body


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_command_has_help(run, name):
    assert f"\n  {name} " in run("").stdout
    assert run(f"{name} -h").stdout.startswith(f"Usage: draftpick {name}")


@pytest.mark.parametrize(
    ("line", "variable", "store"),
    [
        ("probe", None, ".aiwg/agent-selection"),
        ("probe", "env", "env"),
        ("--store before probe", "env", "before"),
        ("probe --store after", "env", "after"),
        ("--store before probe --store after", None, "after"),
    ],
)
def test_the_nearest_store_option_wins(run, add_command, line, variable, store):
    add_command(lambda state: print(state.store))
    assert run(line, env={"DRAFTPICK_STORE": variable}).stdout == f"{store}\n"


@pytest.mark.parametrize("line", ["--json probe -c 0", "probe -c 0 --json"])
def test_flags_reach_the_state(run, add_command, line):
    add_command(lambda state: print(state.as_json, state.settings))
    assert run(line).stdout == "True {'exploration_constant': 0.0}\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("completoin", "did you mean 'completion'?"),
        ("completion", "bash, zsh, fish"),
        ("--colour", "--colour"),
        ("--store '' completion bash", "'--store': it is empty"),
        ("--config missing.yaml completion bash", "'missing.yaml' does not exist"),
    ],
)
def test_a_usage_error_is_one_line(mistake, line, cause):
    assert cause in mistake(line)


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (StoreError("first\n  second"), "first second"),
        (PermissionError(13, "Permission denied", "a.csv"), "a.csv: Permission denied"),
        (StoreError("no agent \x1b[2J"), r"no agent \x1b[2J"),
        (StoreError("redis://me:p@ss/word@127.0.0.1/0 is down"), "redis://***@127.0.0.1/0 is down"),
        (StoreError("unix:///s?password=secret&db=1 is down"), "unix:///s?password=***&db=1 is down"),
    ],
)
def test_an_error_is_one_plain_line(mistake, add_command, error, line):
    add_command(raising(error))
    assert mistake("probe") == f"error: {line}"


def test_an_interrupt_is_quiet(run, add_command):
    add_command(raising(KeyboardInterrupt()))
    assert run("probe", status=130).output.strip() == ""


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("warn", [warnings.warn, logging.getLogger("draftpick.store").warning])
def test_a_warning_is_one_line(run, add_command, warn):
    add_command(lambda state: warn("too\nold"))
    assert run("probe").stderr == "warning: too old\n"


def test_a_table_lines_up_and_keeps_text_as_text(capsys):
    print_table(["agent", "n"], [["[red]\x1b[1m", "1"], ["設計", "20"]], align="<>")
    assert capsys.readouterr().out.splitlines() == [
        "agent          n",
        r"[red]\x1b[1m   1",
        "設計          20",
    ]


def test_json_is_strict(capsys):
    print_json({"scores": (float("inf"), float("nan"))})
    assert json.loads(capsys.readouterr().out) == {"scores": [sys.float_info.max, None]}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_completion_script_calls_back(run, shell):
    assert f"_DRAFTPICK_COMPLETE={shell}_complete" in run(f"completion {shell}").stdout


def test_version(run):
    assert run("--version").stdout == f"draftpick {__version__}\n"
