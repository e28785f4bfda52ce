"""Chooses the deployment for one attempt, among those that the Router would allow."""

import asyncio
import random
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any

from draftpick import reasons
from draftpick._base import checks
from draftpick._core.engine import Pick
from draftpick.config import GENERAL
from draftpick.errors import BudgetExhausted, DraftpickError, InvalidPick, NoAgentAvailable, StoreError
from draftpick.integrations import common
from draftpick.integrations.conversation import Conversation, note_step, previous_step
from draftpick.integrations.litellm.calls import Attempts, Call, Calls
from draftpick.integrations.litellm.group import Group
from draftpick.integrations.litellm.host import Deployment, Host, Request, failed_in, metadata_of, name_of
from draftpick.integrations.litellm.limits import Usage
from draftpick.selector import Selector
from draftpick.selector.aio import in_thread

# Keys in a request's metadata.
TASK_TYPE = "draftpick_task_type"
CONTEXT = "draftpick_context"


class Chooser:
    def __init__(self, host: Host, selector: Selector, calls: Calls, task_type: str | None) -> None:
        self._host, self._selector, self._calls = host, selector, calls
        self._task_type = None if task_type is None else checks.name(task_type, "task type")
        self._adding: dict[tuple[object, ...], asyncio.Future[None]] = {}  # by loop and names
        self.usage = Usage(selector)
        self._groups: dict[str, Group] = {}  # the latest under each model name of the Router's
        if task_type is None:
            selector.classify("")  # Loads the classifier now, and not in the first request.

    async def choose(
        self, model: str, deployments: list[Deployment], messages: Any, request: Request, earlier: Attempts
    ) -> tuple[Call | None, list[Deployment]]:
        """Return a call and its deployment; or else no call, and the deployments to leave to the Router.

        The errors are those of `select`.
        """
        conversation = Conversation(messages or request.get("input"))
        offered = {name_of(each): each for each in deployments}
        group = self._group(offered)
        is_plain = messages and conversation.is_text() and not self._host.may_narrow(request)
        # Under another name they may be a routing group, with priorities.
        if is_plain and group.model_names == {model} and not group.has_tag_filtering:
            group = group.first_in_order
        elif kept := await self._host.kept(model, group.names, messages, request):
            group = group.only([name for name in group.names if name in kept])
        else:
            return None, deployments  # The Router will say why none will do.
        group = group.only(await self.members(group.names))

        metadata = metadata_of(request)
        texts = common.texts_to_try(conversation.questions())
        keys = partial(conversation.loop_keys, (model, metadata.get("user_api_key_hash")))
        is_in_loop = conversation.is_in_tool_loop()
        follows = previous_step(self._selector, keys()) if is_in_loop else None
        options = {"task_type": await self.type_of(metadata, texts), "follows": follows}
        if common.reads_text(self._selector):
            options |= {"description": common.description(texts), "context": metadata.get(CONTEXT)}

        while True:
            pick = await self._choice(model, group, request, earlier, options)
            if not isinstance(pick, Pick):
                return None, [offered[name] for name in pick]
            call = Call(pick.agent, pick, pick.task_type, loop_keys=keys, id=pick.id)
            self._calls.open(call)
            chosen = [offered[pick.agent]]
            if pick.agent not in group.limits or await self._host.accepts(
                model, [pick.agent], messages, request
            ):
                break
            self._calls.drop(call.id)
            group = group.without([pick.agent])
            earlier = earlier._replace(pick=earlier.pick and pick)  # Each pick escalates only once.
            if not await self._host.accepts(model, group.names, messages, request):
                return None, chosen  # for the Router to refuse, in its own words
        if is_in_loop or request.get("tools"):
            self.note_step(call)
        return call, chosen

    def _group(self, offered: dict[str, Deployment]) -> Group:
        key = next(iter(offered.values()))["model_name"]
        if key not in self._groups or not self._groups[key].is_current(tuple(offered)):
            self._groups[key] = Group(list(offered.values()))
        return self._groups[key]

    async def type_of(self, metadata: Request, texts: list[str]) -> str:
        if stated := metadata.get(TASK_TYPE) or self._task_type:
            return checks.name(stated, "task type")
        for text in texts:
            if (task_type := await self._selector.aclassify(text)) != GENERAL:
                return task_type
        return GENERAL

    def note_step(self, call: Call) -> None:
        """Have the next step of a tool loop follow this call."""
        if call.pick and call.loop_keys:
            with suppress(StoreError):
                note_step(self._selector, call.loop_keys(), call.pick)
        call.loop_keys = None

    async def members(self, names: Collection[str]) -> list[str]:
        """Return those in the pool, once new ones have joined. An outage may hold the one thread for that."""
        members = common.in_pool(self._selector, names)
        if len(members) == len(names) or not (new := common.newcomers(self._selector, list(names))):
            return members
        if (key := (asyncio.get_running_loop(), *new)) not in self._adding:
            self._adding[key] = in_thread(partial(self._add, new), "pool")
            self._adding[key].add_done_callback(lambda _: self._adding.pop(key))
        await asyncio.shield(self._adding[key])
        return common.in_pool(self._selector, names)

    def _add(self, names: list[str]) -> None:
        try:
            self._selector.add_agents(names)
        except DraftpickError as error:
            reasons.warn_of_unrecorded(error)

    async def _choice(
        self, model: str, group: Group, request: Request, earlier: Attempts, options: dict[str, Any]
    ) -> Pick | list[str]:
        """Return a pick, or those to leave to the Router. No preference of ours may refuse a request."""
        if not group.names:
            raise NoAgentAvailable(f"every deployment of {model!r} has been removed")
        allowed = rest if (rest := group.without(earlier.refusers)).names else group
        of_caller = (request.get("_router_weights") or {}).get(model)  # a key's or a team's, in the proxy
        shares = (of_caller and allowed.shares_by(of_caller)) or allowed.shares
        weighted = tuple(shares) if 0 < len(shares) < len(allowed.names) else allowed.names
        untried = _without(weighted, {*earlier.agents, *failed_in(request)})
        full = self.usage.full(group, self._calls.agents(), self._host.settings.default_max_parallel_requests)
        # With a tenth of the greatest weight, a deployment sits out nine requests in ten.
        draw = 0 if options["follows"] else random.random()
        sitting_out = {name for name, share in shares.items() if draw >= share}
        pick = partial(self._pick, earlier.pick, options)

        for names in filter(None, (untried, weighted, allowed.names, group.names)):
            try:
                for unwanted in filter(None, (full | sitting_out, full)):
                    with suppress(NoAgentAvailable):
                        return await pick(_without(names, unwanted))
                return await pick(names)
            except BudgetExhausted:
                if len(names) >= len(weighted):  # Want of money is no reason to break the Router's rules.
                    raise
            except NoAgentAvailable as error:
                if left := common.backing_off(self._selector, names):
                    return left
                refusal = error
        raise refusal

    async def _pick(self, failed: Pick | None, options: dict[str, Any], names: Collection[str]) -> Pick:
        with suppress(InvalidPick):
            # The Router retries in any case. As a new task, each retry would add to `budget_per_task`.
            if failed and (pick := await self._selector.aescalate(failed, agents=names, force=True)):
                return pick
        return await self._selector.aselect(**options, agents=names)


def _without(names: Collection[str], unwanted: set[str]) -> Collection[str]:
    return [name for name in names if name not in unwanted] if unwanted else names
