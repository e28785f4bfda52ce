import json
from pathlib import Path


def test_it_prints_the_type_alone_and_creates_nothing(run):
    result = run("classify 'Update the API docs'")
    assert (result.stdout, result.stderr) == ("documentation\n", "")
    assert list(Path().iterdir()) == []


def test_reasons_go_to_standard_error(run):
    result = run("classify 'Write tests for the login code' --explain")
    assert result.stdout == "testing\n"
    assert result.stderr.splitlines() == [
        "By keyword_matching: the text holds 'test' (1).",
        "task type       score",
        "testing          1.00",
        "security         0.50",
        "implementation   0.25",
    ]


def test_json(run):
    assert json.loads(run("classify deploy --json").stdout) == {"task_type": "deployment"}
    assert json.loads(run("classify deploy --json --explain").stdout) == {
        "task_type": "deployment",
        "method": "keyword_matching",
        "reason": "the text holds 'deploy' (1)",
        "scores": {"deployment": 1},
    }


def test_the_stores_configuration_is_used(run):
    Path("store").mkdir()
    Path("store/config.yaml").write_text("task_classification: {task_types: [{type: ops, keywords: [page]}]}")
    assert run("classify 'I was paged' --store store").stdout == "ops\n"


def test_a_bad_rule_is_one_line(mistake):
    Path("bad.yaml").write_text("task_classification: {rules: [{type: testing, regex: '('}]}")
    assert "bad.yaml: rules[0] ('testing'): regex '('" in mistake("classify x --config bad.yaml")
