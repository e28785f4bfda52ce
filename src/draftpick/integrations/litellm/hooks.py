"""The callback through which LiteLLM asks for picks and reports how its calls ended."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.litellm_core_utils.redact_messages import should_redact_message_logging

from draftpick._base import checks
from draftpick._base.failures import LONGEST_PAUSE, Failure
from draftpick._base.records import Outcome
from draftpick.errors import BudgetExhausted, InvalidValue, NoAgentAvailable, StoreError
from draftpick.integrations import common
from draftpick.integrations.common import UNUSED, Judge, logger
from draftpick.integrations.conversation import Conversation
from draftpick.integrations.litellm import replies
from draftpick.integrations.litellm.calls import Attempts, Call, Calls
from draftpick.integrations.litellm.choosing import TASK_TYPE, Chooser
from draftpick.integrations.litellm.host import (
    REHEARSED,
    Deployment,
    Host,
    Request,
    is_errand,
    is_final,
    is_for_storage,
    metadata_of,
    name_of,
)
from draftpick.selector import Selector
from draftpick.selector.attempt import Attempt
from draftpick.selector.judging import Question

# Keys in the details that LiteLLM logs of a call.
_CALL = "draftpick_call"
PICK = "draftpick_pick_id"

# Not in the request's metadata: that dict is the caller's own, and concurrent calls may share it.
_latest: ContextVar[Call | None] = ContextVar("latest", default=None)
_earlier: ContextVar[Attempts | None] = ContextVar("earlier", default=None)


def pick_id(response: Any) -> str | None:
    """Return the id of the pick behind a Router's reply or stream, for `amend`; None if there was none."""
    found: str | None = getattr(response, "_hidden_params", {}).get(PICK) or details_of(response).get(PICK)
    return found


def details_of(holder: Any) -> Request:
    """Return the logged details of a request or a stream."""
    log = (
        holder.get("litellm_logging_obj") if hasattr(holder, "keys") else getattr(holder, "logging_obj", None)
    )
    return getattr(log, "model_call_details", {})


class Hooks(CustomLogger):  # type: ignore[misc]
    """Routes one Router's calls while it is among LiteLLM's callbacks. The options are those of `Routing`."""

    logs_every_failed_attempt = True
    runs_on_no_log_requests = True  # It keeps nothing of a prompt.

    def __init__(
        self,
        host: Host,
        selector: Selector,
        judge: Judge | None,
        task_type: str | None,
        rate_limit_pause: float | None,
    ) -> None:
        super().__init__()
        common.check_function(judge, "judge")
        if rate_limit_pause is not None:
            rate_limit_pause = checks.measure(rate_limit_pause, "rate_limit_pause", LONGEST_PAUSE)
        self._host, self._selector, self._judge, self._task_type = host, selector, judge, task_type
        self._rate_limit = Failure("rate_limit", rate_limit_pause)
        self._calls = Calls(selector)
        self._chooser = Chooser(host, selector, self._calls, task_type)
        self._has_warned = False
        self.key = id(self)  # LiteLLM takes callbacks with equal public attributes for duplicates.

    def has_deployment(self, name: str) -> bool:
        """Return whether a deployment's id is one of our Router's."""
        return self._host.has(name)

    async def settled(self) -> None:
        """Wait until no pick is open. LiteLLM reports a reply shortly after the caller has it."""
        await self._calls.settled()

    async def aclose(self, patience: float = 5.0) -> None:
        """Wait up to `patience` seconds for outcomes, withdraw the other picks, and let go of the Router."""
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.settled(), patience)
        finally:
            litellm.logging_callback_manager.remove_callback_from_all_lists(self)
            self._chooser.usage.close()
            await self._calls.abandon()

    # Picking

    async def async_filter_deployments(
        self,
        model: str,
        healthy_deployments: list[Deployment],
        messages: Any,
        request_kwargs: Request | None = None,
        parent_otel_span: Any = None,
    ) -> list[Deployment]:
        if isinstance(allowed := (request_kwargs or {}).get(REHEARSED), frozenset):  # No client can send one.
            return [each for each in healthy_deployments if name_of(each) in allowed]
        if not request_kwargs or not any(map(self.has_deployment, map(name_of, healthy_deployments))):
            return healthy_deployments
        if is_for_storage(messages):
            return healthy_deployments
        _earlier.set(earlier := await self._earlier_attempts(request_kwargs))
        _latest.set(None)
        with self._in_litellms_words(model):
            try:
                call, kept = await self._chooser.choose(
                    model, healthy_deployments, messages, request_kwargs, earlier
                )
            except StoreError as error:
                if self._selector.config.daily_budget is not None:  # Nothing would count the cost.
                    raise
                logger.warning("LiteLLM chooses the deployment itself: %s", error)
                call, kept = None, healthy_deployments
            if call is None:
                common.check_budget(self._selector)
        _latest.set(call)
        return kept

    async def _earlier_attempts(self, request: Request) -> Attempts:
        """End what the Router has given up on, and return what this request is a retry or fallback of."""
        call, earlier, none = _latest.get(), _earlier.get(), Attempts(request.get("litellm_trace_id"))
        if call and call.sent_at is None:
            self._calls.drop(call.id)
        if not earlier or earlier.trace != none.trace or "previous_models" not in metadata_of(request):
            return none
        if call is None:
            return earlier
        await asyncio.sleep(0)  # A broken stream is reported in a task of its own, if at all.
        if self._calls.get(call.id) and call.exchange is None and call.ending.success is None:
            self._fail(call, None)
        await asyncio.sleep(0)  # so that the failure is recorded
        if call.ending.success or self._calls.get(call.id):
            return none
        refusers = (*earlier.refusers, call.agent) if call.was_refused else earlier.refusers
        return Attempts(earlier.trace, (*earlier.agents, call.agent), refusers, call.pick or earlier.pick)

    async def async_pre_call_check(self, deployment: Deployment, parent_otel_span: Any) -> None:
        """Take up a call that has no pick, such as one that names a deployment, so that it counts too."""
        name, call = name_of(deployment), self._unsent()
        if (call is None or call.agent != name) and self.has_deployment(name):
            with self._in_litellms_words(deployment.get("model_name")):
                common.check_budget(self._selector)
            if call:
                self._calls.drop(call.id)
            await self._chooser.members([name])
            self._calls.open(call := Call(name))
            _latest.set(call)

    def pre_call_check(self, deployment: Deployment) -> None:
        if self.has_deployment(name_of(deployment)):
            with self._in_litellms_words(deployment.get("model_name")):
                common.check_budget(self._selector)
            self._warn_once("a synchronous call")

    def _warn_once(self, cause: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning("LiteLLM runs no filter for %s, so it is recorded but not routed", cause)

    @contextmanager
    def _in_litellms_words(self, model: object) -> Iterator[None]:
        """Raise refusals as errors that the Router's fallbacks and the proxy's clients know."""
        try:
            yield
        except BudgetExhausted as error:
            spent, budget = self._selector.spending().today, self._selector.config.daily_budget
            raise litellm.BudgetExceededError(spent, budget, str(error)) from error
        except NoAgentAvailable as error:
            wait = {} if error.retry_after is None else {"retry-after": str(math.ceil(error.retry_after))}
            raise litellm.RateLimitError(str(error), "draftpick", model, headers=wait) from error
        except InvalidValue as error:
            raise litellm.BadRequestError(str(error), model, "draftpick") from error

    def _unsent(self) -> Call | None:
        call = _latest.get()
        return call if call and call.sent_at is None and self._calls.get(call.id) else None

    async def async_pre_call_deployment_hook(self, kwargs: Request, call_type: Any) -> None:
        call, deployment = self._unsent(), kwargs.get("model_info") or {}
        if not call or call.agent not in (deployment.get("id"), deployment.get("original_model_id")):
            return
        if is_errand(kwargs["litellm_logging_obj"].call_type):  # In older versions `call_type` may be None.
            self._calls.drop(call.id)
            return
        if call.pick is None:
            if self._host.settings.routing_strategy == "usage-based-routing":
                self._warn_once("a call under usage-based-routing (use usage-based-routing-v2)")
            texts = common.texts_to_try(
                Conversation(kwargs.get("messages") or kwargs.get("input")).questions()
            )
            with self._in_litellms_words(kwargs.get("model")):
                call.task_type = await self._chooser.type_of(metadata_of(kwargs), texts)
        details_of(kwargs).update({_CALL: call.id, PICK: call.pick and call.pick.id})
        call.is_stream = bool(kwargs.get("stream"))
        self._calls.mark_sent(call, kwargs["litellm_logging_obj"])

    # Settling

    async def async_post_call_success_deployment_hook(
        self, request_data: Request, response: Any, call_type: Any
    ) -> None:
        details = details_of(request_data)
        if (call := self._call_of(details)) and not details.get("stream"):
            call.exchange = request_data.get("messages") or request_data.get("input"), response
            getattr(response, "_hidden_params", {})[PICK] = details[PICK]
            if request_data.get("no-log"):  # Older versions report no more of it.
                self._calls.mark_answered(call, Outcome(replies.is_usable(response), _since(call.sent_at)))
            if replies.calls_tools(response):
                self._chooser.note_step(call)

    async def async_post_call_streaming_deployment_hook(
        self, request_data: Request, response_chunk: Any, call_type: Any
    ) -> None:
        choices = getattr(response_chunk, "choices", None) or ()
        reason = next((choice.finish_reason for choice in choices if choice.finish_reason), None)
        if (reason or getattr(response_chunk, "type", None) == "response.completed") and (
            call := self._call_of(request_data)
        ):
            self._calls.mark_answered(call, Outcome(reason != "content_filter", _since(call.sent_at)))

    async def async_log_success_event(
        self, kwargs: Request, response_obj: Any, start_time: Any, end_time: Any
    ) -> None:
        if call := self._call_of(kwargs):
            if kwargs.get("cache_hit"):
                self._calls.finish(call, UNUSED)
            else:
                self._chooser.usage.note_reply(call.agent, response_obj)
                duration = _since(call.sent_at, end_time)
                self._calls.finish(call, *self._ending(kwargs, call.exchange, response_obj, duration))

    async def async_post_call_failure_deployment_hook(
        self, request_data: Request, exception: Exception, call_type: Any, fallback_depth: int | None = None
    ) -> None:
        """Hear of each attempt's error at once. The proxy's logs have only a request's first."""
        if call := self._call_of(details := details_of(request_data)):
            if "original_model_id" in (request_data.get("model_info") or {}):  # The key was the caller's own.
                self._calls.finish(call, Outcome(False, error="bad_request"))
            else:
                self._fail(call, exception, was_sent=_is_after(call, details.get("api_call_start_time")))

    async def async_log_failure_event(
        self, kwargs: Request, response_obj: Any, start_time: Any, end_time: Any
    ) -> None:
        # In the proxy, a request's attempts share their details, and this may be of an earlier one.
        if (call := self._call_of(kwargs)) and _is_after(call, end_time):
            self._fail(call, kwargs.get("exception"), cost=kwargs.get("response_cost") or None)

    def log_success_event(self, kwargs: Request, response_obj: Any, start_time: Any, end_time: Any) -> None:
        if not kwargs.get("cache_hit") and (attempt := self._synchronous(kwargs)):
            attempt.finish(
                *self._ending(kwargs, None, response_obj, _since(start_time.timestamp(), end_time))
            )

    def log_failure_event(self, kwargs: Request, response_obj: Any, start_time: Any, end_time: Any) -> None:
        if attempt := self._synchronous(kwargs):
            failure = self._failure(kwargs.get("exception"), "api_call_start_time" in kwargs)
            attempt.finish(Outcome(False, None, None, None, *failure))

    def _synchronous(self, details: Request) -> Attempt | None:
        """Return the attempt to record for a synchronous call to our Router."""
        metadata = metadata_of(details.get("litellm_params") or {})
        name = str((metadata.get("model_info") or {}).get("id"))
        if _CALL in details or not self.has_deployment(name) or is_errand(details.get("call_type")):
            return None
        texts = common.texts_to_try(Conversation(details.get("messages")).questions())
        stated = metadata.get(TASK_TYPE) or self._task_type
        self._selector.add_agents(common.newcomers(self._selector, [name]))
        pair = name, stated or common.first_type(map(self._selector.classify, texts))
        return Attempt(self._selector, None, pair=pair)

    def _call_of(self, details: Request) -> Call | None:
        return self._calls.get(details.get(_CALL, ""))

    def _ending(
        self, details: Request, exchange: tuple[Any, Any] | None, logged: Any, duration: float | None
    ) -> tuple[Outcome, Question | None]:
        """Return the outcome of a call that was answered, and what to ask the judge."""
        outcome = Outcome(True, duration, cost=replies.cost_of(details))
        if not should_redact_message_logging(details):
            exchange = details.get("messages"), logged
        elif exchange is None:
            # Withdrawing it would leave a deployment's errors as its whole record.
            if self._judge is not None:
                logger.warning("LiteLLM redacts this reply, so it counts as a success without being judged")
            return outcome, None
        outcome = outcome._replace(success=replies.is_usable(exchange[1]))
        return outcome, common.question(self._judge, *exchange)

    def _fail(
        self, call: Call, exception: BaseException | None, *, was_sent: bool = True, cost: float | None = None
    ) -> None:
        call.was_refused = is_final(exception)
        self._calls.finish(
            call, Outcome(False, _since(call.sent_at), None, cost, *self._failure(exception, was_sent))
        )

    def _failure(self, exception: BaseException | None, was_sent: bool) -> Failure:
        failure = replies.failure_in(exception, was_sent)
        return self._rate_limit if failure == Failure("rate_limit") else failure


def _since(start: float | None, end: object = None) -> float | None:
    """Return the seconds from `start`, or None if the wall clock that LiteLLM reads has stepped back."""
    now = end.timestamp() if isinstance(end, datetime) else time.time()
    return now - start if start is not None and start <= now else None


def _is_after(call: Call, moment: object) -> bool:
    return isinstance(moment, datetime) and _since(call.sent_at, moment) is not None
