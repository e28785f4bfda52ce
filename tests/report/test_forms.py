"""Markdown through a real parser, and the page in a real browser."""

import json
import sys
from base64 import b64decode
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from draftpick import DraftpickError, Experiment, Selector
from draftpick._base.text import plain
from draftpick.report import build
from tests.clock import Clock
from tests.report.worlds import HOSTILE, crowd, observe, team

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report's page, which must ask for nothing else and show every picture."""

    def opened(report):
        path, page, trouble = tmp_path / "report.html", browser.new_page(offline=True), []
        path.write_text(report.to_html(), encoding="utf-8")
        page.on(
            "request",
            lambda request: request.url.startswith(("data:", path.as_uri())) or trouble.append(request),
        )
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(path.as_uri())
        assert trouble == []
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 500)")
        for width in (400, 1200):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") == width
        return page

    return opened


@pytest.fixture(scope="module")
def hostile():
    experiment = Experiment({HOSTILE[0]: ("uct", 1), HOSTILE[1]: ("random", 1)}, name=HOSTILE[7])
    selector = crowd(HOSTILE, HOSTILE, each=12, strategy=experiment)
    for pick in selector.select_many(HOSTILE * 20):
        selector.record(pick, pick.strategy == "uct")
    return build(selector)


def test_names_stay_text_in_markdown(hostile):
    text = hostile.to_markdown()
    assert "\x1b" not in text
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    lines = [block.children for block in blocks if block.type == "inline"]
    assert {token.type for line in lines for token in line} == {"text", "strong_open", "strong_close"}
    assert set(map(plain, HOSTILE)) <= {"".join(token.content for token in line) for line in lines}


@pytest.mark.slow
def test_names_stay_text_in_the_page_and_its_pictures(hostile, opened):
    page = opened(hostile)
    assert page.locator("script, a").count() == 0
    assert set(map(plain, HOSTILE)) <= {text.strip() for text in page.locator("td").all_text_contents()}
    sources = page.evaluate("[...document.images].map(image => image.src)")
    assert len(sources) == 3
    for source in sources[::2]:
        drawn = "".join(ElementTree.fromstring(b64decode(source.partition(",")[2])).itertext())
        assert "$x$" in drawn or "$\\frac{$" in drawn


@pytest.mark.slow
def test_the_page_leads_with_the_answer_and_the_advice(opened):
    page = opened(build(team()))
    assert page.locator("h1").inner_text().startswith("Against always using atlas-large, the routing saved")
    advice = page.locator(".steps").bounding_box()
    assert advice["y"] + advice["height"] < 900
    assert "Retire ember-legacy" in page.locator(".steps").inner_text()


@pytest.mark.slow
def test_a_crowd_makes_a_small_page_and_a_whole_json(opened):
    report = build(crowd([f"{number}{'&<' * 200}" for number in range(200)], 35, each=1))
    assert len(opened(report).content().encode()) < 2_000_000
    assert "100 more rows" in report.to_markdown()
    assert len(json.loads(report.to_json())["pairs"]) == 7_000


def test_an_empty_report_says_how_to_start():
    report = build(Selector())
    for text in (report.to_markdown(), report.to_html().partition("<main>")[2]):
        assert "draftpick record" in text
        assert len(text) < 1_000


@pytest.mark.slow
@pytest.mark.parametrize("measure", [0, 1e-300, 1e15])
def test_extreme_histories_can_be_drawn(measure):
    selector = Selector(clock=Clock())
    observe(selector, "a", "t", 0, 150, duration=measure, cost=measure)
    observe(selector, "b", "t", 0, 1, days_ago=80, duration=measure)
    assert build(selector).to_html().count("<img") == 3


def test_picks_with_no_outcome_make_a_report():
    clock = Clock()
    selector = Selector(["a"], strategy=Experiment({"uct": 1, "random": 1}), clock=clock, seed=0)
    selector.select_many(["t"] * 200)
    clock.advance(days=1)
    report = build(selector)
    assert "200 picks" in report.to_markdown()
    assert "200 picks" in report.to_html()


def test_only_html_needs_the_extra(monkeypatch):
    for module in ("jinja2", "matplotlib"):
        monkeypatch.setitem(sys.modules, module, None)
    report = build(crowd(2, 2))
    assert "agent-1" in report.to_markdown()
    with pytest.raises(DraftpickError, match=r"pip install 'draftpick\[report\]'"):
        report.to_html()


def test_json_has_a_line_for_each_row():
    report = build(crowd(["line\nbreak", *map(str, range(99))], 6))
    text = report.to_json()
    assert json.loads(text) == report.to_dict()
    assert text.count('\n    {"agent":"line\\nbreak","task_type":"type-') == 6
