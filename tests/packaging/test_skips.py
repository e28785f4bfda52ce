"""The rules of tests/conftest.py, each tried in a pytest of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CASES = {
    "test_program": "import pytest\ndef test(): pytest.skip('needs a server')",
    "test_module": "import pytest\npytest.importorskip('not_a_package')",
    "test_optional": "import sys\nsys.modules['polars'] = None\nimport polars",
    "test_platform": "import pytest\n@pytest.mark.skipif(True, reason='platform: other')\ndef test(): ...",
    "test_misspelt": "def test(): import not_a_package",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("no_skips", "failing"),
    [("", {"test_misspelt"}), ("1", set(CASES) - {"test_platform"})],
)
def test_what_may_skip(tmp_path, no_skips, failing):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "tests").mkdir()
    shutil.copy(Path(__file__).parents[1] / "clock.py", tmp_path / "tests")
    for name, source in CASES.items():
        (tmp_path / f"{name}.py").write_text(source)
    environment = os.environ | {"DRAFTPICK_NO_SKIPS": no_skips, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "--tb=no", "-rfE", "--continue-on-collection-errors"]
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert {name for name in CASES if f"FAILED {name}" in output or f"ERROR {name}" in output} == failing
    assert f"{len(CASES) - len(failing)} skipped" in output
