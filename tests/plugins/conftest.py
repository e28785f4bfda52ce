import pytest

from draftpick.plugins import reset_selection_registry


@pytest.fixture(autouse=True)
def fresh_registry():
    reset_selection_registry()
    yield
    reset_selection_registry()
