"""Where a store and its files are."""

import os
from pathlib import Path
from typing import TypeAlias

from draftpick._base.lookalike_urls import SCHEMES, resembles_url
from draftpick.config import Config
from draftpick.errors import InvalidValue

Location: TypeAlias = str | os.PathLike[str]

DEFAULT_LOCATION = ".aiwg/agent-selection"


def server_url(location: Location) -> str | None:
    """Return the URL that `location` is, or None for a folder. No message repeats it, or its password."""
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else None
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise InvalidValue("a store's location must be a folder or a redis:// URL")
    url = text.strip()
    scheme, separator, _ = url.partition("://")
    if separator and scheme.lower().partition("+")[0] in SCHEMES:
        from draftpick.store.urls import parse_url

        parse_url(url)
        return url
    if resembles_url(text):
        raise InvalidValue(
            "a store's location looks like a URL, but is not a valid one: it must be a string that starts "
            f"with one of {', '.join(f'{name}://' for name in SCHEMES)}, with no quotes around it"
        )
    return None


def names_a_store(location: Location) -> bool:
    """Return whether a name that may also be a file's is a URL, or a folder that exists."""
    if os.path.isfile(location):
        return False
    return server_url(location) is not None or local_folder(location).is_dir()


def project_store() -> str:
    """Return the default store's folder: the nearest here or above, or else the one to create here.

    The search ends at a repository's top. Another user's store, with its settings, is passed over.
    """
    here = Path.cwd()
    for folder in (here, *here.parents):
        store = folder / DEFAULT_LOCATION
        if os.path.isdir(store) and (folder == here or store.stat().st_uid == here.stat().st_uid):
            return DEFAULT_LOCATION if folder == here else str(store)
        if os.path.lexists(folder / ".git"):
            break
    return DEFAULT_LOCATION


def local_folder(location: Location = DEFAULT_LOCATION) -> Path:
    """Return the folder of the configuration, statistics and logs. For a URL it is the project's.

    Here and in every call on a store, a `location` that is neither a path nor a valid URL is an InvalidValue.
    """
    return Path(project_store() if server_url(location) else os.path.expanduser(location))


def reports_folder(location: Location = DEFAULT_LOCATION) -> Path:
    """Return the folder for reports: `.aiwg/reports/agent-selection` by default, else `reports` inside."""
    folder = local_folder(location)
    if _is_in_project(folder):
        return folder.parent / "reports" / folder.name
    return folder / "reports"


def config_path(location: Location = DEFAULT_LOCATION) -> Path:
    """Return the path of the store's config.yaml, which need not exist."""
    return local_folder(location) / "config.yaml"


def load_config(location: Location = DEFAULT_LOCATION) -> Config:
    """Read the store's config.yaml, or return the defaults if it has none. A bad file is a ConfigError."""
    return config_at(config_path(location))


def config_at(path: Path) -> Config:
    return Config.load(path) if os.path.lexists(path) else Config()


def statistics_path(location: Location, config: Config) -> Path:
    """Return the statistics file's path: `storage_path` if that was changed, or else in the local folder."""
    path = Path(os.path.expanduser(config.storage_path))
    folder = local_folder(location)
    if path == Path(Config.storage_path):
        return folder / path.name
    # A project's setting means the same file from each of its subfolders.
    return folder.parent.parent / path if _is_in_project(folder) else path


def _is_in_project(folder: Path) -> bool:
    return folder.parts[-2:] == Path(DEFAULT_LOCATION).parts
