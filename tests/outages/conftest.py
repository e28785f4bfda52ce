import pytest

from tests.store.conftest import folder, in_an_empty_folder, location, server, url  # noqa: F401


@pytest.fixture(params=["adaptive", "uct"])
def strategy(request):
    return request.param
