"""The deployments that a Router offers for a request, and what their settings say."""

import math
import time
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from litellm.utils import calculate_max_parallel_requests, get_order_filtered_deployments

from draftpick.integrations.litellm.host import Deployment, name_of

_TRUSTED = 1.0  # seconds. To compare the settings for each request would cost as much as to read them.


class Group:
    """Some deployments. Each fact is worked out once, since the same ones come for request after request."""

    def __init__(self, deployments: list[Deployment]) -> None:
        self.deployments = list(deployments)
        self.by_name = {name_of(each): each for each in deployments}
        self.names = tuple(self.by_name)  # The selector too knows a tuple that it has met.
        self._expiry = time.monotonic() + _TRUSTED

    def is_current(self, names: tuple[str, ...]) -> bool:
        return time.monotonic() < self._expiry and names == self.names

    def only(self, names: Collection[str]) -> "Group":
        """Return the group of these, which must be among ours."""
        return self if len(names) == len(self.names) else Group([self.by_name[name] for name in names])

    def without(self, names: Collection[str]) -> "Group":
        return self.only([name for name in self.names if name not in names]) if names else self

    @cached_property
    def first_in_order(self) -> "Group":
        return Group(get_order_filtered_deployments(self.deployments))

    @cached_property
    def model_names(self) -> set[str]:
        return {each["model_name"] for each in self.deployments}

    @cached_property
    def has_tag_filtering(self) -> bool:
        return any("enable_tag_filtering" in each["model_info"] for each in self.deployments)

    @cached_property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The rpm and the tpm of those that have either."""
        stated = {name: (_limit(each, "rpm"), _limit(each, "tpm")) for name, each in self.by_name.items()}
        return {
            name: (rpm or math.inf, tpm or math.inf)
            for name, (rpm, tpm) in stated.items()
            if (rpm, tpm) != (None, None)
        }

    @cached_property
    def shares(self) -> dict[str, float]:
        return self.shares_by(
            {name: each["litellm_params"].get("weight") for name, each in self.by_name.items()}
        )

    def shares_by(self, weights: Mapping[str, Any]) -> dict[str, float]:
        """Return each one's weight over the greatest, without those that have none."""
        positive = {name: weight for name in self.names if (weight := weights.get(name)) and weight > 0}
        greatest = max(positive.values(), default=1)
        return {name: weight / greatest for name, weight in positive.items()}

    def slots(self, name: str, default: int | None) -> int | None:
        """Return how many requests the Router lets a deployment have at once."""
        parameters = self.by_name[name]["litellm_params"]
        stated = {key: parameters.get(key) for key in ("max_parallel_requests", "rpm", "tpm")}
        slots: int | None = calculate_max_parallel_requests(**stated, default_max_parallel_requests=default)
        return slots


def _limit(deployment: Deployment, key: str) -> Any:
    for place in (deployment, deployment["litellm_params"], deployment["model_info"]):
        if place.get(key) is not None:
            return place[key]
    return None
