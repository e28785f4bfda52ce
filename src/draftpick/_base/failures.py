"""Reads the kind of error from an exception. API clients' are known by their shape, so none is imported."""

from collections.abc import Mapping
from typing import Any, NamedTuple

LONGEST_PAUSE = 86_400.0  # seconds, so that one wrong Retry-After can't retire an agent
_DEEPEST = 20  # Causes can form a loop.

# The first that an exception is an instance of decides.
_BY_CLASS = {
    "JSONSchemaValidationError": None,  # LiteLLM: an answer, though a bad one
    "TimeoutError": "timeout",  # Python, aiohttp, urllib3 and botocore
    "APITimeoutError": "timeout",  # OpenAI, Anthropic and LiteLLM
    "TimeoutException": "timeout",  # HTTPX
    "Timeout": "timeout",  # Requests
    "ConnectTimeoutError": "timeout",  # botocore
    "NodeTimeoutError": "timeout",  # LangGraph
    "ConnectionError": "unavailable",  # Python, Requests and botocore
    "APIConnectionError": "unavailable",  # OpenAI, Anthropic and LiteLLM
    "NetworkError": "unavailable",  # HTTPX
    "RemoteProtocolError": "unavailable",
    "ProxyError": "unavailable",
    "ChunkedEncodingError": "unavailable",  # Requests
    "ClientConnectionError": "unavailable",  # aiohttp
    "ClientPayloadError": "unavailable",
    "HTTPClientError": "unavailable",  # botocore
    "NoCredentialsError": "unavailable",
    "ParamValidationError": "bad_request",
    "gaierror": "unavailable",  # Python: no such host
}
# These outrank the status, which is 200 in a stream, and for some of them 400 or 429.
_BY_CODE = {
    "insufficient_quota": "unavailable",  # OpenAI
    "server_error": "unavailable",
    "overloaded_error": "unavailable",  # Anthropic
    "ThrottlingException": "rate_limit",  # AWS
    "throttlingException": "rate_limit",
}
_BY_STATUS = {
    **dict.fromkeys(range(400, 500), "bad_request"),
    **dict.fromkeys([401, 402, 403, 404, *range(500, 600)], "unavailable"),  # 404: the model is gone
    **dict.fromkeys([408, 504], "timeout"),
    429: "rate_limit",
}


class Failure(NamedTuple):
    """The last two fields of an `Outcome`. With no `error`, the agent answered badly."""

    error: str | None = None
    retry_after: float | None = None


def failure_of(exception: BaseException | None, depth: int = 0) -> Failure | None:
    """Return what an exception says, or else what its cause does. A group's members must agree.

    An exception that was only being handled is no cause: the code that fell back from it may be at fault.
    """
    if exception is None or depth > _DEEPEST:
        return None
    if isinstance(exception, BaseExceptionGroup):
        first, *others = (failure_of(member, depth + 1) for member in exception.exceptions)
        return first if first and all(other and other.error == first.error for other in others) else None
    try:
        failure, reason = _recognised(exception), _field(exception, "reason")  # urllib's name for a cause
    except Exception:  # A property of the user's class raised, which must not replace their exception.
        return None
    cause = exception.__cause__ or (reason if isinstance(reason, OSError) else None)
    return failure or failure_of(cause, depth + 1)


def is_cancellation(exception: BaseException) -> bool:
    from concurrent.futures import CancelledError

    return not isinstance(exception, Exception) or isinstance(exception, CancelledError)


def may_be_deadline(cancellation: BaseException) -> bool:
    """Return whether it is how a timeout of asyncio or Trio ends a task, unlike Ctrl-C or an exit."""
    return type(cancellation).__name__ in ("CancelledError", "Cancelled")


def _recognised(exception: BaseException) -> Failure | None:
    classes = {kind.__name__ for kind in type(exception).__mro__}
    if name := next(filter(classes.__contains__, _BY_CLASS), None):
        return Failure(_BY_CLASS[name])
    if "HTTPException" in classes:  # A web framework's, for the reply of the user's own server.
        return None
    response = _field(exception, "response")
    holders = exception, response, _field(response, "ResponseMetadata")
    is_http = hasattr(exception, "response") or hasattr(exception, "headers")  # Anything may have a `code`.
    names = ("status_code", "status", "code", "HTTPStatusCode") if is_http else ("status_code",)
    fields = (_field(each, name) for each in holders for name in names)
    status = next((each for each in fields if isinstance(each, int)), 0)
    error = _stated_error(exception, status) or _BY_STATUS.get(status)
    if error is None:
        return None
    # One caller's bad request must not pause the agent for everyone.
    return Failure(error, None if error == "bad_request" else _retry_after(holders))


def _stated_error(exception: BaseException, status: int) -> str | None:
    """Read the provider's error object, but little of its message, which may quote the request."""
    body = _field(exception, "body") or _field(_field(exception, "response"), "Error")
    if body is None and status:  # For some providers LiteLLM keeps it only in its message.
        body = _json_in(str(exception))
    details = _field(body, "error") or body
    if str(_field(details, "message")).startswith("Your credit balance is too low"):  # Anthropic's 400
        return "unavailable"
    code = next(filter(_BY_CODE.get, (str(_field(details, name)) for name in ("code", "Code", "type"))), "")
    return _BY_CODE.get(code)


def _json_in(text: str) -> object:
    import json

    try:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None


def _retry_after(holders: tuple[object, ...]) -> float | None:
    """Return the seconds that a Retry-After header asks for, as a number or as a date."""
    from email.utils import mktime_tz, parsedate_tz
    from time import time

    places = (
        _field(each, name)
        for each in holders
        for name in ("litellm_response_headers", "headers", "HTTPHeaders")
    )
    text = str(next(filter(None, (each.get("retry-after") for each in places if hasattr(each, "get"))), ""))
    try:
        seconds = mktime_tz(date) - time() if (date := parsedate_tz(text)) else float(text)
    except (ValueError, OverflowError):
        return None
    return min(seconds, LONGEST_PAUSE) if seconds > 0 else None


def _field(holder: object, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
