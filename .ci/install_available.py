"""Installs each test dependency that has wheels for this platform. Tests that need the others skip."""

import subprocess
import sys

from requirements import requirements


def install(*wanted, patience):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:", *wanted]
    try:
        return subprocess.run(command, check=False, timeout=patience).returncode == 0
    except subprocess.TimeoutExpired:  # Where a dependency has no wheel, pip may try old releases for ever.
        return False


if not install(*requirements("test"), patience=600):
    missing = [each for each in requirements("test") if not install(each, patience=120)]
    print("Not available here:", missing)
