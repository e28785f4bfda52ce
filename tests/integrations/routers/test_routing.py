import asyncio
import gc
import math
import os
import random
import threading
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import litellm
import openai
import pytest

from draftpick import Config, Selector
from draftpick.errors import InvalidValue, StoreError
from draftpick.integrations.litellm import Routing, pick_id
from draftpick.integrations.litellm.replies import failure_in
from tests.clock import Clock
from tests.integrations.provider import PRICE
from tests.integrations.routers.support import MESSAGES, ask, read, text_of, until
from tests.integrations.support import errors, rows, tally
from tests.store.server import Server

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*ReadOnly:UserWarning"),
]


async def test_a_reply_is_recorded_with_its_type_duration_and_cost(routed, selector, provider):
    async with routed("good") as router:
        assert await ask(router) == "good"
    row = rows(selector)["good"]
    assert (row["task_type"], row["successes"], row["average_cost"]) == ("testing", 1, pytest.approx(PRICE))
    assert row["average_completion_time"] > 0
    assert provider.bodies == [{"model": "small", "messages": MESSAGES}]


async def test_traffic_moves_to_the_deployment_that_the_judge_prefers(routed, selector, provider):
    async with routed("good-poor", "good-fine", judge=lambda _, reply: "fine" in text_of(reply)) as router:
        for _ in range(40):
            await ask(router)
            await router.settled()
    served = Counter(provider.served)
    assert served["good-fine"] >= 32
    assert tally(selector) == {"good-poor": (0, served["good-poor"]), "good-fine": (served["good-fine"], 0)}


@pytest.mark.parametrize("call", [ask, read])
async def test_a_retry_goes_elsewhere_and_the_one_that_served_gets_the_credit(routed, selector, call):
    for agent in ("500-a", "500-b"):  # Even after a failure, these would score best.
        selector.add_agent(agent)
    selector.add_agent("good")
    for _ in range(9):
        selector.observe("good", "testing", False)
    async with routed("500-a", "500-b", "good", num_retries=2) as router:
        assert await call(router) == "good"
    assert tally(selector) == {"500-a": (0, 1), "500-b": (0, 1), "good": (1, 9)}


async def test_a_retry_returns_to_the_same_deployment_when_the_others_are_paused(routed, selector):
    async with routed("500", "good", num_retries=1) as router:
        selector.pause("good")
        with pytest.raises(litellm.InternalServerError):
            await ask(router)
    assert tally(selector) == {"500": (0, 2)}


@pytest.mark.parametrize("call", [ask, read])
async def test_a_fallback_is_a_pick_of_its_own(routed, selector, provider, call):
    spare = provider.deployment("good", "spare")
    async with routed("empty" if call is read else "500", spare, fallbacks=[{"chat": ["spare"]}]) as router:
        assert await call(router) == "good"
    assert tally(selector) == {provider.served[0]: (0, 1), "good": (1, 0)}


@pytest.mark.parametrize(
    ("limited", "pause", "seconds"),
    [("429", None, 5), ("429", 2, 2), ("429", 30, 30), ("429-told", 30, 120), ("429-long", None, 10800)],
)
async def test_a_429_pauses_the_deployment_and_leaves_its_rate_alone(
    routed, selector, provider, limited, pause, seconds
):
    async with routed(limited, "good", pause=pause, num_retries=1) as router:
        for _ in range(3):
            assert await ask(router) == "good"
    assert provider.served.count(limited) == 1
    assert selector.paused == {limited: Clock().now + seconds}
    assert tally(selector) == {"good": (3, 0)}


@pytest.mark.parametrize("model", ["openai/small", "anthropic/small"])
async def test_each_refusal_has_its_kind_of_error(routed, selector, provider, model):
    kinds = {
        **dict.fromkeys(["400", "413", "422", "400-long"], "bad_request"),
        **dict.fromkeys(["401", "402", "403", "404", "500", "529", "503-long"], "unavailable"),
        **dict.fromkeys(["429-spent", "400-spent"], "unavailable"),
        **dict.fromkeys(["408", "504"], "timeout"),
        "429": "rate_limit",
    }
    deployments = [provider.deployment(name, f"only-{name}", model=model, max_retries=0) for name in kinds]
    async with routed(*deployments) as router:
        for name in kinds:
            with pytest.raises(openai.APIError):
                await router.acompletion(f"only-{name}", MESSAGES)
    assert {row["agent"]: row["error"] for row in selector.history().to_pylist()} == kinds
    assert selector.paused == {"503-long": Clock().now + 10800, "429": Clock().now + 5}


async def test_a_reply_that_misses_its_schema_is_a_bad_answer(routed, selector, monkeypatch):
    monkeypatch.setattr(litellm, "enable_json_schema_validation", True)
    schema = {"type": "json_schema", "json_schema": {"name": "answer", "schema": {"type": "object"}}}
    async with routed("good") as router:
        with pytest.raises(litellm.JSONSchemaValidationError):
            await ask(router, response_format=schema)
    assert (tally(selector), errors(selector)) == ({"good": (0, 1)}, [None])


async def test_a_429_does_not_shorten_an_operators_pause(routed, selector, provider, monkeypatch):
    class Pausing(list):
        def append(self, name):
            selector.pause(name)

    monkeypatch.setattr(provider, "served", Pausing())
    async with routed("429") as router:
        with pytest.raises(litellm.RateLimitError):
            await ask(router)
    assert (selector.paused, errors(selector)) == ({"429": math.inf}, ["rate_limit"])


@pytest.mark.parametrize("broken", ["429-spent", "401", "400"])
async def test_a_deployment_that_serves_nothing_soon_gets_few_requests(routed, provider, broken):
    async with routed(provider.deployment(broken, max_retries=0), "good") as router:
        for _ in range(40):
            with suppress(openai.APIError):
                await ask(router)
            await router.settled()
    assert provider.served.count(broken) <= 10


async def test_with_everyone_paused_the_router_falls_back_or_reports_a_rate_limit(routed, selector, provider):
    async with routed("good", provider.deployment("good-spare", "spare")) as router:
        selector.pause("good", 30)
        with pytest.raises(litellm.RateLimitError, match="1 paused; retry in 30 s"):
            await ask(router)
        assert await ask(router, fallbacks=[{"chat": ["spare"]}]) == "good-spare"


async def test_a_cooldown_of_the_routers_holds(routed, provider):
    options = {"disable_cooldowns": False, "allowed_fails": 0, "cooldown_time": 600, "num_retries": 1}
    async with routed("401", "good", **options) as router:
        for _ in range(4):
            await ask(router)
    assert provider.served.count("401") == 1


async def test_order_tags_and_context_windows_narrow_the_candidates(routed, selector, provider):
    narrow = provider.deployment("good-narrow", model="openai/narrow", order=1, tags=["eu"])
    narrow["model_info"]["max_input_tokens"] = 2
    deployments = [
        narrow,
        provider.deployment("good-later", order=2, tags=["eu"]),
        provider.deployment("good-abroad", order=1, tags=["us"]),
        provider.deployment("good", order=1, tags=["eu"]),
    ]
    async with routed(*deployments, enable_tag_filtering=True, enable_pre_call_checks=True) as router:
        assert await ask(router, metadata={"tags": ["eu"]}) == "good"
        with pytest.raises(Exception, match="tags"):
            await ask(router, metadata={"tags": ["moon"]})
    assert tally(selector) == {"good": (1, 0)}


async def test_a_stream_is_judged_whole(routed, selector):
    async with routed("good", judge=lambda _, reply: text_of(reply) == "good") as router:
        assert await read(router) == "good"
    assert tally(selector) == {"good": (1, 0)}
    assert rows(selector)["good"]["average_cost"] == pytest.approx(PRICE)


async def test_a_stream_that_breaks_is_a_failure(routed, selector):
    async with routed("cut") as router:
        with pytest.raises(Exception, match="cut short"):
            await read(router)
    assert tally(selector) == {"cut": (0, 1)}
    assert errors(selector) == ["unavailable"]


async def test_an_abandoned_stream_is_withdrawn(routed, selector):
    async with routed("stall") as router:
        stream = await router.acompletion("chat", MESSAGES, stream=True)
        await anext(stream)
        gc.collect()
        await asyncio.sleep(0)
        assert len(selector.open_picks()) == 1
        del stream
        await until(lambda: gc.collect() >= 0 and not selector.open_picks())
    assert tally(selector) == {}


async def test_a_cancelled_call_is_withdrawn(routed, selector, provider):
    async with routed("hang") as router:
        call = asyncio.create_task(ask(router))
        await until(lambda: provider.served)
        call.cancel()
        await asyncio.wait([call])
        assert tally(selector) == {}


@pytest.mark.parametrize("has_own_task", [True, False])
async def test_a_callers_timeout_counts_once_the_call_is_overdue(routed, provider, has_own_task):
    async def expire(deadline):
        await until(lambda: "hang" in provider.served)
        clock.advance(10)
        deadline.reschedule(0)

    selector = Selector(clock=(clock := Clock()))
    async with routed(provider.deployment("good", "other"), "hang", on=selector) as router:
        await router.acompletion("other", [{"role": "user", "content": "Hello"}])
        await router.settled()
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as deadline:
                call = router.acompletion("chat", [{"role": "user", "content": "Hello"}])
                expiring = asyncio.create_task(expire(deadline))
                await (asyncio.create_task(call) if has_own_task else call)
        await expiring
        del call, deadline
        await until(lambda: gc.collect() >= 0 and not selector.open_picks())
    assert errors(selector) == [None, "timeout"]


@pytest.mark.filterwarnings("ignore:Router.delete_deployment")  # Older releases have no other way.
async def test_a_deleted_deployment_gets_no_more_requests(routed):
    async with routed("good", "bad") as router:
        router.delete_deployment(gone := await ask(router))
        assert {await ask(router) for _ in range(3)} == {"good", "bad"} - {gone}


def test_a_guardrails_refusal_is_no_outage():
    refusal = type("HTTPException", (Exception,), {"status_code": 400})()
    assert failure_in(refusal, was_sent=True).error == "bad_request"


async def test_the_routers_timeout_is_a_failure(routed, selector):
    async with routed("hang") as router:
        with pytest.raises(litellm.Timeout):
            await ask(router, timeout=0.05)
    assert tally(selector) == {"hang": (0, 1)}
    assert errors(selector) == ["timeout"]


async def test_64_concurrent_calls_are_spread_and_each_counts_once(routed, selector, provider):
    metadata = {"draftpick_task_type": "chat"}
    async with routed("500", "good-a", "good-b", num_retries=1) as router:
        replies = Counter(await asyncio.gather(*(ask(router, metadata=metadata) for _ in range(64))))
    assert replies.keys() == {"good-a", "good-b"}
    failures = provider.served.count("500")
    assert tally(selector) == {"500": (0, failures), **{name: (count, 0) for name, count in replies.items()}}
    assert set(selector.stats()["task_type"].to_pylist()) == {"chat"}


async def test_a_cache_hit_is_no_outcome(routed, selector, provider):
    async with routed("good", cache_responses=True) as router:
        for _ in range(2):
            await ask(router)
            await router.settled()
    assert provider.served == ["good"]
    assert tally(selector) == {"good": (1, 0)}


async def test_other_endpoints_and_unlogged_requests_count(routed, selector):
    async with routed("good") as router:
        await router.aembedding("chat", ["Add unit tests"], metadata={"draftpick_task_type": "testing"})
        await ask(router, **{"no-log": True})
        await router.aanthropic_messages(model="chat", messages=MESSAGES, max_tokens=5, mock_response="hi")
        await router.aresponses(model="chat", input="Add unit tests", mock_response="hi")
    assert tally(selector) == {"good": (4, 0)}


async def test_an_async_judge_gives_the_quality(routed, selector):
    async def judge(messages, reply):
        return 0.75 if messages == MESSAGES else 0

    async with routed("good", judge=judge) as router:
        await ask(router)
    assert rows(selector)["good"]["average_quality_score"] == 0.75


async def test_the_judge_sees_what_litellm_keeps_from_its_logs(routed, selector, monkeypatch):
    def judge(messages, reply):
        return messages == MESSAGES and text_of(reply) == "good-fine"

    monkeypatch.setattr(litellm, "turn_off_message_logging", True)
    async with routed("good-poor", "good-fine", judge=judge) as router:
        for _ in range(2):
            await ask(router)
    assert tally(selector) == {"good-poor": (0, 1), "good-fine": (1, 0)}


@pytest.mark.parametrize("judge", [lambda *_: False, None])
async def test_a_redacted_stream_counts_as_it_would_without_a_judge(routed, selector, monkeypatch, judge):
    monkeypatch.setattr(litellm, "turn_off_message_logging", True)
    async with routed("good", judge=judge) as router:
        assert await read(router) == "good"
    assert tally(selector) == {"good": (1, 0)}


async def test_closing_withdraws_what_is_left_and_lets_go(selector, provider):
    judging = asyncio.Event()

    async def judge(messages, reply):
        judging.set()
        await asyncio.Event().wait()

    router = litellm.Router([provider.deployment("good"), provider.deployment("stall")])
    routing = Routing(router, selector, judge=judge)
    selector.pause("stall")
    await ask(router)
    await judging.wait()
    selector.resume("stall")
    selector.pause("good")
    stream = await router.acompletion("chat", MESSAGES, stream=True)
    assert len(selector.open_picks()) == 2
    await routing.aclose(patience=0)
    assert tally(selector) == {}
    assert routing not in litellm.callbacks
    await stream.aclose()


async def test_sync_calls_go_on_with_one_warning_and_are_recorded(routed, selector, provider, caplog):
    async with routed("good", provider.deployment("401", "broken")) as router:
        assert text_of(router.completion("chat", MESSAGES)) == "good"
        assert router.embedding("chat", ["text"], metadata={"draftpick_task_type": "testing"}).data
        with pytest.raises(litellm.AuthenticationError):
            router.completion("broken", MESSAGES)
        await until(lambda: selector.history().num_rows == 3)
    assert tally(selector) == {"good": (2, 0), "401": (0, 1)}
    assert caplog.text.count("recorded but not routed") == 1


async def test_each_router_has_its_own_selector_or_none(routed, selector, provider):
    other = Selector()
    plain = litellm.Router([provider.deployment("good-plain")])
    async with routed("good-a") as first, routed("good-b", on=other) as second:
        assert [await ask(router) for router in (first, second, plain)] == ["good-a", "good-b", "good-plain"]
        assert text_of(plain.completion("chat", MESSAGES)) == "good-plain"
        with pytest.raises(InvalidValue, match="another Routing has the deployment 'good-a'"):
            Routing(first, other)
    assert (tally(selector), tally(other)) == ({"good-a": (1, 0)}, {"good-b": (1, 0)})


async def test_a_new_deployment_joins_and_a_removed_agent_stays_out(routed, selector, provider):
    async with routed("good-old") as router:
        router.set_model_list([provider.deployment("good-old"), provider.deployment("good-new")])
        selector.remove_agent("good-old")
        assert [await ask(router) for _ in range(2)] == ["good-new"] * 2
    assert selector.agents == ("good-new",)


async def test_a_frozen_store_holds_up_neither_a_retry_nor_the_loop(routed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(tmp_path, "--appendfsync", "always") as server, Selector.open(server.url) as selector:
        async with routed("429", "500", "good", on=selector, num_retries=2) as router:
            with server.frozen():
                assert await ask(router) == "good"
                calls = min(32, (os.cpu_count() or 1) + 4)  # as many as the loop has threads
                for _ in range(calls):
                    await ask(router, num_retries=5)
        assert tally(selector)["good"] == (1 + calls, 0)


async def test_a_prompt_is_not_logged(routed, tmp_path):
    with Selector.open(tmp_path) as selector:
        async with routed("good", on=selector) as router:
            await ask(router)
    log = (tmp_path / "selection-log.jsonl").read_text()
    assert "good" in log
    assert "secret" not in log


async def test_outcomes_and_pauses_count_during_an_outage_and_reach_the_store(routed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("draftpick.store.backends.valkey.PATIENCE", 0.1)
    with Server(tmp_path, "--appendfsync", "always") as server:
        with Selector.open(server.url) as selector:
            async with routed("429-told", "500", "good", on=selector, num_retries=2) as router:
                server.kill()
                assert await ask(router) == "good"
            assert (tally(selector), [*selector.paused]) == ({"500": (0, 1), "good": (1, 0)}, ["429-told"])
            server.start()
        with Selector.open(server.url, read_only=True) as other:
            assert (tally(other), other.paused) == (tally(selector), selector.paused)


async def test_a_store_that_refuses_fails_no_request(routed, tmp_path, caplog):
    selector = Selector.open(tmp_path)
    async with routed("good", on=selector, judge=lambda *_: selector.close() or True) as router:
        assert await ask(router) == "good"
        await router.settled()
        assert await ask(router) == "good"
    assert tally(selector) == {}
    assert "a change was not recorded" in caplog.text
    assert "LiteLLM chooses the deployment itself" in caplog.text


async def test_a_call_by_deployment_id_goes_there_and_counts(routed, selector):
    async with routed("good-a", "good-b") as router:
        reply = await router.acompletion("good-b", MESSAGES)
    assert (text_of(reply), pick_id(reply), tally(selector)) == ("good-b", None, {"good-b": (1, 0)})


async def test_a_call_that_is_cancelled_while_it_queues_is_withdrawn(routed, selector, provider):
    async with routed(provider.deployment("hang", max_parallel_requests=1)) as router:
        calls = [asyncio.create_task(ask(router)) for _ in range(2)]
        await until(lambda: provider.served)
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)
        assert tally(selector) == {}


async def test_a_classifier_of_the_users_runs_off_the_loop(routed):
    selector = Selector(classifier=SimpleNamespace(classify=lambda text: threading.current_thread().name))
    async with routed("good", on=selector) as router:
        await ask(router)
    assert rows(selector)["good"]["task_type"] != threading.current_thread().name


@pytest.mark.parametrize("stream", [False, True])
async def test_a_reply_carries_its_picks_id_for_later_feedback(routed, selector, stream):
    async with routed("500", "good", num_retries=1) as router:
        reply = await router.acompletion("chat", MESSAGES, stream=stream)
        if stream:
            assert [chunk async for chunk in reply]
    selector.amend(pick_id(reply), success=False)
    assert tally(selector)["good"] == (0, 1)


@pytest.mark.parametrize("call", [ask, read])
async def test_retries_are_escalations_and_go_on_past_max_escalations(routed, call):
    selector = Selector(strategy="uct", config=Config(max_escalations=1))
    async with routed("500-a", "500-b", "good", on=selector, num_retries=2) as router:
        assert await call(router) == "good"
        assert await call(router) == "good"
    assert selector.history()["attempt"].to_pylist()[:4] == [1, 2, 3, 1]


async def test_retries_add_nothing_to_budget_per_task(routed, provider):
    selector = Selector(config=Config(budget_per_task=PRICE / 100))
    options = {"num_retries": 1, "fallbacks": [{"chat": ["spare"]}]}
    down = provider.deployment("500", max_retries=0)
    async with routed(down, provider.deployment("good", "spare"), on=selector, **options) as router:
        assert await ask(router) == "good"
    assert selector.spending()[:3] == pytest.approx((PRICE, 1, PRICE))


async def test_a_retry_goes_to_one_that_is_backing_off_before_one_that_has_failed(routed, selector, provider):
    async with routed("500", "good", num_retries=1) as router:
        selector.record(selector.select("Add tests", agents=["good"]), error="rate_limit")
        assert await ask(router) == "good"
    assert provider.served == ["500", "good"]


async def test_a_retry_knows_of_an_attempt_that_had_no_pick(routed, selector, provider):
    async with routed("500-a", "500-b", "500-c", num_retries=2) as router:
        for name in ("500-b", "500-c"):
            selector.record(selector.select("Add tests", agents=[name]), error="rate_limit")
        with pytest.raises(litellm.InternalServerError):
            await ask(router)
    assert sorted(provider.served) == ["500-a", "500-b", "500-c"]


async def test_a_standby_with_no_weight_serves_while_the_other_is_paused(routed, selector, provider):
    async with routed(provider.deployment("500", weight=1), provider.deployment("good", weight=0)) as router:
        selector.pause("500")
        assert await ask(router) == "good"
        for name in ("500", "good"):
            selector.remove_agent(name)
        with pytest.raises(litellm.RateLimitError, match="removed"):
            await ask(router)


async def test_looking_for_what_a_provider_does_not_have_is_no_outage(routed, selector):
    async with routed("good") as router:
        with pytest.raises(litellm.NotFoundError):
            await router.aget_responses(model="chat", response_id="resp_gone")
    assert not any(errors(selector))
    assert selector.spending().tasks == 0


async def test_a_spent_daily_budget_stops_every_kind_of_call(routed, provider):
    selector = Selector(config=Config(daily_budget=PRICE * 3.5), clock=(clock := Clock()))
    spare = provider.deployment("good-spare", "spare")
    options = {"fallbacks": [{"chat": ["spare"]}], "disable_cooldowns": False, "allowed_fails": 0}
    async with routed("good", spare, on=selector, **options) as router:
        await ask(router)
        await router.acompletion("good", MESSAGES)
        router.completion("chat", MESSAGES)
        await until(lambda: selector.spending().tasks == 3)
        for model in ("chat", "good"):
            with pytest.raises(litellm.BudgetExceededError, match="daily_budget"):
                await router.acompletion(model, MESSAGES)
        with pytest.raises(litellm.BudgetExceededError):
            router.completion("chat", MESSAGES)
        assert len(provider.served) == 3
        assert await router.aretrieve_batch("chat", batch_id="batch_good")  # It has been paid for.
        clock.advance(days=1)
        assert await ask(router) == "good"
    assert errors(selector) == [None] * 4


async def test_a_daily_budget_that_can_not_be_counted_stops_requests(routed, provider, tmp_path):
    selector = Selector.open(tmp_path, config=Config(daily_budget=1))
    async with routed("good", on=selector) as router:
        selector.close()
        with pytest.raises(StoreError):
            await ask(router)
    assert provider.served == []


@pytest.mark.parametrize(
    ("name", "call"), [("blank", ask), ("blank", read), ("filtered", ask), ("garbled", ask)]
)
async def test_a_200_with_no_usable_answer_is_a_failure(routed, selector, name, call):
    async with routed(name) as router:
        await call(router)
    assert (tally(selector), errors(selector)) == ({name: (0, 1)}, [None])


async def test_an_empty_reply_of_another_endpoint_is_a_failure(routed, selector):
    async with routed("good") as router:
        await router.aanthropic_messages(model="chat", messages=MESSAGES, max_tokens=5, mock_response=" ")
        await router.aresponses(model="chat", input="Add unit tests", mock_response=" ")
    assert tally(selector) == {"good": (0, 2)}


async def test_a_judge_has_the_last_word_on_an_empty_reply(routed, selector):
    async with routed("blank", judge=lambda *_: True) as router:
        await ask(router)
    assert tally(selector) == {"blank": (1, 0)}


async def test_a_stream_that_is_left_at_its_finish_is_a_success(routed, selector, monkeypatch):
    monkeypatch.setattr("draftpick.integrations.litellm.calls._PATIENCE_AFTER_FINISH", 0.05)
    async with routed("good") as router:
        stream = await router.acompletion("chat", MESSAGES, stream=True)
        async for chunk in stream:
            if chunk.choices[0].finish_reason:
                break
    assert tally(selector) == {"good": (1, 0)}


@pytest.mark.parametrize(("price", "cost"), [(None, None), (0, 0)])
async def test_only_a_stated_price_of_zero_is_free(routed, selector, provider, price, cost):
    prices = {"input_cost_per_token": price, "output_cost_per_token": price}
    async with routed(provider.deployment(f"good-{price}", model=f"openai/at-{price}", **prices)) as router:
        await ask(router)
    assert selector.history()["cost"].to_pylist() == [cost]


async def test_a_request_that_litellm_can_not_send_is_a_bad_request(routed, selector, provider):
    async with routed("good") as router:
        for options in (
            {"messages": [7]},
            {"messages": [{"role": "user", "content": "half a pair: \ud800"}]},
            {"messages": MESSAGES, "temperature": math.nan},
        ):
            with pytest.raises(openai.APIError):
                await router.acompletion("chat", **options)
    assert (provider.served, errors(selector)) == ([], ["bad_request"] * 3)


async def test_a_callers_own_bad_key_is_no_outage(routed, selector):
    async with routed("401") as router:
        with pytest.raises(litellm.AuthenticationError):
            await ask(router, api_key="their own")
    assert errors(selector) == ["bad_request"]


async def test_a_bad_task_type_is_the_callers_mistake(routed, provider):
    async with routed("good") as router:
        with pytest.raises(litellm.BadRequestError, match="task type"):
            await ask(router, metadata={"draftpick_task_type": 7})
    assert provider.served == []


async def test_a_tool_loop_stays_with_one_deployment(routed, provider):
    async with routed("tool-a", "tool-b", on=Selector(strategy="round-robin")) as router:
        for _ in range(2):
            messages = [*MESSAGES]
            for _ in range(3):
                called = (await router.acompletion("chat", messages)).choices[0].message
                messages += [
                    called,
                    {"role": "tool", "tool_call_id": called.tool_calls[0].id, "content": "ok"},
                ]
    assert [len(set(provider.served[start : start + 3])) for start in (0, 3)] == [1, 1]


async def test_a_short_follow_up_keeps_its_conversations_type(routed, selector):
    async with routed("good") as router:
        for text in ("yes, go on", "Now update the README", "Tell me of the rivers that you know. " * 3):
            turns = [{"role": "assistant", "content": "Shall I?"}, {"role": "user", "content": text}]
            await router.acompletion("chat", MESSAGES + turns)
            await router.settled()
    assert selector.history()["task_type"].to_pylist() == ["testing", "documentation", "general"]


async def test_contextual_learns_from_the_text_of_requests(routed, provider):
    def judge(messages, reply):
        return text_of(reply).removeprefix("good-") in messages[0]["content"]

    selector = Selector(strategy="contextual", seed=0)
    async with routed("good-rivers", "good-planets", on=selector, judge=judge) as router:
        for topic in random.Random(0).choices(["rivers", "planets"], k=120):
            messages = [{"role": "user", "content": f"Name three {topic}"}]
            await router.acompletion("chat", messages, metadata={"draftpick_context": {"tenant": "a"}})
            await router.settled()
    assert sum(selector.history()["success"].to_pylist()[-30:]) >= 24


async def test_budget_per_task_moves_requests_to_the_cheap_deployment(routed, provider):
    cheap = provider.deployment("good-cheap", input_cost_per_token=1e-5, output_cost_per_token=1e-5)
    selector = Selector(config=Config(budget_per_task=PRICE / 20), seed=0)
    async with routed("good-dear", cheap, on=selector) as router:
        for _ in range(30):
            await ask(router)
            await router.settled()
    assert provider.served.count("good-cheap") >= 25
