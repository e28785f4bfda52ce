import json
from pathlib import Path

import pytest

TASK = "'Review the payment API for auth flaws'"


def test_a_team_is_printed_with_roles_and_reasons(run):
    result = run(f"team {TASK} --show-selection")
    heading, first, *others, last = result.stdout.splitlines()
    assert (heading.split(), first.split()[1], len(others)) == (["Agent", "Role"], "proposer", 4)
    assert "security" in first
    assert last.startswith("Team id: t")
    assert "for security, scored by elo-weighted" in result.stderr
    assert "the best score left" in result.stderr


def test_a_team_learns_from_results_that_another_command_records(run):
    select = f"team {TASK} --agents a,b,c --max-agents 2 --json"
    team = json.loads(run(select).stdout)
    assert team["agents"] == ["a", "b"]
    record = f"team --record {team['team_id']} a=0.1 b=0.9 --confidence a=0.99 --duration b=12"
    assert json.loads(run(record, "--json").stdout) == {
        "recorded": True,
        "elo_ratings": {"a": 1484, "b": 1516},
        "bench": [],
    }
    assert "settled before" in run(record).stdout
    assert json.loads(run(select).stdout)["agents"] == ["b", "c"]


def test_a_team_can_be_cancelled(run):
    team_id = run(f"team {TASK}").stdout.split()[-1]
    assert [json.loads(run("team --json --cancel", team_id).stdout)["cancelled"] for _ in range(2)] == [
        True,
        False,
    ]


def test_a_dry_run_leaves_no_trace(run, tmp_path):
    team = json.loads(run(f"team {TASK} --agents a,b --max-agents 1 --scorer uct --dry-run --json").stdout)
    assert (team["team_id"], team["scores"]) == (None, {"a": 1})
    assert list(tmp_path.iterdir()) == []


def test_profiles_from_a_file_stay_in_the_store(run, mistake, tmp_path):
    path = tmp_path / "agents.yaml"
    path.write_text(
        "agents:\n"
        "- {name: one, agent_type: codex, is_overconfident: true}\n"
        "- {name: two, agent_type: claude, elo_rating: 1900, expertise: {api: 0.9}, capabilities: [web]}"
    )
    run(f"team {TASK} --profiles", path)
    team = json.loads(run(f"team {TASK} --phase implement --json").stdout)
    assert list(team["roles"].items()) == [("two", "implementer"), ("one", "advisor")]
    path.write_text("agents: [{name: one, agent_type: codex, elo: 1}]")
    assert "no field 'elo'" in mistake(f"team {TASK} --profiles", path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("team", "give the task's text"),
        ("team x --min-agents 4 --max-agents 3", "min_agents (4) is over max_agents (3)"),
        ("team x --min-agents 400", "a team needs 400 agents"),
        ("team x --scorer utc", "did you mean 'uct'"),
        ("team x --confidence a=1", "--confidence needs --record"),
        ("team --record t a=1 --dry-run", "--dry-run can't go with --record"),
        ("team --record t a=good", "expected AGENT=NUMBER"),
        ("team --record t a=1 a=0", "'a' is given twice"),
        ("team --record t a=1", "not a team's id"),
    ],
)
def test_mistakes(mistake, line, message):
    assert message in mistake(line)


def test_plugins_are_listed(run):
    assert "elo-weighted (default)" in run("plugins").stdout
    assert json.loads(run("plugins --json").stdout)["team_selectors"][1]["name"] == "greedy"


def test_a_scoring_flag_gets_a_warning_unless_the_scorer_reads_it(run):
    Path("mine.yaml").write_text("strategy: adaptive")
    assert "only uct reads exploration_constant" in run("team review -c 2").stderr
    assert run("--config mine.yaml team review -c 2 --scorer uct").stderr == ""
