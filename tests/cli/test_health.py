"""Errors and the circuit breaker on the command line."""

import json
import re
import subprocess
import sys

import pytest

from draftpick import Selector


def states(run):
    return {row["agent"]: row["state"] for row in json.loads(run("health --json").stdout)}


def pick(run, options=""):
    return json.loads(run(f"select --task-type t --json {options}").stdout)


def take_down(run, name):
    for _ in range(3):
        run("record --error unavailable", pick(run, f"--agents '{name}'")["id"])


@pytest.mark.parametrize("trouble", [{"success": False}, {"error": "unavailable"}])
def test_separate_commands_trip_and_heal_the_breaker_as_one_selector_does(run, trouble):
    """Each command opens and closes the store, so the breaker has only that to go by."""
    run("agents add best spare")
    twin, seen = Selector(["best", "spare"]), []
    with Selector.open() as selector:
        for each in (selector, twin):
            for number in range(200):
                each.observe("best", "t", True)
                each.observe("spare", "t", number % 2 == 0)
    for number in range(50):
        ours, theirs = pick(run), twin.select(task_type="t")
        assert ours["selected_agent"] == theirs.agent
        is_down = theirs.agent == "best" and 2 <= number < 25
        succeeds = theirs.agent == "best" or number % 2 == 0
        ending = trouble if is_down else {"success": succeeds}
        twin.record(theirs, **ending)
        flags = (
            "--error unavailable" if "error" in ending else "--success" if ending["success"] else "--failure"
        )
        run(f"record {flags}", ours["id"])
        seen.append((theirs.agent, twin.view.health()[0].state))
    assert ("spare", "down") in seen
    assert seen[-1] == ("best", "healthy")
    assert states(run) == {"best": "healthy", "spare": "healthy"}


@pytest.mark.slow
def test_real_processes_trip_and_heal_the_breaker(run):
    def process(*words):
        command = [sys.executable, "-m", "draftpick", *words, "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=60).stdout)

    def task(*ending, among):
        picked = process("select", "--task-type", "t", "--agents", among)
        process("record", picked["id"], *ending)
        return picked["selected_agent"]

    run("agents add a b")
    run("record --agent b --task-type t --failure")
    run("record --agent a --task-type t --success")
    for _ in range(3):
        task("--error", "timeout", among="a")
    assert process("health")[0]["reason"] == "errors in a row"
    run("agents resume a")
    assert states(run)["a"] == "probing"
    assert (task("--success", among="a,b"), states(run)["a"]) == ("a", "healthy")


def test_a_rate_limit_pauses_for_the_time_given(run):
    run("select --task-type t --agents a")
    recorded = run("record --agent a --error rate_limit --retry-after 5000")
    assert recorded.stdout == "Recorded an error (rate_limit) for a on t.\n"
    assert 4000 < json.loads(run("agents --json").stdout)[0]["resumes_in"] <= 5000
    run("record --agent a --task-type t --failure --error timeout")
    (row,) = json.loads(run("stats --json").stdout)
    assert (row["attempts"], row["errors"]) == (1, 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--success --error timeout", "either"),
        ("--failure --retry-after 5", "--retry-after needs --error"),
        ("--error down", "'unavailable', 'timeout', 'rate_limit', 'bad_request'"),
        ("--error timeout --retry-after -1", "retry_after must be"),
    ],
)
def test_a_wrong_error_changes_nothing(run, mistake, options, words):
    picked = pick(run, "--agents a")["id"]
    assert words in mistake(f"record {options}", picked)
    assert json.loads(run("record --success --json", picked).stdout)["recorded"]


def test_every_listing_says_who_is_out_and_why_in_plain_text(run):
    assert "pool is empty" in run("health").stderr
    run("agents add fine resting")
    run("agents pause resting")
    take_down(run, "\x1b[2Jred")
    _, resting, down, fine = run("health").stdout.splitlines()
    assert down.split()[:2] == ["\\x1b[2Jred", "down"]
    assert "errors in a row" in down
    assert re.search(r"within 1\d tasks", down)
    assert resting.endswith("when resumed")
    assert fine.split()[:3] == ["fine", "healthy", "100%"]
    heading, row, _, *notes = run("stats").stdout.splitlines()
    assert (heading.split()[5], row.split()[4]) == ("errors", "3")
    assert notes[0] == "resting: paused; next try when resumed"
    assert notes[1].startswith("\\x1b[2Jred: down (errors in a row) since 20")
    assert "red" not in run("stats --agent resting").stdout
    assert run("agents").stdout.split()[-1] == "down"


def test_an_explanation_says_who_was_out_and_what_the_error_was(run):
    run("agents add b c")
    early = pick(run)["id"]
    take_down(run, "a")
    assert "Out:" not in run("select --task-type t --show-selection --dry-run --agents b,c").stderr
    assert (
        "Out:" not in run("select --task-type t --show-selection --dry-run --agent-selection random").stderr
    )
    assert "Probe:     a is down" in run("select --task-type t --show-selection --dry-run --agents a").stderr
    shown = run("select --task-type t --show-selection").stderr
    assert "Out:       a: down (errors in a row)" in shown
    run("record --error bad_request", late := shown.split()[-1])
    explained = run("explain", late).stdout
    assert "UTC, error bad_request" in explained
    assert "Down:      a (errors in a row), since 20" in explained
    assert json.loads(run("explain --json", late).stdout)["outcome"]["error"] == "bad_request"
    assert "Down:" not in run("explain", early).stdout


def test_a_team_member_may_err(run, mistake):
    team = json.loads(run("team work --agents a,b --json").stdout)["team_id"]
    assert "an error is one of unavailable" in mistake("team --record", team, "a=1", "b=down")
    recorded = json.loads(run("team --json --record", team, "a=1", "b=timeout").stdout)
    assert recorded["elo_ratings"] == {"a": 1500, "b": 1500}
    assert json.loads(run("stats --agent b --json").stdout)[0]["errors"] == 1
