"""The fuzzer's targets on seeded mutations. Each `check` asserts, and says whether its input was taken."""

import random
import struct
from collections import Counter

import pytest

from tests.fuzz import blobs, columns, ids, segments, texts


def mutated(seed, dice):
    content = bytearray(seed)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(content) + 1)
        content[at : at + dice.choice([0, 1, 1, 1, 4])] = dice.randbytes(dice.choice([0, 1, 1, 1, 4]))
    return bytes(content)


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("target", [blobs, columns, ids, segments, texts], ids=lambda target: target.__name__)
def test_mutated_input_is_refused_or_handled(target):
    dice, seeds = random.Random(0), target.seeds()
    taken = Counter(target.check(mutated(dice.choice(seeds), dice)) for _ in range(500))
    assert min(taken[True], taken[False]) >= 10


def test_a_writer_last_active_before_1970_is_no_day():
    """Its day would overflow, which the sanitizers report."""
    assert blobs.check(bytes([1, 13, 1, 1, 0, 0, 0]) + struct.pack("<d", -3e15) + bytes([0]))
