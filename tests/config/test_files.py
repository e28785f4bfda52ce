import inspect
import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from draftpick import Config, ConfigError, Selector, TaskType
from draftpick.config.document import SETTINGS, TOP, template
from draftpick.config.yaml_reader import parse_yaml
from draftpick.limits import MAX_CONFIG_SIZE

TEMPLATE = template()
SECTIONS = {
    section: [name for name, each in SETTINGS.items() if each.section == section]
    for section in {each.section for each in SETTINGS.values()} - {TOP}
}
EXPECTED = Config(time_weight=0.001, retention_days=30, task_types=[TaskType("ops", ["défaut"])])
SAMPLES = {
    "yaml": """uct_config:
  time_weight: 1e-3
performance_tracking: {retention_days: 30}
task_classification:
  task_types:
    - type: ops
      keywords: [défaut]
""",
    "json": json.dumps(EXPECTED.to_dict(), indent=1, ensure_ascii=False),
    "toml": """uct_config.time_weight = 1e-3
[performance_tracking]
retention_days = 30
[[task_classification.task_types]]
type = "ops"
keywords = ["défaut"]
""",
}


@pytest.fixture(params=["libyaml", "pure Python"])
def load(request, tmp_path, monkeypatch):
    if request.param == "pure Python":
        monkeypatch.setattr(yaml, "__with_libyaml__", False)

    def load(content, suffix="yaml"):
        path = tmp_path / f"config.{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Config.load(path)

    return load


@pytest.mark.parametrize("suffix", SAMPLES)
def test_each_format_is_read_as_any_editor_saves_it(load, suffix):
    text = SAMPLES[suffix]
    assert load(text, suffix) == EXPECTED
    assert load("\ufeff" + text.replace("\n", "\r\n"), suffix.upper()) == EXPECTED
    assert load("\n", suffix) == Config()


@pytest.mark.parametrize("text", ["# nothing\n", "---\n", "uct_config:\n", "uct_config: {enabled: ~}\n---\n"])
def test_what_is_empty_keeps_its_default(load, text):
    assert load(text) == Config()


def test_the_template_gives_the_defaults(load):
    config = load(TEMPLATE)
    assert config == Config()
    assert config.has_built_in_types
    assert config.has_default_retention
    assert Selector(config=config).strategy == "adaptive"


def test_the_template_shows_each_setting_in_a_form_that_loads(load):
    uncommented = re.sub(r"(?m)^  # (?=[a-z_]+: |[a-z_]+:$|  )", "  ", TEMPLATE)
    document = parse_yaml(uncommented)
    for section, keys in SECTIONS.items():
        assert set(document[section]) == set(keys) - {"formula"}
    uncommented = re.sub(r"relative_success: .*", "", uncommented)  # It contradicts budget_per_task.
    assert [rule.regex for rule in load(uncommented).rules] == ["", r"QA-\d+", ""]


def test_the_manual_lists_each_setting_in_its_section():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text(encoding="utf-8")
    parts = re.findall(r"(?ms)^## `(\w+)`$(.*?)(?=^## )", page)
    listed = {section: set(re.findall(r"(?m)^\| `(\w+)` \|", text)) for section, text in parts}
    assert listed == {section: set(keys) for section, keys in SECTIONS.items()}
    assert all(f"`{name}`" in page for name in SETTINGS)


def test_the_template_and_the_docstring_give_each_settings_help():
    for name, each in SETTINGS.items():
        assert f"\n    {name}: {each.help}\n" in inspect.getdoc(Config)
        assert f"# {each.help}\n" in TEMPLATE or name == "formula"


def test_a_plain_scalar_means_what_its_setting_needs(load):
    config = load("""
        uct_config: {enabled: no, drift_detection: On, minimum_attempts: 010, max_in_flight: {007: 2, no: 1}}
        task_classification:
          task_types: [{type: 404, keywords: [on, null, 1.10, 2024-01-01, 1:30], preferred_agents: [007]}]
    """)
    assert (config.enabled, config.drift_detection, config.minimum_attempts) == (False, True, 10)
    assert config.max_in_flight == {"007": 2, "no": 1}
    assert config.task_types == (TaskType("404", ["on", "null", "1.10", "2024-01-01", "1:30"], ["007"]),)
    assert load(yaml.safe_dump(config.to_dict())) == config


def test_aliases_and_merges_work(load):
    config = load("""
        task_classification:
          task_types:
            - &first {type: a, preferred_agents: &team [x, y]}
            - {type: b, <<: *first, capable_agents: *team}
    """)
    assert config.task_types[1] == TaskType("b", [], ["x", "y"], ["x", "y"])


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(40))
REFUSALS = [
    (
        "yaml",
        "uct_config:\n  enabled: no\n  enabled: yes",
        "line 3, column 3: the key 'enabled' appears twice",
    ),
    ("json", '{"version": "1.0.0", "version": "1.0.1"}', "the key 'version' appears twice"),
    ("toml", "version = '1.0.0'\nversion = '1.0.1'\n", "Cannot overwrite a value (at line 2"),
    ("yaml", ALIAS_BOMB, "aliases expand past the limit"),
    ("yaml", f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 50}]", "aliases expand past the limit"),
    ("yaml", "a: &a [*a]", "no finished value has the anchor 'a'"),
    ("yaml", "[\n" * 100_000, "nested deeper than the limit"),
    ("yaml", "$schema:\n- &0 []\n" + "".join(f"- &{n + 1} [*{n}]\n" for n in range(14)), "nested deeper"),
    ("json", '{"$schema": ' + "[" * 16 + "]" * 16 + "}", "nested deeper than the limit"),
    ("json", "[" * 1_000_000, "nested deeper than the limit"),
    ("toml", "a = " + "[" * 100_000, "nested deeper than the limit"),
    ("toml", "a." * 100_000 + "a = 1", "nested deeper than the limit"),
    ("toml", "x = {" + '"a" . ' * 100_000 + "a = 1}", "nested deeper than the limit"),
    ("yaml", "#" * (MAX_CONFIG_SIZE + 1), "larger than the limit"),
    ("yaml", "version: !!python/name:os.getcwd", "is not supported"),
    ("yaml", "version: 1.0.0\n---\nversion: 1.0.1", "line 2, column 1: a second document"),
    ("yaml", "uct_config:\n\tenabled: no", "line 2, column 1"),
    ("yaml", "uct_config:\n\tenabled: no", r"in '\tenabled: no'"),
    ("yaml", "a: [", "while parsing a flow node"),
    ("yaml", "[a]: 1", "a key must be text"),
    ("yaml", "<<: 1", "<< merges mappings"),
    ("yaml", "a: \x07", "unacceptable character"),
    ("yaml", "uct_config: {decay_factor: '0.5'}", "decay_factor must be a number"),
    ("yaml", "uct_config:\n  decay_factor: 0,5", "not '0,5'"),
    ("yaml", "uct_config: {decay_factor: .nan}", "decay_factor must be a number"),
    ("yaml", "uct_config: {decay_factor: on}", "decay_factor must be a number"),
    ("json", '{"uct_config": {"time_weight": Infinity}}', "time_weight must be a number"),
    ("json", '{\n"a": 1,}', "line 2"),
    ("yaml", "# ok\n# défaut".encode("cp1252"), "line 2 is not UTF-8"),
    ("json", "{}".encode("utf-16"), "line 1 is not UTF-8"),
    ("ini", "", "must end in one of .yaml, .yml, .json, .toml"),
]


@pytest.mark.parametrize(("suffix", "content", "message"), REFUSALS, ids=range(len(REFUSALS)))
def test_a_bad_file_is_named_with_its_fault(load, suffix, content, message):
    with pytest.raises(ConfigError, match=rf"\A.*config\.{suffix}: .*{re.escape(message)}.*\Z"):
        load(content, suffix)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"gone\.yaml: can't read it"):
        Config.load(tmp_path / "gone.yaml")


TEXTS = st.text(min_size=1).filter(lambda text: text != "<<")
DOCUMENTS = st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8)


@pytest.mark.slow
@given(DOCUMENTS, st.booleans())
def test_the_yaml_reader_gives_back_what_pyyaml_wrote(document, flow_style):
    assert parse_yaml(yaml.safe_dump(document, default_flow_style=flow_style)) == document


def test_nesting_may_reach_the_limit(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text("$schema:\n- &0 []\n" + "".join(f"- &{n + 1} [*{n}]\n" for n in range(13)))
    assert Config.load(path) == Config()
