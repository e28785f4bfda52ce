"""Installs each test dependency that has wheels for this platform. Tests that need the others skip."""

import subprocess
import sys

from requirements import requirements


def install(*wanted):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:", *wanted]
    return subprocess.run(command, check=False).returncode == 0


if not install(*requirements("test")):
    print("Not available here:", [each for each in requirements("test") if not install(each)])
