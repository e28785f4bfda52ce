"""A report tells an outage from a loss of skill."""

import json

import pytest

from draftpick import Selector
from draftpick.report import build
from tests.clock import Clock
from tests.outages.world import HUNG, World, figure
from tests.report.worlds import HOSTILE


def advice(report):
    return [(each.kind, each.agent) for each in report.recommendations]


@pytest.mark.parametrize("fate", ["unavailable", 0.0, HUNG])
def test_an_outage_is_no_fall_and_retires_neither_the_agent_nor_its_stand_in(fate):
    world = World("uct", {"best": 0.9, "other": 0.6})
    world.play(600)
    world.clock.advance(days=1)
    world.rates["best"] = fate
    world.play(6000)
    report = build(world.selector)
    assert advice(report)[0] == ("outage", "best")
    assert {kind for kind, _ in advice(report)} <= {"outage", "unanswered"}
    assert report.routing[0].leader.agent == "best"
    assert report.routing[0].leader.success_rate.value > 0.85
    best = next(row for row in report.agents if row.agent == "best")
    assert best.in_outages >= 20
    assert [best.attempts, best.errors] == [figure(world.selector, "best", n) for n in ("attempts", "errors")]
    assert report.health[0].state in ("down", "probing")
    assert "Healthy now: 1 of 2 agents." in report.to_markdown()
    assert "\\:" not in report.to_markdown()


def test_an_agent_that_often_errs_is_for_checking_and_keeps_its_skill():
    selector = Selector(["steady", "flaky"], clock=Clock())
    for number in range(100):
        selector.observe("steady", "x", number % 5 > 0)
        selector.observe("flaky", "x", error="timeout")
        selector.observe("flaky", "x", True)
    report = build(selector)
    assert advice(report) == [("outage", "flaky")]
    assert (report.routing[0].leader.agent, report.overall.errors) == ("flaky", 100)


@pytest.mark.parametrize("error", ["rate_limit", "bad_request", "unavailable"])
def test_errors_alone_make_a_report_in_every_form(error):
    selector = Selector(HOSTILE, clock=Clock())
    for name in HOSTILE * 3:
        selector.observe(name, HOSTILE[0], error=error, retry_after=1e12)
    report = build(selector)
    found = json.loads(report.to_json())
    assert [row["errors"] for row in found["agents"]] == [3] * len(HOSTILE)
    assert [(row["agent"], row["state"]) for row in found["health"]] == [(name, "paused") for name in HOSTILE]
    assert "\x1b" not in report.to_markdown()
    page = report.to_html()
    assert "<script" not in page
    assert ">Errors<" in page
