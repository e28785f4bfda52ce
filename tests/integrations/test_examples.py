import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "package", "tasks"),
    [
        ("asyncio_workers", "asyncio", 400),
        ("langgraph_supervisor", "langgraph", 60),
        ("litellm_router", "litellm", 60),
        ("mcp_client", "mcp", 60),
    ],
)
def test_an_example_records_every_task_and_learns(name, package, tasks, tmp_path):
    if find_spec(package) is None:
        pytest.skip(f"needs {package}")
    done = subprocess.run(
        [sys.executable, EXAMPLES / f"{name}.py"], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    counts = {agent: int(count) for agent, count in re.findall(r"(\w+): (\d+) tasks", done.stdout)}
    assert counts["careful"] + counts["careless"] == tasks
    assert counts["careful"] > 2 * counts["careless"]
    assert list(tmp_path.iterdir()) == []
