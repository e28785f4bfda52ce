"""`AgentProfile`: what is known of an agent besides its outcomes."""

from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Annotated, Any, SupportsFloat

import msgspec
from msgspec import Meta

from draftpick._base.note_keys import DOMAIN_ELO, ELO
from draftpick.errors import InvalidValue
from draftpick.limits import MAX_MEASURE, MAX_NAME_LENGTH

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=MAX_MEASURE)]
Number = Annotated[float, Meta(ge=-MAX_MEASURE, le=MAX_MEASURE)]


@dataclass
class AgentProfile:
    """An agent as plugins see it. A bad value is an InvalidValue when a selector is given the profile.

    Ratings are on the Elo scale. They and `expertise`, usually from 0 to 1, go by domain (task type).
    `cost_factor` is relative to 1. A `Share` is from 0 to 1, and an `availability` of 0 keeps the agent out.
    Under `contextual`, the `description` gives it a head start on tasks that share words with it.
    """

    name: Name
    agent_type: str
    elo_rating: Number = 1500.0
    domain_ratings: dict[str, Number] = field(default_factory=dict)
    expertise: dict[str, Number] = field(default_factory=dict)
    traits: list[str] = field(default_factory=list)
    availability: Share = 1.0
    cost_factor: Amount = 1.0
    latency_ms: Amount = 1000.0
    success_rate: Share = 0.8
    probe_score: Share = 1.0
    has_critical_probes: bool = False
    calibration_score: Share = 1.0
    brier_score: Share = 0.0
    is_overconfident: bool = False
    capabilities: set[str] = field(default_factory=set)
    hierarchy_role: str = "worker"
    task_affinity: dict[str, Number] = field(default_factory=dict)
    description: str = ""

    @property
    def overall_score(self) -> float:
        """One figure for the agent, whatever the task."""
        score = (
            0.3 * self.elo_rating / 2000
            + 0.2 * self.success_rate
            + 0.2 * self.probe_score
            + 0.15 * self.calibration_score
            + 0.075 * (1.0 - self.latency_ms / 5000.0 if self.latency_ms < 5000.0 else 0.0)
            + 0.075 * (1.0 - self.cost_factor / 3.0 if self.cost_factor < 3.0 else 0.0)
        )
        return score * (0.7 if self.has_critical_probes else 1) * (0.9 if self.is_overconfident else 1)


def _stated_field(each: Field[Any]) -> tuple[Any, ...]:
    if each.type in (list[str], set[str]):
        return each.name, tuple[str, ...], ()
    default = {} if each.default_factory is dict else each.default
    return each.name, each.type, msgspec.NODEFAULT if default is MISSING else default


# The same fields, quicker to make, for the many profiles that no plugin sees. A store keeps a profile
# without its default values, so those can't change.
StatedProfile: Any = msgspec.defstruct(
    "StatedProfile",
    map(_stated_field, fields(AgentProfile)),
    namespace={"overall_score": AgentProfile.overall_score},
    omit_defaults=True,
    gc=False,
)


def encode_profile(profile: AgentProfile) -> bytes:
    """Check a profile, and return the bytes that a store keeps of it."""
    try:
        try:
            stated = msgspec.convert(profile, StatedProfile, from_attributes=True)
        except msgspec.ValidationError:  # It may only hold NumPy's values.
            stated = decode_profile(_ENCODER.encode(profile))
        if stated.capabilities:
            stated.capabilities = tuple(sorted(stated.capabilities))
        return _ENCODER.encode(stated)
    except (msgspec.ValidationError, TypeError, OverflowError, UnicodeError) as error:
        name = getattr(profile, "name", profile)
        raise InvalidValue(f"the profile of {name!r:.80} is wrong: {error}") from None


def is_restated(before: bytes | None, after: bytes) -> bool:
    """Return whether a profile differs from the stored one. Equal ones may be encoded differently."""
    return before is None or (before != after and decode_profile(before) != decode_profile(after))


def restated_ratings(before: bytes | None, after: bytes) -> Iterator[str]:
    """Yield the keys of the ratings that a new profile sets anew, so that results move them from there."""
    new = decode_profile(after)
    old = AgentProfile(new.name, "") if before is None else decode_profile(before)
    if new.elo_rating != old.elo_rating:
        yield ELO
    for domain, rating in new.domain_ratings.items():
        if rating != old.domain_ratings.get(domain):
            yield DOMAIN_ELO + domain


def _plain(value: Any) -> object:
    """Convert NumPy's scalars and the like to the built-in types."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    raise TypeError(f"it holds a {type(value).__name__}")


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_plain)
decode_profile: Callable[[bytes], Any] = msgspec.msgpack.Decoder(StatedProfile).decode
