"""`draftpick serve` as a process of its own."""

import http.client
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from draftpick import Selector
from draftpick.cli import main
from tests.store.server import Server

MANUAL = (Path(__file__).parents[2] / "docs" / "service.md").read_text(encoding="utf-8")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "first_word", "runner"),
    [("curl", "curl", ["sh", "-e"]), ("node", "const", ["node", "--input-type=module"])],
)
def test_the_manual_s_clients_work(started, program, first_word, runner):
    if not (shutil.which(program) and shutil.which(runner[0])):
        pytest.skip(f"needs {program}")
    service = started("--agents", "mini,mid,frontier")
    script = re.search(rf"```\w+\n({first_word} .*?)```", MANUAL, re.DOTALL)[1]
    script = script.replace("http://127.0.0.1:8765", service.url)
    script = script.replace("PICK_ID", service.post("select", task_type="t")["id"])
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    done = subprocess.run(runner, input=script, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    rows = service.get("/v1/stats")["agent_stats"]
    assert sum(row["successes"] for row in rows) == 1
    assert "testing" in {row["task_type"] for row in rows}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="platform: needs SIGTERM")
def test_sigterm_under_load_loses_nothing(started, tmp_path):
    service, picked, recorded = started("--store", "store", "--agents", "a,b"), [], []

    def work():
        with suppress(OSError, http.client.HTTPException):
            while True:
                picks = [service.post("select", task_type="t")["id"]]
                picked.extend(picks)
                service.post("record", pick_id=picks[0], success=True)
                recorded.extend(picks)

    with ThreadPoolExecutor(4) as threads:
        workers = [threads.submit(work) for _ in range(4)]
        wait_until(lambda: len(recorded) > 100)
        picked.append(service.post("select", task_type="t")["id"])
        service.process.terminate()
    assert ([each.result() for each in workers], service.process.wait()) == ([None] * 4, 0)
    with Selector.open(tmp_path / "store") as selector:
        assert set(selector.history()["pick_id"].to_pylist()) == set(recorded)
        assert {pick.id for pick in selector.open_picks()} == set(picked) - set(recorded)
    logs = "".join(path.read_text() for path in (tmp_path / "store").rglob("*.jsonl"))
    assert all(each in logs for each in picked)


@pytest.mark.slow
def test_two_instances_learn_together_and_outlast_an_outage(started, tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text(
        "uct_config: {circuit_breaker: false}"
    )  # When a probe is due depends on the machine's speed.
    with Server(tmp_path) as redis:
        one, two = (started("--store", redis.url, "--agents", "poor,fine", "--config", config) for _ in "12")
        for agent in ("poor", "fine") * 15:
            pick = one.post("select", task_type="t", agents=[agent])
            assert two.post("record", pick_id=pick["id"], success=agent == "fine", cost=0) == {
                "recorded": True
            }
        assert one.post("record", pick_id=pick["id"], success=False) == {"recorded": False}
        assert one.post("amend", pick_id=pick["id"], cost=3)["duration"] > 0
        wait_until(lambda: two.get("/v1/spending")["today"] == 3)
        assert {each.post("select", task_type="t")["selected_agent"] for each in (one, two)} == {"fine"}

        redis.kill()
        wait_until(lambda: one.get("/healthz")["status"] == "degraded")
        outcome = {"pick_id": one.post("select", task_type="t")["id"], "success": False}
        status, headers, body = one.send("/v1/record", outcome)
        assert (status, headers["retry-after"], body["error"]) == (503, "1", "StoreError")
        assert "draftpick_store_up 0.0" in one.get("/metrics")
        assert "The store has been failing" in one.get("/")
        redis.start()
        wait_until(lambda: all(each.get("/healthz")["status"] == "ok" for each in (one, two)))
        assert one.post("record", **outcome) == {"recorded": True}
        assert two.post("escalate", pick_id=outcome["pick_id"])["selected_agent"] == "poor"


@pytest.mark.slow
def test_the_token_comes_from_the_environment(started):
    service = started(token="sesame\n")
    assert service.send("/v1/stats").status == 401
    assert service.send("/v1/stats", None, {"Authorization": "Bearer sesame"}).status == 200


def test_an_open_address_or_a_taken_port_is_refused_and_creates_nothing(tmp_path):
    pytest.importorskip("draftpick.service.app")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = ["--port", str(taken.getsockname()[1])]
        for options, message in ((["--host", "0.0.0.0"], "set a token in DRAFTPICK_TOKEN"), ([], "ddress")):
            arguments = ["serve", "--store", str(tmp_path / "store"), *port, *options]
            result = CliRunner().invoke(main, arguments, env={"DRAFTPICK_TOKEN": " "})
            assert (result.exit_code, message in result.stderr) == (2, True), result.output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("package", ["prometheus_client", "uvicorn"])
def test_a_missing_package_gives_the_install_command(package, tmp_path):
    code = f"import sys; sys.modules[{package!r}] = None; from draftpick.cli import main; main(['serve'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert (line.endswith('pip install "draftpick[serve]"'), list(tmp_path.iterdir())) == (True, [])
