import pytest
from playwright.sync_api import expect
from starlette.responses import HTMLResponse

from draftpick import Config, Selector
from draftpick.service import page as live
from draftpick.service.monitor import Monitor
from tests.clock import Clock

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


@pytest.mark.slow
def test_the_page_follows_the_traffic_and_says_when_it_is_cut_off(browser, served):
    selector = Selector([MARKUP, "broken"], config=Config(daily_budget=10))
    page = browser.new_page(http_credentials={"username": "", "password": "sesame"})
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.clock.install()
    page.goto(served(selector, "sesame").url)
    expect(page.locator("#traffic")).to_contain_text("No picks yet")

    pick = selector.select("a private matter", task_type=MARKUP, agents=[MARKUP])
    selector.record(pick, True, cost=2.5)
    for _ in range(3):
        selector.record(selector.select(task_type="t", agents=["broken"]), error="unavailable")
    page.clock.fast_forward(2000)
    expect(page.locator("#picks")).to_have_text("4")
    assert "2.5\nspent today, of a budget of 10" in page.inner_text(".tiles")
    assert page.locator("#health td").all_inner_texts()[:3] == ["broken", "down", "errors in a row"]
    assert page.locator("#recent td").all_inner_texts()[-4:] == [MARKUP, MARKUP, "success", pick.reason]
    assert (page.locator("img").count(), "private" in page.content(), trouble) == (0, False, [])
    for width in (400, 1200):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == width

    for is_cut_off in (True, False):
        page.context.set_offline(is_cut_off)
        page.clock.fast_forward(2000)
        expect(page.locator("#stale")).to_be_visible(visible=is_cut_off)


@pytest.mark.slow
def test_a_page_of_another_origin_can_link_to_it_but_not_call_it(browser, served):
    selector = Selector(["a"])
    service, page = served(selector), browser.new_page()
    other = served(Selector(), wrap=lambda _: HTMLResponse(f'<a href="{service.url}">Go</a>'))
    page.goto(other.url)
    script = "([url, options]) => fetch(url, options).then(reply => reply.type, error => error.name)"
    post = {"method": "POST", "body": '{"task_type": "t"}', "headers": {"Content-Type": "application/json"}}
    assert page.evaluate(script, [f"{service.url}/v1/select", post]) == "TypeError"
    assert page.evaluate(script, [f"{service.url}/v1/select", post | {"mode": "no-cors"}]) == "opaque"
    assert page.evaluate(script, [f"{service.url}/v1/stats", {}]) == "TypeError"
    assert 'draftpick_refusals_total{error="Forbidden"} 3.0' in service.get("/metrics")
    assert selector.open_picks() == []
    page.click("a")
    expect(page.locator("#picks")).to_have_text("0")


def test_a_large_pool_makes_no_larger_a_page():
    def size(agents):
        selector = Selector([f"a{number:05}" for number in range(agents)], strategy="round-robin")
        monitor = Monitor(selector)
        selector.select_many(["t"] * agents)
        return len(live.render(monitor))

    assert size(20_000) < 1.1 * size(100)


def test_the_chart_s_steps_move_with_the_clock():
    clock = Clock()
    selector = Selector(["a"], clock=clock)
    monitor = Monitor(selector)
    first, _ = selector.select_many(["t", "t"])
    clock.now += 20
    selector.record(first, False)
    clock.now += 10
    assert monitor.steps()[-5:] == [(0, 0), (2, 0), (0, 0), (0, 1), (0, 0)]
    clock.now += 600
    assert set(monitor.steps()) == {(0, 0)}
