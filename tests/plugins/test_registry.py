import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from draftpick import DraftpickError, PluginError, Selector
from draftpick.plugins import (
    Pipeline,
    RoleAssignerProtocol,
    ScorerProtocol,
    SelectionContext,
    SelectionPluginRegistry,
    TeamSelectorProtocol,
    get_selection_registry,
    register_role_assigner,
    register_scorer,
    register_team_selector,
    reset_selection_registry,
)
from tests.plugins.helpers import ladder, names, pipeline_of, scores, task

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


class Constant:
    """Gives everyone the same.

    And has more to say."""

    def score_agent(self, agent, requirements, context):
        return 0.5


def test_the_built_in_plugins_and_their_defaults():
    registry = get_selection_registry()
    listed = {
        kind: [(info["name"], info["is_default"]) for info in infos]
        for kind, infos in registry.list_all_plugins().items()
    }
    assert listed["scorers"][:2] == [("elo-weighted", True), ("uct", False)]
    assert listed["team_selectors"][:3] == [("diverse", True), ("greedy", False), ("random", False)]
    assert listed["role_assigners"][:2] == [("domain-based", True), ("simple", False)]
    assert isinstance(registry.get_scorer(), ScorerProtocol)
    assert isinstance(registry.get_team_selector(), TeamSelectorProtocol)
    assert isinstance(registry.get_role_assigner(), RoleAssignerProtocol)
    assert not isinstance(registry.get_scorer(), TeamSelectorProtocol)


def test_a_decorated_scorer_needs_only_its_method():
    @register_scorer("by-rating")
    class ByRating:
        def score_agent(self, agent, requirements, context):
            return agent.elo_rating / 2000

    assert scores(pipeline_of(None, "by-rating").select(task())) == {"a0": 0.9, "a1": 0.875}


def test_a_scorer_that_loads_a_model_does_so_once_for_a_pipeline_and_never_for_a_listing():
    loads = []

    @register_scorer("learned")
    class Learned:
        def __init__(self):
            loads.append(self)

        @property
        def description(self):
            return "Asks a model"

        def score_agent(self, agent, requirements, context: SelectionContext):
            return -agent.elo_rating

    assert get_selection_registry().get_scorer_info("learned")["description"] == "Asks a model"
    assert loads == []
    pipeline = pipeline_of(None, "learned")
    assert [names(pipeline.select(task())) for _ in range(3)] == [["a5", "a4"]] * 3
    assert loads == [pipeline.scorer]


def test_defaults_can_be_set_and_reset():
    register_scorer("constant", set_default=True)(Constant)

    @register_team_selector("last", set_default=True)
    class Last:
        def select_team(self, scored_agents, requirements, context):
            return [agent for agent, _ in scored_agents[-requirements.max_agents :]]

    @register_role_assigner("peers", set_default=True)
    class Peers:
        def assign_roles(self, team, requirements, context, phase):
            return {agent.name: f"{phase} peer" for agent in team}

    team = pipeline_of().select(task(), phase="late")
    assert (team.roles, team.expected_quality) == ({"a4": "late peer", "a5": "late peer"}, 0.5)
    reset_selection_registry()
    assert names(pipeline_of().select(task())) == ["a0", "a1"]


def test_a_registry_of_ones_own():
    registry = SelectionPluginRegistry()
    with pytest.raises(KeyError, match="no scorer is registered"):
        registry.get_scorer()
    registry.register_scorer("constant", Constant)
    assert registry.list_scorers() == ["constant"]
    assert registry.get_scorer_info("constant") == {
        "name": "constant",
        "description": "Gives everyone the same.",
        "is_default": True,
    }
    assert "constant" not in get_selection_registry().list_scorers()


def test_an_unknown_name_is_a_key_error_with_a_hint():
    with pytest.raises(KeyError) as caught:
        get_selection_registry().get_team_selector("gredy")
    assert isinstance(caught.value, DraftpickError)
    assert str(caught.value) == "there is no team selector 'gredy'; did you mean 'greedy'?"


async def _awaited(self, agent, requirements, context):
    return 1


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (type("Empty", (), {}), r"lacks the method score_agent\(agent, requirements, context\)"),
        (type("Inherits", (ScorerProtocol,), {}), "lacks the method score_agent"),
        (type("Short", (), {"score_agent": lambda self, agent: 1}), "can't be called as score_agent"),
        (type("Table", (Constant,), {"score_table": lambda self: 1}), "can't be called as score_table"),
        (type("Async", (), {"score_agent": _awaited}), "can't be async"),
        (type("Needy", (Constant,), {"__init__": lambda self, path: None}), "without arguments.*'path'"),
        (Constant(), "must be a class"),
    ],
)
def test_a_malformed_plugin_is_refused_when_it_registers(plugin, message):
    with pytest.raises(PluginError, match=f"scorer 'odd'.*{message}"):
        register_scorer("odd")(plugin)
    assert "odd" not in get_selection_registry().list_scorers()


def test_a_decorator_without_a_name_is_refused():
    with pytest.raises(ValueError, match="scorer's name must be text"):
        register_scorer(Constant)


def test_installed_plugins_load_lazily_and_a_broken_one_harms_no_other(tmp_path, monkeypatch):
    metadata = tmp_path / "mixed-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: mixed\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[draftpick.scorers]\nsound = sound_plugin:Sound\n"
        "broken = broken_plugin:Broken\nuct = broken_plugin:Broken"
    )
    (tmp_path / "sound_plugin.py").write_text("class Sound:\n    def score_agent(self, a, r, c): return 0.25")
    (tmp_path / "broken_plugin.py").write_text("raise RuntimeError('no licence')")
    monkeypatch.syspath_prepend(tmp_path)
    registry = get_selection_registry()

    assert {"sound", "broken"} < set(registry.list_scorers())
    assert "sound_plugin" not in sys.modules
    errors = {
        info["name"]: info["error"] for info in registry.list_all_plugins()["scorers"] if "error" in info
    }
    assert list(errors) == ["broken"]
    assert "no licence" in errors["broken"]
    assert Selector(ladder(), strategy="sound").select("anything").score == 0.25
    with pytest.raises(PluginError, match="scorer 'broken' can't be loaded from broken_plugin:Broken"):
        Pipeline(Selector(), "broken")
    del sys.modules["sound_plugin"]


@pytest.mark.slow
def test_the_example_package_installs_and_is_discovered(tmp_path, monkeypatch):
    source, target = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", target, source], check=True
    )
    monkeypatch.syspath_prepend(target)

    pipeline = pipeline_of(None, "value-for-money", "within-budget")
    pipeline.context.config["budget"] = 4
    assert scores(pipeline.select(task(max_agents=6))) == dict.fromkeys(["a0", "a1", "a2", "a3"], 0.4)
    checks = [
        check
        for name, check in runpy.run_path(source / "test_thrifty.py").items()
        if name.startswith("test_")
    ]
    assert [check() for check in checks] == [None, None]
