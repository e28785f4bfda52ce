"""Prints the requirements of one of draftpick's extras, to install them without building draftpick."""

import re
import sys
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]


def requirements(extra):
    for requirement in PROJECT["optional-dependencies"][extra]:
        if own := re.fullmatch(r"draftpick\[(.+)\]", requirement):
            for name in own[1].split(","):
                yield from requirements(name.strip())
        else:
            yield requirement


if __name__ == "__main__":
    print(*requirements(sys.argv[1]), sep="\n")
