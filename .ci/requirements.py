"""Prints the requirements of the named groups, to install them without building draftpick.

A group is one of the extras, `base` for the dependencies, or `build` for the build's own.
"""

import re
import sys
import tomllib
from pathlib import Path

PYPROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
GROUPS = {
    "base": PYPROJECT["project"]["dependencies"],
    "build": PYPROJECT["build-system"]["requires"],
    **PYPROJECT["project"]["optional-dependencies"],
}


def requirements(*groups):
    for group in groups:
        for requirement in GROUPS[group]:
            if own := re.fullmatch(r"draftpick\[(.+)\]", requirement):
                yield from requirements(*own[1].replace(" ", "").split(","))
            else:
                yield requirement


if __name__ == "__main__":
    print(*requirements(*sys.argv[1:]), sep="\n")
