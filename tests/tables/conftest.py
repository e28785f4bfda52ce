import pytest

import draftpick
from draftpick._core.tables import instruction_sets
from draftpick.reference import tables as reference


@pytest.fixture(params=instruction_sets())
def instruction_set(request, monkeypatch):
    monkeypatch.setenv("DRAFTPICK_INSTRUCTION_SET", request.param)


@pytest.fixture(params=[draftpick, reference], ids=["native", "reference"])
def api(request):
    """Each implementation of the table functions in turn."""
    return request.param
