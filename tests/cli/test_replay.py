import inspect
import json
import random
from pathlib import Path

import pytest

from draftpick.cli.replay import command
from draftpick.replay import replay


def test_with_no_table_it_says_that_it_simulates(run):
    result = run("replay --tasks 100 --runs 2")
    assert "simulated" in result.stdout.splitlines()[0]
    for row in ("uct", "round-robin", "fixed", "random", "best agent in hindsight"):
        assert f"\n{row} " in result.stdout
    assert "Replayed" in result.stderr
    assert not list(Path().iterdir())


def test_a_table_with_an_objective_as_json(run):
    Path("o.csv").write_text("agent;task_type;success;cost\ndear;t;1;1,5\ncheap;t;1;0")
    result = json.loads(
        run("replay o.csv --strategies uct --tasks 300 --runs 1 --cost-weight 1 --json").stdout
    )
    assert (result["simulated"], result["agents"], result["random_agent"]["mean_cost"]) == (False, 2, 0.75)
    assert result["strategies"][0]["mean_cost"] < 0.1


def test_a_name_that_only_looks_like_another_is_pointed_out(run):
    Path("o.csv").write_text("agent,task_type,success\ncoder,t,1\nCoder,t,0")
    assert "'Coder' is kept apart from 'coder'" in run("replay o.csv --tasks 10 --runs 1").stderr


def test_the_defaults_are_the_functions():
    defaults = {option.name: option.default for option in command.params}
    for name in ("tasks", "runs", "in_flight", "unanswered", "seed"):
        assert defaults[name] == inspect.signature(replay).parameters[name].default


def test_mistakes(mistake):
    assert mistake("replay gone.csv").startswith("error: gone.csv: ")
    assert "tasks must be" in mistake("replay --tasks 0")
    assert "utc" in mistake("replay --strategies utc")


@pytest.mark.parametrize(("rows", "edge", "is_luck"), [(5, 0, True), (500, 0.3, False)])
def test_a_gain_that_luck_could_give_is_called_so(run, rows, edge, is_luck):
    chance = random.Random(0)
    lines = (f"a{n},t,{chance.random() < 0.5 + edge * (n == 0)}\n" for n in range(8) for _ in range(rows))
    Path("few.csv").write_text("agent,task_type,success\n" + "".join(lines))
    command = "replay few.csv --strategies adaptive --tasks 2000 --runs 2"
    assert ("too few outcomes" in run(command).stdout) == is_luck
    # The largest of eight normal draws lies 1.42 deviations above their mean.
    assert json.loads(run(f"{command} --json").stdout)["luck"] == pytest.approx(
        142 * 0.5 / rows**0.5, rel=0.1
    )
