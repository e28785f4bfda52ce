"""The .gitignore that keeps a store's files out of git."""

from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from draftpick._base.fs import owner_only

OUR_FILES = (
    "store.data",
    "store.sqlite*",
    "store.draft*",
    "store.lock",
    "files.lock",
    "files.clock",
    "performance-stats*.json",
    ".performance-stats*.json.draft",
    "selection-log*.jsonl",
    "outcome-log*.jsonl",
    "reports/report-????-??-??.*",
)


def ignore_in_git(folder: Path) -> None:
    """Write a .gitignore in `folder`, unless it has one. A store works without it, so this never raises."""
    path = folder / ".gitignore"
    with suppress(OSError):
        if path.exists():
            return
        patterns = ["*", "!/config.yaml"] if _is_ours_alone(folder) else [f"/{name}" for name in OUR_FILES]
        lines = ["# draftpick's state and logs. It never rewrites this file.", *patterns, ""]
        with open(path, "xb", buffering=0, opener=owner_only) as file:
            try:
                file.write("\n".join(lines).encode())
            except OSError:  # An empty one would pass for the user's own.
                file.close()
                path.unlink()


def _is_ours_alone(folder: Path) -> bool:
    # The working folder is the user's even while it is empty.
    if Path.cwd().is_relative_to(folder.resolve()):
        return False
    names = [path.name for path in folder.iterdir() if path.name != "config.yaml"]
    if "reports" in names and (folder / "reports").is_dir():
        names.remove("reports")
        names += [f"reports/{path.name}" for path in (folder / "reports").iterdir()]
    return all(any(fnmatch(name, pattern) for pattern in OUR_FILES) for name in names)
