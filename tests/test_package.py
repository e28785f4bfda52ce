import ast
import subprocess
import sys
from pathlib import Path

import pytest

import draftpick


def modules_after(program, folder=None):
    """Return the modules that a program loads, besides those of a bare Python."""
    script = f"import sys\nbare = set(sys.modules)\n{program}\nprint(*set(sys.modules) - bare)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True, cwd=folder).split())


def test_the_import_loads_nothing_else_of_ours():
    assert {name for name in modules_after("import draftpick") if "draftpick" in name} == {"draftpick"}


def test_a_first_pick_loads_nothing_that_is_slow_to_import():
    loaded = modules_after(
        "from draftpick import Selector\nwith Selector(['a', 'b']).task('Add tests'): pass"
    )
    assert loaded.isdisjoint({"asyncio", "dataclasses", "inspect", "logging", "msgspec", "numpy", "pathlib"})


def test_a_pick_on_the_command_line_loads_only_what_it_uses(tmp_path):
    program = "from draftpick.cli import main\ntry: main(['select', 'Add tests'])\nexcept SystemExit: pass"
    loaded = modules_after(program, tmp_path)
    assert "test-engineer" in loaded  # what it printed
    assert loaded.isdisjoint({"asyncio", "numpy", "pyarrow", "yaml", "draftpick.store.urls"})


def test_modules_load_on_first_use():
    loaded = modules_after("import draftpick\ndraftpick.plugins, draftpick.limits.MAX_AGENTS")
    assert {"draftpick.plugins", "draftpick.limits"} <= loaded


def test_type_checkers_see_the_names_that_there_are():
    tree = ast.parse(Path(draftpick.__file__).read_text(encoding="utf-8"))
    [typed] = (node.body for node in tree.body if isinstance(node, ast.If))
    homes = {node.names[0].asname: node.module for node in typed if node.module != "draftpick"}
    assert sorted(homes) == draftpick.__all__
    assert set(homes) <= set(dir(draftpick))
    for name, module in homes.items():
        assert getattr(draftpick, name) is getattr(sys.modules[module], name)


@pytest.mark.parametrize("name", ["Selecter", "nothing.at.all", "", "__wrapped__"])
def test_an_unknown_name_is_an_attribute_error(name):
    assert not hasattr(draftpick, name)
