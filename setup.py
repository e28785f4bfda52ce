"""Builds each ext/*.pyx into a module of draftpick._core. The rest is in pyproject.toml.

DRAFTPICK_SANITIZE=1 builds with ASan and UBSan. DRAFTPICK_WERROR=1 makes every warning an error.
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from Cython.Compiler import Options
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

EXT = Path("ext")

engine_flags = []
if sys.platform == "win32":
    compile_flags, link_flags = ["/O2", "/fp:precise", "/std:c11", "/utf-8"], []
else:
    # The first two -f flags let square roots vectorise. Fused multiply-add would round scores
    # differently from one CPU to the next.
    compile_flags = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]
    link_flags = ["-Wl,-x" if sys.platform == "darwin" else "-s"]  # Strips the symbols.
    # A pick is some twenty small functions, which Cython's error handling makes too long for GCC to
    # inline, and GCC clears each Pick with a slow string instruction. Clang ignores --param.
    engine_flags = [
        *("-O2", "-fno-builtin-memset", "-Wno-unused-command-line-argument"),
        *("--param=max-inline-insns-single=2000", "--param=inline-unit-growth=300"),
        "--param=large-function-growth=1000",
    ]

if os.environ.get("DRAFTPICK_SANITIZE"):
    link_flags, engine_flags = ["-fsanitize=address,undefined,float-cast-overflow"], []
    compile_flags += [*link_flags, "-O1", "-g1", "-fno-wrapv", "-fno-sanitize-recover=all"]

if os.environ.get("DRAFTPICK_WERROR"):
    Options.warning_errors = True
    compile_flags += ["/WX"] if sys.platform == "win32" else ["-Wall", "-Werror"]

extensions = [
    Extension(
        f"draftpick._core.{source.stem}",
        [source.as_posix()],
        include_dirs=[str(EXT)],
        depends=[path.as_posix() for path in sorted(EXT.rglob("*.h"))],
        extra_compile_args=compile_flags + (engine_flags if source.stem == "engine" else []),
        extra_link_args=link_flags,
    )
    for source in sorted(EXT.glob("*.pyx"))
]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "autotestdict": False,
    "freethreading_compatible": True,
}


class TranslateAndCompile(build_ext):
    """Translates only when it compiles, as an sdist needs no C. The C is the same under any flags."""

    def build_extensions(self):
        for extension in self.extensions:
            [translated] = cythonize(
                extension, build_dir="build/cython", include_path=[str(EXT)], compiler_directives=DIRECTIVES
            )
            extension.sources = translated.sources
        super().build_extensions()


setup(
    ext_modules=extensions,
    cmdclass={"build_ext": TranslateAndCompile},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
