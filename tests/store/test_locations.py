from pathlib import Path

import pytest

from draftpick import Config, ConfigError, InvalidValue
from draftpick.store import DEFAULT_LOCATION, load_config, local_folder, reports_folder
from draftpick.store.locations import statistics_path


@pytest.mark.parametrize(
    ("location", "local", "reports"),
    [
        (DEFAULT_LOCATION, DEFAULT_LOCATION, ".aiwg/reports/agent-selection"),
        ("app/.aiwg/agent-selection/", "app/.aiwg/agent-selection", "app/.aiwg/reports/agent-selection"),
        ("redis://127.0.0.1/0", DEFAULT_LOCATION, ".aiwg/reports/agent-selection"),
        (Path("state"), "state", "state/reports"),
        ("C:/state", "C:/state", "C:/state/reports"),
        ("~/state", Path.home() / "state", Path.home() / "state/reports"),
    ],
)
def test_folders(location, local, reports):
    assert (local_folder(location), reports_folder(location)) == (Path(local), Path(reports))


@pytest.mark.parametrize(
    "location", ["", " ", None, 3, b"state", "a\0b", "postgres://:hunter2@db", Path("redis://:hunter2@db")]
)
def test_a_bad_location_is_refused_and_not_repeated(location):
    with pytest.raises(InvalidValue, match="a store") as caught:
        local_folder(location)
    assert "hunter2" not in str(caught.value)


def test_the_configuration_comes_from_the_folder(folder):
    assert load_config(folder) == Config()
    folder.mkdir()
    (folder / "config.yaml").write_text("uct_config: {minimum_attempts: 7}")
    assert load_config(folder).minimum_attempts == 7
    (folder / "config.yaml").write_text("uct_config: {minimum_attempts: -7}")
    with pytest.raises(ConfigError, match=r"config\.yaml"):
        load_config(folder)


def test_storage_path_moves_the_statistics_file(folder):
    assert statistics_path(folder, Config()) == folder / "performance-stats.json"
    assert statistics_path(folder, Config(storage_path="out/stats.json")) == Path("out/stats.json")
