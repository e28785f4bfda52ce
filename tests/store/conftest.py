import uuid

import pytest

from tests.store.server import Server


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def url(server):
    return f"{server.url}?prefix={uuid.uuid4().hex}"


@pytest.fixture(params=["folder", "url"], ids=["folder", "valkey"])
def location(request):
    """A place with no store yet, of each kind."""
    return str(request.getfixturevalue(request.param))
