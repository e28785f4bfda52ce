"""Builds each ext/*.pyx into a module of draftpick._core. The rest is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

EXT = Path("ext")

if sys.platform == "win32":
    compile_flags = ["/O2", "/fp:precise"]
else:
    # The first two -f flags let square roots vectorise. Fused multiply-add would round scores
    # differently from one CPU to the next.
    compile_flags = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]
link_flags = []

if os.environ.get("DRAFTPICK_SANITIZE"):
    link_flags = ["-fsanitize=address,undefined"]
    compile_flags += [*link_flags, "-O1", "-g", "-fno-wrapv", "-fno-sanitize-recover=all"]

extensions = [
    Extension(
        f"draftpick._core.{source.stem}",
        [source.as_posix()],
        include_dirs=[str(EXT)],
        depends=[path.as_posix() for path in sorted(EXT.rglob("*.h"))],
        extra_compile_args=compile_flags,
        extra_link_args=link_flags,
    )
    for source in sorted(EXT.glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        include_path=[str(EXT)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
            "freethreading_compatible": True,
        },
    )
)
