"""python -m tests.fuzz TARGET CORPUS [options of libFuzzer], on the build in docs/architecture.md."""

import sys
from importlib import import_module
from pathlib import Path

import atheris

program, name, corpus, *options = sys.argv
target = import_module(f"tests.fuzz.{name}")
Path(corpus).mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(target.seeds()):
    Path(corpus, f"seed-{number}").write_bytes(seed)
atheris.Setup([program, corpus, *options], target.check)
atheris.Fuzz()
