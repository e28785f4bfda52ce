import copy
import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from draftpick import Config, ConfigError, Rule, TaskType
from draftpick.config import BUILT_IN_TASK_TYPES, FORMULA
from draftpick.limits import MAX_RETENTION_DAYS, MAX_TASK_TYPES

# For each number: values at its edges, and values just past them.
RANGES = {
    "exploration_constant": ([0, 1e12], [-0.1, 1e13]),
    "minimum_attempts": ([0, 10**9], [-1, 2.5, 10**9 + 1]),
    "neutral_prior": ([0, 1], [-0.1, 1.1]),
    "decay_factor": ([1e-9, 1], [0, 1.01]),
    "pick_timeout": ([1e-3, 1e300], [0, -1]),
    "quality_weight": ([0, 1], [-0.1, 1.1]),
    "time_weight": ([0, 1e12], [-1, 1e13]),
    "cost_weight": ([0, 1e12], [-1, 1e13]),
    "retention_days": ([0, MAX_RETENTION_DAYS], [-1, 1.5, MAX_RETENTION_DAYS + 1]),
    "max_in_flight": ([1], [0, -1, 1.5]),
    "embedding_threshold": ([0, 1], [-0.1, 1.1]),
}
MARKED = ["exploration_constant", "minimum_attempts", "retention_days"]
COPIES = [
    copy.copy,
    copy.deepcopy,
    lambda config: pickle.loads(pickle.dumps(config)),
    lambda config: config.replace(enabled=False),
    lambda config: Config.from_dict(config.to_dict()),
]


def test_the_defaults_are_the_schemas():
    config = Config()
    assert (config.exploration_constant, config.minimum_attempts, config.neutral_prior) == (1.414, 3, 0.5)
    assert (config.decay_factor, config.retention_days, config.enabled) == (0.95, 90, True)
    assert type(config.retention_days) is int
    assert {kind.type: kind.keywords[:5] for kind in config.task_types} == {
        "security": ("security", "auth", "crypto", "vulnerability", "permission"),
        "testing": ("test", "coverage", "validation", "assertion", "mock"),
        "architecture": ("architecture", "design", "adr", "structure", "pattern"),
        "implementation": ("implement", "code", "function", "feature", "build"),
        "requirements": ("requirement", "story", "use case", "acceptance", "criteria"),
        "deployment": ("deploy", "release", "ci", "cd", "pipeline"),
        "documentation": ("document", "readme", "guide", "api docs", "comment"),
        "general": (),
    }
    assert config.task_types[5].keywords[5] == "docker"


def test_the_defaults_pass_the_checks_that_they_skip():
    plain = Config().to_dict()
    plain["task_classification"]["task_types"] = [vars(kind) for kind in BUILT_IN_TASK_TYPES]
    assert Config.from_dict(pickle.loads(pickle.dumps(plain))) == Config()


@pytest.mark.parametrize("key", RANGES)
def test_a_number_is_held_to_its_range(key):
    good, bad = RANGES[key]
    for value in good:
        assert getattr(Config(**{key: value}), key) == value
    for value in [*bad, math.nan, math.inf, -math.inf, True, np.True_, "1", [1], 10**5000, 1j]:
        with pytest.raises(ConfigError, match=f"^{key} must be"):
            Config(**{key: value})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"enabled": "false"}, "enabled must be true or false, not 'false'"),
        ({"enabled": None}, "enabled must be true or false, not None"),
        ({"drift_detection": 1}, "drift_detection must be true or false"),
        ({"version": "2.0.0"}, "version must be 1.x.y"),
        ({"formula": "Q + c"}, "formula must be 'Q(agent"),
        ({"storage_path": ""}, "storage_path must be"),
        ({"storage_path": "a\0b"}, "storage_path must be"),
        ({"storage_path": 10**5000}, "storage_path must be a name or a path, not a huge number"),
        ({"metrics": "attempts"}, "metrics must be a list, not 'attempts'; write ['attempts']"),
        ({"metrics": ["attempts", "sucesses"]}, "did you mean 'successes'?"),
        ({"classification_method": "keywords"}, "did you mean 'keyword_matching'?"),
        ({"max_in_flight": {"coder": 0}}, "max_in_flight['coder'] must be a whole number from 1"),
        ({"max_in_flight": {7: 1}}, "a key of max_in_flight must be a name"),
        ({"exploration": 1}, "unknown key 'exploration'; did you mean 'exploration_constant'?"),
        ({"uct_config": {}}, "unknown key 'uct_config'"),
        ({"task_types": ["ops"]}, "task_types[0] must be a mapping"),
        ({"task_types": [{"keywords": ["a"]}]}, "task_types[0] needs a 'type'"),
        ({"task_types": [{"type": " "}]}, "type must be a name of 1 to 512 characters"),
        ({"task_types": [{"type": "x" * 513}]}, "type must be a name of 1 to 512 characters"),
        ({"task_types": [{"type": "\ud800"}]}, "type must be a name"),
        ({"task_types": [{"type": "a", "keyword": []}]}, "in task_types[0] ('a'); did you mean 'keywords'?"),
        ({"task_types": [{"type": "a", "keywords": "x"}]}, "task_types[0] ('a'): keywords must be a list"),
        ({"task_types": [{"type": "a", "keywords": ["x", "--"]}]}, "keywords[1] must be a word or phrase"),
        ({"task_types": [{"type": "a", "preferred_agents": {"x"}}]}, "preferred_agents must be a list"),
        ({"task_types": [{"type": t} for t in "aba"]}, "task_types[2] repeats 'a' from task_types[0]"),
        ({"rules": [{"type": "testin", "any": ["a"]}]}, "rules[0] is for 'testin', which is not a task type"),
        ({"rules": [{"type": "testing"}]}, "rules[0] ('testing'): a rule needs at least one of"),
        ({"rules": [{"type": "testing", "regex": "("}]}, "rules[0] ('testing'): regex '(' is not valid"),
        ({"rules": [{"type": "testing", "regex": r"(a)\1"}]}, "for RE2: invalid escape"),
        ({"rules": [{"type": "testing", "regex": ".{1000}" * 9}]}, "is too complex"),
        ({"rules": [{"type": "testing", "glob": "[ab"}]}, "rules[0] ('testing'): glob has an unmatched"),
        ({"rules": [{"type": "testing", "glob": "[z-a]"}]}, "glob '[z-a]' is not valid"),
        ({"rules": [{"type": "testing", "glob": "a\\b"}]}, "glob must separate folders with /"),
    ],
)
def test_a_bad_value_is_named(settings, message):
    for build in (Config, Config().replace):
        with pytest.raises(ConfigError) as raised:
            build(**settings)
        if "draftpick[re2]" in str(raised.value):
            pytest.skip("needs re2")
        assert message in str(raised.value)


def test_too_many_task_types_are_refused():
    with pytest.raises(ConfigError, match="more than the limit"):
        Config(task_types=[{}] * (MAX_TASK_TYPES + 1))


def test_values_become_plain_and_immutable():
    limits = {np.str_("coder"): np.int8(2), "*": 1}
    config = Config(
        decay_factor=np.float32(0.5),
        exploration_constant=2,
        minimum_attempts=np.int64(2),
        retention_days=30.0,
        enabled=np.False_,
        storage_path=Path("stats.json"),
        max_in_flight=limits,
        task_types=[TaskType("ops", np.array(["page"]))],
        formula=FORMULA.replace(" ", ""),
    )
    limits["*"] = 9
    values = [config.decay_factor, config.exploration_constant, config.minimum_attempts, config.enabled]
    assert [(type(value), value) for value in values] == [(float, 0.5), (float, 2), (int, 2), (bool, False)]
    assert (config.storage_path, config.task_types[0].keywords) == ("stats.json", ("page",))
    assert repr(config.retention_days) == "30"
    assert config.max_in_flight == {"coder": 2, "*": 1}
    assert hash(config) == hash(pickle.loads(pickle.dumps(config)))
    with pytest.raises(TypeError):
        config.max_in_flight["coder"] = 3
    with pytest.raises(AttributeError, match="immutable"):
        config.enabled = True
    with pytest.raises(AttributeError, match="immutable"):
        del config.task_types[0].keywords


@pytest.mark.parametrize("given", [{}, {"retention_days": 90}, {"minimum_attempts": 5, "time_weight": 1.0}])
def test_a_config_pickled_with_every_field_means_what_was_given(given):
    old = Config()
    vars(old).update({name: getattr(old, name) for name in Config.field_types}, quality_weight=0.0, **given)
    vars(old)["_retention_left_out"] = "retention_days" not in given
    assert pickle.loads(pickle.dumps(old)).replace(enabled=False) == Config(**given, enabled=False)


def test_an_entry_takes_its_fields_by_place_or_by_name():
    kind = TaskType("ops", ["page"]).replace(examples=["It is down"])
    assert kind == TaskType(examples=("It is down",), keywords=("page",), type="ops", capable_agents=[])
    assert repr(kind) == "TaskType(type='ops', keywords=('page',), examples=('It is down',))"
    assert kind != Rule("ops", ["page"])
    for build in (TaskType, lambda: TaskType("ops", type="ops"), lambda: Config("1.0.0")):
        with pytest.raises(TypeError):
            build()


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_remembers_what_was_left_out(duplicate):
    left_out = duplicate(Config())
    given = duplicate(Config(task_types=list(BUILT_IN_TASK_TYPES), retention_days=90))
    assert (left_out.has_built_in_types, left_out.has_default_retention) == (True, True)
    assert (given.has_built_in_types, given.has_default_retention) == (False, False)


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("name", MARKED)
def test_giving_the_defaults_value_is_told_from_leaving_it_out(name, duplicate):
    value = getattr(Config(), name)
    assert type(value) in (int, float)
    for given in (Config(**{name: value}), Config().replace(**{name: value})):
        assert [each for each in MARKED if duplicate(given).was_given(each)] == [name]
        assert given != Config()
        assert given.without(name) == Config()
    assert not duplicate(Config()).was_given(name)


def test_other_settings_are_given_when_they_differ_from_the_default():
    config = Config(cost_weight=1, time_weight=0, task_types=[], strategy="uct")
    assert [config.was_given(name) for name in ("cost_weight", "time_weight", "task_types")] == [1, 0, 1]
    assert config.without("cost_weight", "task_types", "strategy") == Config()
    for call in (config.was_given, config.without):
        with pytest.raises(ConfigError, match="did you mean 'cost_weight'"):
            call("cost")


def test_replacing_the_retention_gives_it():
    assert not Config().replace(retention_days=90).has_default_retention


def test_every_setting_survives_the_nested_shape():
    config = Config(
        strategy="uct",
        exploration_constant=1.414,
        minimum_attempts=3,
        quality_weight=0,
        drift_detection=False,
        max_in_flight={"*": 2},
        retention_days=0,
        history_limit=5,
        budget_per_task=0.5,
        daily_budget=9,
        embedding_cache="cache",
        task_types=[TaskType("ops", ["page"], ["sre"], ["all"], ["The site is down"])],
        rules=[Rule("ops", any=["outage"], regex="SEV[12]"), Rule("general", glob="*.txt")],
    )
    document = config.to_dict()
    assert Config.from_dict(document) == config
    keys = {key for section in document.values() if isinstance(section, dict) for key in section}
    assert {"version", "strategy", "relative_success", *keys} == set(Config.field_types)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "the top level must be a mapping"),
        ({"uct_config": 3}, "uct_config must be a mapping"),
        ({"uct_confg": {}}, "did you mean 'uct_config'?"),
        ({"uct_config": {"decay": None}}, "unknown key 'decay' in uct_config; did you mean 'decay_factor'?"),
        ({"decay_factor": 1}, "'decay_factor' belongs in uct_config, not in the top level"),
        ({"uct_config": {"retention_days": 1}}, "belongs in performance_tracking, not in uct_config"),
        ({"uct_config": {"retention": 1}}, "'retention_days'? It belongs in performance_tracking"),
        ({"performance_tracking": {7: 1}}, "the keys are storage_path, metrics"),
    ],
)
def test_a_stray_key_is_shown_its_place(document, message):
    with pytest.raises(ConfigError) as raised:
        Config.from_dict(document)
    assert message in str(raised.value)


def test_the_defaults_import_no_library():
    program = (
        "import sys; from draftpick.config import Config; from draftpick.classify import classifier_for;"
        "classifier_for(Config()).classify('Add tests'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"msgspec", "yaml", "re2", "numpy", "fastembed"}.isdisjoint(modules)
