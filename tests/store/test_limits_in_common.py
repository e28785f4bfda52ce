"""Budgets and caps hold over all the processes on a store."""

import asyncio
import socket
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

from draftpick import BudgetExhausted, Config, NoAgentAvailable, Selector, store
from draftpick.cli import main
from draftpick.plugins import Pipeline, TaskRequirements
from draftpick.store import sync_thread
from tests.store.helpers import Child, Clock, eventually, log_size, total


def budgets(selector):
    return selector.config.budget_per_task, selector.config.daily_budget


def spend_the_day(location, **options):
    with Selector.open(location, ["ann"], config=Config(daily_budget=2), **options) as selector:
        for _ in range(2):
            selector.record(selector.select(task_type="work"), True, cost=1)


def test_a_budget_given_in_code_binds_the_command_line_until_it_is_cleared(location):
    def run(*words):
        return CliRunner().invoke(main, ["--store", location, *words])

    spend_the_day(location)
    assert "daily_budget (2) is used up" in run("select", "Fix it").output
    assert Selector.open(location, read_only=True).spending().left == 0
    assert run("init", "--clear-budgets").exit_code == 0
    assert run("select", "Fix it").exit_code == 0


def test_a_budget_follows_the_file_that_gave_it_and_a_flag_binds_one_command(location):
    def run(*words):
        return CliRunner().invoke(main, ["--store", location, *words])

    def kept():
        return budgets(Selector.open(location, config=Config(), read_only=True))

    Selector.open(location, ["ann"]).close()
    file, other = store.config_path(location), Path("other.yaml")
    other.write_text("money: {daily_budget: 7}")
    for amount in (20, 50, 2):
        file.write_text(f"money: {{daily_budget: {amount}}}")
        assert run("select", "Fix it", "--daily-budget", "9", "--budget-per-task", "1").exit_code == 0
        assert run("select", "Fix it", "--config", other).exit_code == 0
        assert kept() == (None, amount)
    assert "at 7 a day" in run("spending", "--config", other).stdout

    with Selector.open(location, config=Config()) as selector:
        selector.observe("ann", "work", True, cost=3)
    assert "is used up" in run("select", "Fix it").output
    file.write_text("money:")
    assert "Left" not in run("spending").stdout
    assert run("select", "Fix it").exit_code == 0
    assert kept() == (None, None)


def test_running_selectors_follow_an_edit_of_the_file(location, monkeypatch, caplog):
    monkeypatch.setattr(sync_thread, "PERSIST_INTERVAL", 0)
    Selector.open(location, ["ann"]).close()
    file = store.config_path(location)
    file.write_text("money: {daily_budget: 1000}")
    with (
        Selector.open(location) as plain,
        Selector.open(location, config=Config(max_in_flight=8)) as coded,
        Selector.open(location, overrides={"daily_budget": 7}) as flagged,
    ):
        for text, amount in [("{daily_budget: 1}", 1), ("{daily_budget: 40}", 40), ("", None)]:
            file.write_text(f"money: {text}")
            eventually(lambda amount=amount: budgets(plain) == budgets(coded) == (None, amount))
            if amount == 40:
                file.write_text("money: {daily_budget: lots}")
                eventually(lambda: "the budgets stay as they are" in caplog.text)
                assert budgets(plain) == (None, 40)
        assert budgets(flagged) == (None, 7)


def test_settings_in_code_leave_the_files_budget_in_force(folder):
    folder.mkdir()
    store.config_path(folder).write_text("money: {daily_budget: 1}")
    with Selector.open(folder, ["ann"], config=Config(max_in_flight=8)) as selector:
        selector.record(selector.select(task_type="work"), True, cost=1)
        for _ in range(2):
            with pytest.raises(BudgetExhausted):
                selector.select(task_type="work")
            store.clear_budgets(folder)  # which can't lift one that the file still has
            selector.sync()


def test_another_machines_file_lifts_no_budget(url, monkeypatch):
    Selector.open(url).close()
    store.config_path(url).write_text("money: {daily_budget: 2}")
    Selector.open(url).close()
    store.config_path(url).unlink()
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    with Selector.open(url) as selector:
        assert budgets(selector) == (None, 2)


def test_code_that_changes_the_budget_of_a_store_in_use_is_told(folder, caplog):
    for amount in (2, 2, 5):
        Selector.open(folder, ["ann"], config=Config(daily_budget=amount)).close()
    with Selector.open(folder, overrides={"daily_budget": 1}) as selector:
        assert budgets(selector) == (None, 1)
    [message] = caplog.messages
    assert "keeps a daily_budget of 5" in message
    assert budgets(Selector.open(folder, read_only=True)) == (None, 5)


def test_a_selector_that_is_open_already_follows_the_budget(location):
    clock = Clock()
    with Selector.open(location, ["ann"], clock=clock) as running:
        held = running.select(task_type="work")
        spend_the_day(location, clock=clock)
        running.sync()
        with pytest.raises(BudgetExhausted):
            running.select(task_type="work")
        store.clear_budgets(location)
        running.sync()
        assert running.record(held, True)
        assert running.select(task_type="work")
        assert (budgets(running), running.spending().today) == ((None, None), 3)


@pytest.mark.parametrize(
    ("given", "in_effect", "kept"),
    [
        ({}, (1, 20), (1, 20)),
        ({"daily_budget": 50}, (1, 50), (1, 50)),
        ({"daily_budget": 0.5}, (0.5, 0.5), (0.5, 0.5)),
        ({"budget_per_task": 30}, (20, 20), (20, 20)),
        ({"relative_success": 0.9}, (None, 20), (1, 20)),
        ({"cost_weight": 0.1}, (None, 20), (1, 20)),
    ],
)
def test_a_process_keeps_what_it_gave_and_takes_the_rest(folder, given, in_effect, kept):
    with Selector.open(folder, config=Config(budget_per_task=1, daily_budget=20)) as first:
        assert budgets(Selector.open(folder, config=Config(**given), read_only=True)) == in_effect
        assert budgets(Selector.open(folder, read_only=True)) == (1, 20)
        with Selector.open(folder, config=Config(**given)) as second:
            assert budgets(second) == in_effect
        first.sync()
        assert budgets(first) == (1, 20)
    store.repair_into(folder, "moved")  # It compacts, too.
    assert budgets(Selector.open("moved", read_only=True)) == kept


PICKS = {
    "select": lambda selector: selector.select(task_type="work").agent,
    "explain": lambda selector: selector.select(task_type="work", explain=True).agent,
    "context": lambda selector: selector.select(task_type="work", context={"a": "b"}).agent,
    "many": lambda selector: selector.select_many(["work"])[0].agent,
    "async": lambda selector: asyncio.run(selector.aselect(task_type="work")).agent,
}


@pytest.fixture
def unaware(location, monkeypatch):
    """Opens selectors whose threads never tell them of each other."""
    monkeypatch.setattr(sync_thread, "TICK", 3600)
    opened = []

    def open_one(cap, **options):
        opened.append(Selector.open(location, ["ann", "bob"], config=Config(max_in_flight=cap), **options))
        return opened[-1]

    yield open_one
    for selector in opened:
        selector.close()


@pytest.mark.parametrize("how", PICKS)
def test_the_last_slot_goes_to_one_selector(unaware, how):
    first, second, third = (unaware(1, strategy="fixed") for _ in range(3))
    assert [PICKS[how](first), PICKS[how](second)] == ["ann", "bob"]
    with pytest.raises(NoAgentAvailable, match="max_in_flight"):
        PICKS[how](third)
    first.sync()
    assert (total(first, "in_flight"), total(first)) == (2, 0)


def test_a_later_turn_a_plugin_and_a_team_leave_a_full_agent_too(unaware):
    first, later = (unaware({"ann": 1}, strategy="fixed") for _ in range(2))
    later.record(last := later.select(task_type="work"), True)
    plugin, teams = unaware({"ann": 1}, strategy="elo-weighted"), unaware({"ann": 1})
    first.sync()
    assert first.select(task_type="work").agent == last.agent == "ann"
    assert later.select(follows=last).agent == "bob"
    assert plugin.select(task_type="work").agent == "bob"
    team = Pipeline(teams).select(TaskRequirements("1", "Review", "work", min_agents=1, max_agents=2))
    assert [agent.name for agent in team.agents] == ["bob"]


def test_only_a_pick_of_a_capped_agent_goes_to_the_store_at_once(location, unaware):
    selector = unaware({"bob": 5})
    size = log_size(location)
    selector.select(task_type="work", agents=["ann"])
    assert log_size(location) == size
    selector.select(task_type="work", agents=["bob"])
    assert log_size(location) > size


def work_in_slots(location, running):
    most = done = 0
    with Selector.open(location, ["ann"], config=Config(max_in_flight=2)) as selector:
        while done < 40:
            try:
                pick = selector.select(task_type="work")
            except NoAgentAvailable:
                selector.sync()
                continue
            with running.get_lock():
                running.value += 1
                most = max(most, running.value)
            threading.Event().wait(0.001)
            with running.get_lock():
                running.value -= 1
            done += selector.record(pick, True)
    return most


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_racing_processes_never_pass_the_cap(location):
    running = Child.context.Value("i")
    children = [Child(work_in_slots, location, running) for _ in range(4)]
    assert max(child.result() for child in children) <= 2
