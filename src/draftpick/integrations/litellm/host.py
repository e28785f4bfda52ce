"""Asks a Router what it would do. This is the only place that tells LiteLLM's versions apart."""

import re
from collections.abc import Awaitable, Callable, Collection
from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger

Request = dict[str, Any]
Deployment = dict[str, Any]

# A key in a request that is only our question to the Router: the names that our filter must let through.
REHEARSED = "_draftpick_rehearsed"

_HAS_REGISTRY = hasattr(litellm.Router, "registry")  # With it, the older calls are deprecated.
_NARROWING = ("enable_tag_filtering", "_target_order", "_excluded_deployment_ids")  # keys in a request
_FAILED = "_retry_skipped_deployment_ids"
_ERRANDS = re.compile(
    "batch|file|fine_tuning|store_create|cancel|delete|get_|list|retrieve|status|video_content"
)


def name_of(deployment: Deployment) -> str:
    return str(deployment["model_info"]["id"])


def metadata_of(request: Request) -> Request:
    """Return a request's metadata, which has two homes."""
    both = request.get("metadata"), request.get("litellm_metadata")
    return {key: value for each in both if isinstance(each, dict) for key, value in each.items()}


def failed_in(request: Request) -> Collection[str]:
    """Return the deployments that the Router says have failed this request. Older versions name only some."""
    return request.get(_FAILED) or ()


def is_final(exception: BaseException | None) -> bool:
    """Return whether the Router's retry passes over a deployment that gave this error."""
    status = getattr(exception, "status_code", None)
    return status in range(400, 500) and status not in (408, 409, 429)


def is_for_storage(messages: Any) -> bool:
    """Return whether these are the Router's stand-in for a call on files, batches or vector stores.

    It sends some of those to every deployment that the filters leave.
    """
    match messages:
        case [{"content": str(text)}]:
            return text.endswith("-api-fake-text")
    return False


def is_errand(call_type: object) -> bool:
    """Return whether a call only manages what a provider keeps, and so says nothing of a model."""
    return bool(_ERRANDS.search(str(call_type)))


class Host:
    """A Router. The proxy makes its own late and may replace it, so it is given as a function."""

    def __init__(self, router: Callable[[], Any]) -> None:
        self._router = router

    def names(self) -> list[str]:
        router = self._router()
        return list(router.registry().names(kind="ids") if _HAS_REGISTRY else router.get_model_ids())

    def has(self, name: str) -> bool:
        if (router := self._router()) is None:
            return False
        return bool(router.registry().has_deployment(name) if _HAS_REGISTRY else router.has_model_id(name))

    @property
    def settings(self) -> Any:
        return self._router().settings() if _HAS_REGISTRY else self._router()

    def may_narrow(self, request: Request) -> bool:
        """Return whether the Router's settings or a request of plain text could rule a deployment out."""
        settings, plain = self.settings, CustomLogger.async_filter_deployments
        filters = sum(getattr(type(each), plain.__name__, plain) is not plain for each in litellm.callbacks)
        if filters > 1 or settings.enable_pre_call_checks or settings.enable_tag_filtering:
            return True
        return any(map(request.get, _NARROWING)) or "routing_plugin_signals" in metadata_of(request)

    async def kept(self, model: str, names: Collection[str], messages: Any, request: Request) -> set[str]:
        """Return those that pass all its filters: tags, order, context windows, affinity and more."""
        router = self._router()
        ask = router.select if _HAS_REGISTRY else router.async_get_healthy_deployments
        return await _rehearse(ask, model, names, messages, request, kind="healthy")

    async def accepts(self, model: str, names: Collection[str], messages: Any, request: Request) -> bool:
        """Return whether the Router's strategy, by its own count of rpm and tpm, would take any of these."""
        if not self._has_strategy(request):
            return True
        router = self._router()
        ask = router.select if _HAS_REGISTRY else router.async_get_available_deployment
        # With a strategy of the request's own, the question would count as a request.
        request = request if _HAS_REGISTRY else {**request, "routing_strategy": None}
        return bool(await _rehearse(ask, model, names, messages, request, override_pre_call_check=False))

    def _has_strategy(self, request: Request) -> bool:
        """Return whether more than a shuffle may pick. A routing group's strategy is among the callbacks."""
        if self.settings.routing_strategy != "simple-shuffle" or request.get("routing_strategy"):
            return True
        return any(type(each).__module__.startswith("litellm.router_strategy") for each in litellm.callbacks)


async def _rehearse(
    ask: Callable[..., Awaitable[Any]],
    model: str,
    names: Collection[str],
    messages: Any,
    request: Request,
    **how: Any,
) -> set[str]:
    unlogged = {key: value for key, value in request.items() if key not in ("litellm_logging_obj", _FAILED)}
    unlogged[REHEARSED] = frozenset(names)
    try:
        found = await ask(
            model, unlogged, messages=messages, input=request.get("input"), **how if _HAS_REGISTRY else {}
        )
    except Exception:  # A refusal may be of any class. The Router raises it again when it picks in earnest.
        return set()
    return set(map(name_of, found if isinstance(found, list) else [found]))
