import enum
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from draftpick import Config, InvalidValue, TaskType
from draftpick.classify import Classifier, classifier_for, classify_many, explain
from draftpick.limits import MAX_TEXT_LENGTH

BUILT_IN = classifier_for(Config())
TEXTS = {
    "Fix the OAuth authentication bypass": "security",
    "Write tests for the login code": "testing",
    "Set up CI/CD for the monorepo": "deployment",
    "Update the API docs": "documentation",
    "Summarise the author's latest decision": "general",
    "Audit the auth flow": "security",
    "Document the auth flow": "documentation",
    "Fix the function code and mock it": "testing",
    "code code code code code code design": "architecture",
    "Implement the CSV export": "implementation",
    "Draft the user stories": "requirements",
    "": "general",
    " \n": "general",
}


def classifier_of(**keywords):
    return classifier_for(Config(task_types=[TaskType(name, words) for name, words in keywords.items()]))


@pytest.mark.parametrize("text", TEXTS)
def test_the_built_in_types(text):
    assert BUILT_IN.classify(text) == TEXTS[text]


@pytest.mark.parametrize(
    ("keyword", "holding", "lacking"),
    [
        ("test", "TESTS tested testing run_tests runTests src/test/a.py a.test.js test2", "latest testament"),
        ("auth", "OAuth HTTPAuthError auth-flow (auth) auth's C:\\auth\\x", "author oauth"),
        ("api", "APIs RESTApi getAPIKey", "rapid"),
        ("github", "GitHub GITHUB", "git-hub"),
        ("use case", "use-cases use_case useCase usecase", "use,case misuse-case case-use"),
        ("roll back", "rollback rollbacks rolled-back rolling_back", "roll"),
        ("story", "stories", "history store"),
        ("plan", "plans planned planning", "planes planed plant"),
        ("release", "releases released releasing", "lease"),
        ("commit", "committed", "committee"),
        ("patch", "patches", "dispatch"),
        ("build", "built", "builder"),
        ("analysis", "analyses", "analyst"),
        ("pr", "PRs", "pre"),
        ("it", "IT", "its"),
        ("cd", "CI/CD", "3cd5 abcd"),
        ("c++", "C++ C++17", "c c# c+"),
        (".net", ".NET", "net"),
        ("don't", "don\u2019t", "don"),
        ("ci", "\uff23\uff29 修复CI问题", "ciò cïao"),
        ("sécurité", "SÉCURITÉ " + unicodedata.normalize("NFD", "sécurité"), "insécurité"),
        ("straße", "STRASSE Straße", "strase"),
        ("σφάλματος", "ΣΦΆΛΜΑΤΟΣ", "σφάλμα"),
        ("ошибка", "ОШИБКА новаяОшибка", "безошибка"),
        ("测试", "为登录写测试用例", "测量考试"),
        ("テスト", "ログインのテストを書く ﾃｽﾄ", "テスドを"),
        ("보안", "보안을", "보아 보았다"),
        ("보아", "보아요", "보안"),
        ("ทดสอบ", "เขียนการทดสอบใหม่", "ทดลอง"),
        ("कम", "कम", "कमी"),
        ("deploy", "de\u00adploy \ud800deploy 🚀deploy", "de\0ploy"),
    ],
)
def test_what_a_keyword_matches(keyword, holding, lacking):
    classifier = classifier_of(found=[keyword])
    assert [text for text in holding.split() if classifier.classify(text) != "found"] == []
    assert [text for text in lacking.split() if classifier.classify(text) != "general"] == []


def test_a_phrase_spans_white_space_but_not_sentences():
    classifier = classifier_of(found=["use case", "adr"])
    texts = ["a use \r\n\tcase", "the one we use. Case closed", "a dr"]
    assert classify_many(classifier, texts) == ["found", "general", "general"]


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("card", {"b": 1}),
        ("credit card", {"a": 1.5}),
        ("card cards card refund", {"b": 1.75, "a": 1}),
        ("account", {"a": 0.5, "b": 0.5}),
        ("code card", {"b": 1, "a": 0.25}),
        ("refunds", {"b": 1}),
        ("card refund", {"b": 1, "a": 1}),
        ("refund card", {"a": 1, "b": 1}),
    ],
)
def test_how_evidence_adds_up(text, scores):
    classifier = classifier_of(
        a=["refund", "credit card", "Account", "code"], b=["card", "account", "refunds"]
    )
    found = explain(classifier, text)
    assert list(found.scores.items()) == list(scores.items())
    assert found.task_type == next(iter(scores))


def test_an_explanation_names_the_keywords_and_a_tie():
    assert explain(BUILT_IN, "Mock the login in tests").reason == "the text holds 'mock' (1), 'test' (1)"
    assert "mentioned first" in explain(BUILT_IN, "Document the auth flow").reason


def test_a_users_list_is_used_as_given():
    classifier = classifier_of(security=["login"])
    assert classifier.classify("Fix the OAuth bypass") == "general"
    assert explain(classifier, "login").scores == {"security": 1}
    assert classifier_of().classify("login") == "general"


def test_text_up_to_the_limit_is_read_to_its_end():
    assert BUILT_IN.classify("deploy".rjust(MAX_TEXT_LENGTH)) == "deployment"
    assert BUILT_IN.classify("a" + "\u0301\u0316" * 400_000 + " deploy") == "deployment"
    with pytest.raises(InvalidValue, match="the limit is 1,000,000"):
        BUILT_IN.classify("x" * (MAX_TEXT_LENGTH + 1))


def test_only_text_is_taken():
    assert BUILT_IN.classify(enum.StrEnum("Task", {"SHIP": "deploy it"}).SHIP) == "deployment"
    with pytest.raises(InvalidValue, match="must be text, not bytes"):
        BUILT_IN.classify(b"deploy")
    with pytest.raises(InvalidValue, match="not one string"):
        classify_many(BUILT_IN, "deploy")


def test_threads_share_the_built_in_classifier():
    assert classifier_for(Config(enabled=False)) is BUILT_IN
    texts = [text + " x" * length for text in TEXTS for length in (0, 12_000)] * 20
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(BUILT_IN.classify, texts)) == [TEXTS[t] for t in TEXTS for _ in range(2)] * 20


WORDS = st.sampled_from(["test", "code", "api", "docs", "Auth", "deploy", "use", "case", " ", " ", "."])


@given(st.lists(WORDS | st.text(st.characters(), max_size=3)).map("".join))
def test_the_winner_heads_its_explanation(text):
    assert BUILT_IN.classify(text) == next(iter(explain(BUILT_IN, text).scores), "general")


def test_a_users_classifier_needs_one_method():
    class ByPrefix:
        def classify(self, text):
            return text.partition(":")[0]

    assert isinstance(ByPrefix(), Classifier)
    assert classify_many(ByPrefix(), iter(["a: x", "b: y"])) == ["a", "b"]
    assert explain(ByPrefix(), "a: x").task_type == "a"
