import math
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from draftpick import AgentProfile, InvalidValue
from draftpick.profiles import decode_profile, encode_profile, is_restated


def test_overall_score_by_hand():
    agent = AgentProfile("a", "model", 2000, latency_ms=9000, cost_factor=0, has_critical_probes=True)
    assert agent.overall_score == pytest.approx((0.3 + 0.16 + 0.2 + 0.15 + 0 + 0.075) * 0.7)


def test_values_from_numpy_are_stored_as_plain_ones():
    given = AgentProfile(np.str_("a"), "model", np.int64(3), expertise={np.str_("api"): np.float32(0.5)})
    given.traits, given.is_overconfident = np.array(["bold"]), np.True_
    expected = AgentProfile("a", "model", 3, expertise={"api": 0.5}, traits=["bold"], is_overconfident=True)
    assert decode_profile(encode_profile(given)) == decode_profile(encode_profile(expected))


def test_the_defaults_that_a_store_leaves_out_never_change():
    stored = encode_profile(AgentProfile("a", "model"))
    assert msgspec.msgpack.decode(stored) == {"name": "a", "agent_type": "model"}
    assert msgspec.structs.asdict(decode_profile(stored)) == {
        **{"name": "a", "agent_type": "model", "elo_rating": 1500, "domain_ratings": {}, "expertise": {}},
        **{"traits": (), "availability": 1, "cost_factor": 1, "latency_ms": 1000, "success_rate": 0.8},
        **{"probe_score": 1, "has_critical_probes": False, "calibration_score": 1, "brier_score": 0},
        **{"is_overconfident": False, "capabilities": (), "hierarchy_role": "worker", "task_affinity": {}},
        "description": "",
    }


def test_an_equal_profile_is_not_restated_however_it_was_encoded():
    given = AgentProfile("a", "model", expertise={"x": 1, "y": 0}, capabilities={"web", "shell", "files"})
    in_full = msgspec.msgpack.encode(given, order="deterministic")  # as version 0.1.0 stored it
    assert not is_restated(in_full, encode_profile(replace(given, expertise={"y": 0.0, "x": 1.0})))
    assert is_restated(in_full, encode_profile(replace(given, availability=0)))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("elo_rating", math.nan),
        ("success_rate", 80),
        ("cost_factor", -1),
        ("traits", "bold"),
        ("expertise", {"api": "high"}),
    ],
)
def test_a_bad_value_is_named(field, value):
    with pytest.raises(InvalidValue, match=f"the profile of 'a' is wrong.*{field}"):
        encode_profile(AgentProfile("a", "model", **{field: value}))
