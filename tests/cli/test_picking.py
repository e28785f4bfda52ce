"""select, record, cancel and stats."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


def figures(run, *names):
    return [tuple(row[name] for name in names) for row in json.loads(run("stats --json").stdout)]


def pick_id(run, options="--task-type t --agents a"):
    return json.loads(run(f"select --json {options}").stdout)["id"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_select_record_stats_in_an_empty_folder(run):
    selected = run("select 'Audit the auth flow' --show-selection")
    assert selected.stdout == "security-auditor\n"
    assert "Task type: security" in selected.stderr
    assert "\narchitect " in selected.stderr
    run("record --agent security-auditor --success --duration 42")
    row = run("stats").stdout.splitlines()[1]
    assert row.split() == ["security", "security-auditor", "1", "1", "100.0%", "42.0", "-", "-", "0", "0"]


@pytest.mark.parametrize("strategy", ["uct", "round-robin"])
def test_three_selects_give_three_new_agents(run, strategy):
    line = f"select work --agents 'a, b,c' --agent-selection {strategy}"
    assert sorted(run(line).stdout for _ in range(3)) == ["a\n", "b\n", "c\n"]


def test_the_id_on_standard_error_settles_the_pick_once(run):
    printed = run("select - --agents a", input="Add tests").stderr.split()[-1]
    assert "Recorded a failure" in run(f"record {printed} --failure --quality 0.25 --cost 2").stdout
    assert "already settled" in run(f"record {printed} --success").stdout
    names = ("task_type", "attempts", "successes", "average_quality_score", "average_cost", "in_flight")
    assert figures(run, *names) == [("testing", 1, 0, 0.25, 2, 0)]


def test_by_agent_the_oldest_pick_of_the_type_is_settled(run, mistake):
    _, oldest, _ = (pick_id(run, f"--task-type {kind} --agents a") for kind in "utt")
    assert "several types (u, t); give --task-type" in mistake("record --agent a --success")
    assert json.loads(run("record --agent a --task-type t --success --json").stdout)["id"] == oldest


def test_with_no_open_pick_an_outcome_needs_its_type(run, mistake):
    run("agents add coder")
    assert "no open pick; give --task-type" in mistake("record --agent coder --success")
    assert "did you mean 'coder'" in mistake("record --agent codr --success")
    run("record --agent coder --task-type t --success")
    assert figures(run, "agent_name", "task_type", "successes") == [("coder", "t", 1)]


def test_a_cancelled_pick_takes_no_outcome(run):
    cancelled = pick_id(run)
    assert "Cancelled" in run(f"cancel {cancelled}").stdout
    assert json.loads(run(f"record {cancelled} --success --json").stdout)["recorded"] is False


def test_flags_override_the_configuration(run):
    Path("mine.yaml").write_text("uct_config: {minimum_attempts: 1, exploration_constant: 100}")
    run("agents add good poor")
    for outcome in ("good --success", "good --success", "poor --failure"):
        run(f"record --task-type t --agent {outcome}")
    line = "--config mine.yaml select --task-type t --dry-run"
    assert (run(line).stdout, run(f"{line} -c 0").stdout) == ("poor\n", "good\n")
    assert run(f"{line} --exclude poor").stdout == "good\n"


@pytest.mark.parametrize(
    ("text", "options", "strategy", "ignored"),
    [
        ("", "", "adaptive", None),
        ("", "-c 1.414", "uct", None),
        ("uct_config: {minimum_attempts: 3}", "", "uct", None),
        ("strategy: random", "", "random", None),
        ("strategy: random", "--agent-selection uct -c 1", "uct", None),
        ("", "--agent-selection adaptive -c 2", "adaptive", "exploration_constant"),
        ("strategy: adaptive", "-c 2", "adaptive", "exploration_constant"),
        ("uct_config: {minimum_attempts: 3}", "--agent-selection fixed", "fixed", "minimum_attempts"),
    ],
)
def test_select_finds_its_strategy_and_warns_of_an_ignored_setting(run, text, options, strategy, ignored):
    Path("mine.yaml").write_text(text)
    result = run(f"--config mine.yaml select x --json {options}")
    assert json.loads(result.stdout)["strategy"] == strategy
    warned = [line.split(" has no effect")[0] for line in result.stderr.splitlines()]
    assert warned == ([f"warning: {ignored}"] if ignored else [])


@pytest.mark.parametrize("line", ["select x --dry-run --agents new", "stats", "agents", "export -"])
def test_reading_changes_nothing(run, line):
    run(line)
    assert not list(Path().iterdir())
    pick_id(run)
    before = files()
    run(line)
    assert {path: files()[path] for path in before} == before
    assert figures(run, "agent_name", "in_flight") == [("a", 1)]


def test_stats_filters_and_keeps_names_as_text(run):
    pick_id(run, "--task-type t --agents '[red]a'")
    pick_id(run, "--task-type u --agents b")
    assert [line.split()[1] for line in run("stats --task-type t").stdout.splitlines()[1:]] == ["[red]a"]
    assert run("stats --agent nobody").stderr == "Nothing matches.\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("select", "text, or --task-type"),
        ("select x -c -1", "exploration_constant"),
        ("select x -c nan", "exploration_constant"),
        ("select x --agent-selection utc", "utc"),
        ("select x --agents ,", "at least one name"),
        ("select x --agents new --exclude new", "exclude"),
        ("record --agent a", "--success or --failure"),
        ("record --agent a --success --failure", "--success or --failure"),
        ("record --success", "id or --agent"),
        ("record x --task-type t --success", "--task-type goes with --agent"),
        ("record nonsense --success", "nonsense"),
        ("record --agent a --success --quality 2", "quality"),
        ("record --agent a --success --duration -1", "duration"),
    ],
)
def test_a_mistake_changes_nothing(run, mistake, line, cause):
    pick_id(run)
    assert cause in mistake(line)
    assert figures(run, "attempts", "in_flight") == [(0, 1)]
    assert [agent["name"] for agent in json.loads(run("agents --json").stdout)] == ["a"]


def process(folder, *arguments, **options):
    environment = {key: value for key, value in os.environ.items() if key != "DRAFTPICK_STORE"}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("line", ["select Audit --show-selection", "select Audit --json", "--help"])
def test_no_heavy_package_is_imported(tmp_path, line):
    ended = process(tmp_path, "-X", "importtime", "-m", "draftpick", *line.split(), stdout=subprocess.DEVNULL)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert ended.returncode == 0
    assert "click" in imported
    assert not imported & {"numpy", "pyarrow", "rich", "redis"}


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="platform: Windows reports a closed pipe in another way")
@pytest.mark.parametrize("line", ["select Audit --json", "export -"])
def test_a_closed_pipe_is_quiet(tmp_path, line):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert process(tmp_path, "-m", "draftpick", *line.split(), stdout=pipe).stderr == ""
