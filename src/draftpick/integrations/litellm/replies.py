"""Reads an outcome from what LiteLLM reports of a call."""

import json
from typing import Any

import litellm

from draftpick._base.failures import Failure, failure_of
from draftpick.integrations.litellm.host import Request

_ANSWERS = ("tool_calls", "function_call", "audio", "images")  # a message's fields, besides its text
_NO_ANSWERS = ("thinking", "redacted_thinking", "reasoning", "refusal")  # types of part


def is_usable(reply: Any) -> bool:
    """Return whether a reply holds an answer. That of an endpoint other than for text always does."""
    if (choices := _field(reply, "choices")) is not None:
        return any(map(_is_usable_choice, choices))
    if _field(reply, "status") in ("queued", "in_progress"):  # a response that is made in the background
        return True
    parts = _field(reply, "output" if _field(reply, "object") == "response" else "content")
    return not isinstance(parts, list) or any(map(_is_usable_part, parts))


def calls_tools(reply: Any) -> bool:
    return any(_field(_field(choice, "message"), "tool_calls") for choice in _field(reply, "choices") or ())


def cost_of(details: Request) -> float | None:
    """Return what a call cost. LiteLLM also says 0 when it knows no price, so that needs a stated one."""
    if cost := details.get("response_cost"):
        return float(cost)
    model, provider = details.get("model"), details.get("custom_llm_provider")
    deployment = (details.get("standard_logging_object") or {}).get("model_id")
    listed = [litellm.model_cost.get(key) or {} for key in (deployment, f"{provider}/{model}", model)]
    return cost if any(entry.get("input_cost_per_token") == 0 for entry in listed) else None


def failure_in(exception: BaseException | None, was_sent: bool) -> Failure:
    """Return the kind of a call's error. What has none, such as a stream that broke, left no answer."""
    status = _field(exception, "status_code")  # The proxy's guardrails refuse with an HTTPException.
    failure = failure_of(exception) or Failure("bad_request" if status in range(400, 500) else "unavailable")
    # LiteLLM reports a request that it can't build or encode as a provider's fault. A missing key is that.
    first = _field(_field(exception, "__context__"), "__context__")
    is_malformed = type(first) in (TypeError, UnicodeEncodeError, ValueError) or not was_sent
    if is_malformed and failure.error == "unavailable" and status != 401:
        return Failure("bad_request")
    return failure


def _is_usable_choice(choice: Any) -> bool:
    message = _field(choice, "message")
    if _field(choice, "finish_reason") == "content_filter":
        return False
    try:
        for call in _field(message, "tool_calls") or ():
            json.loads(_field(_field(call, "function"), "arguments") or "{}")
    except (ValueError, RecursionError):
        return False
    text = _field(message, "content") or _field(choice, "text") or ""
    return bool(str(text).strip()) or any(_field(message, name) for name in _ANSWERS)


def _is_usable_part(part: Any) -> bool:
    if (kind := _field(part, "type")) == "message":
        return any(map(_is_usable_part, _field(part, "content") or ()))
    if kind in ("text", "output_text"):
        return bool((_field(part, "text") or "").strip())
    return kind not in _NO_ANSWERS


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)
