import json
from pathlib import Path

import pytest

COSTS = "agent,task_type,success,cost\na,t,1,1\na,t,0,\n$b$,t,1,0\n$b$,t,0,0\n"


def failed(run, command):
    pick = json.loads(run(f"{command} --json").stdout)
    run(f"record {pick['id']} --failure --cost 1")
    return pick


def test_a_task_is_escalated_until_no_attempt_is_left(run):
    run("agents add a b c d")
    picks = [failed(run, "select Fix")]
    picks += [failed(run, f"escalate {picks[-1]['id']}")]
    picks += [failed(run, f"escalate {picks[-1]['id']}")]
    assert picks[-1]["attempt"] == 3
    result = run("escalate", picks[-1]["id"], "--json", status=1)
    assert json.loads(result.stdout) is None
    assert result.stderr.startswith("No next pick")
    assert run("escalate", picks[-1]["id"], status=1).stdout == ""

    result = run("escalate --max-escalations 3", picks[-1]["id"])
    assert {result.stdout.strip(), *(pick["selected_agent"] for pick in picks)} == set("abcd")
    assert result.stderr.startswith("Pick ")


def test_escalate_needs_an_outcome_and_the_tasks_restrictions(run, mistake):
    pick = json.loads(run("select Fix --agents a --json").stdout)["id"]
    assert "no outcome yet" in mistake("escalate", pick)
    run("record --failure", pick)
    assert "give them again" in mistake("escalate", pick)
    assert run("escalate --agents a,new --dry-run", pick).stdout == "new\n"
    assert "new" not in run("agents list").stdout
    assert run("escalate --agents a,b,c --exclude b", pick).stdout == "c\n"


def test_spending_and_a_budget_that_runs_out(run, mistake):
    assert "0 for 0 tasks" in run("spending").stdout
    assert not list(Path().iterdir())
    failed(run, "select Fix --agents a --daily-budget 2.5")
    run("select Fix --daily-budget 2.5")
    assert "daily_budget (2.5) is used up" in mistake("select Fix --daily-budget 2.5")
    spending = json.loads(run("spending --daily-budget 2.5 --json").stdout)
    assert spending == {"today": 1, "tasks": 1, "per_task": 1, "reserved": 1, "left": 0.5}
    assert "Left:     2, at 3 a task" in run("spending --budget-per-task 3").stdout


def test_the_frontier_with_no_file_says_that_it_simulates(run):
    lines = run("replay --frontier --tasks 100 --runs 1").stdout.splitlines()
    assert "simulated" in lines[0]
    assert "needs failures that can be noticed" in lines[-1]
    assert not list(Path().iterdir())


def test_the_frontier_says_what_it_assumes(run):
    Path("o.csv").write_text(COSTS)
    command = "replay o.csv --frontier --budgets 0.5,2 --tasks 200 --runs 1"
    assert "For 1 outcome with no cost" in (text := run(command).stdout)
    assert "To measure escalation" in text
    assert "flatter escalation" in run("replay o.csv --escalate --tasks 200 --runs 1").stdout
    result = json.loads(run(f"{command} --json").stdout)
    assert [each["budget"] for each in result["budgets"]] == [0.5, 2]
    assert [each["mean_cost"] for each in result["agents"]] == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("source", "name"), [("o.csv", "$b$"), ("--simulated", "nano")])
def test_the_frontier_is_drawn_with_the_agents_names(run, source, name):
    pytest.importorskip("matplotlib")
    Path("o.csv").write_text(COSTS)
    run(f"replay {source} --frontier --tasks 50 --runs 1 --plot f.svg")
    assert f">{name}<" in (picture := Path("f.svg").read_text(encoding="utf-8"))
    assert ("if every failure is noticed" in picture) == (source == "--simulated")


def test_a_replay_says_what_was_refused(run):
    text = run("replay --daily-budget 1 --escalate --strategies adaptive --tasks 200 --runs 1").stdout
    assert "daily budget refused" in text
    assert "can be noticed" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("select Fix --budget-per-task 1 --relative-success 0.9", "budget_per_task and relative_success"),
        ("select Fix --daily-budget 0", "daily_budget must be"),
        ("select Fix --max-escalations 1.5", "--max-escalations"),
        ("replay --budgets 1", "goes with --frontier"),
        ("replay --frontier --budgets 1,x", "--budgets"),
        ("replay --frontier --budget-per-task 1", "not --budget-per-task"),
        ("replay --frontier --strategies uct,adaptive", "one strategy"),
    ],
)
def test_mistakes(mistake, line, message):
    assert message in mistake(line)
    assert not list(Path().iterdir())
