import subprocess
import sys

import pytest


@pytest.mark.slow
def test_subpackages_load_on_first_use():
    script = """
import sys, draftpick
assert not {"draftpick.reference", "draftpick.replay", "draftpick.plugins"} & sys.modules.keys()
print(draftpick.reference.__name__, draftpick.replay.__name__, draftpick.plugins.__name__)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert printed.stdout == "draftpick.reference draftpick.replay draftpick.plugins\n"
