"""`draftpick serve` on a store, against empty handlers on the same server. The rates need wrk."""

import json
import os
import random
import re
import select
import shutil
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from benchmarks.ratios import Target
from tests.store.server import Server

RATE, SECONDS, ROUNDS, CONNECTIONS = 2000, 10, 5, 32
AGENTS = ",".join(f"agent-{number}" for number in range(100))
EMPTY = {"an empty Starlette handler": "starlette", "an empty ASGI function": "bare"}
FOLDER, REDIS = "the service on a folder", "the service on Redis"

TARGETS = [
    Target("A request to the service, on a folder", FOLDER, ("an empty Starlette handler",), at_least=0.7),
    Target("A request on a folder, against no framework", FOLDER, ("an empty ASGI function",), at_least=0.7),
    Target("A request to the service, on Redis", REDIS, ("an empty Starlette handler",), at_least=0.7),
    Target("p99 at 2,000 requests a second, on a folder", f"p99 of {FOLDER}", at_most=1, unit="ms"),
    Target("The same, on Redis", f"p99 of {REDIS}", at_most=1, unit="ms"),
    Target("The same, for an empty ASGI function", "p99 of an empty ASGI function", unit="ms"),
]


def serve_nothing(kind):
    from starlette.applications import Starlette
    from starlette.responses import Response
    from starlette.routing import Route

    from draftpick.service import server

    async def bare(scope, receive, send):
        headers = [(b"content-type", b"application/json"), (b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{}"})

    async def handler(request):
        return Response(b"{}", media_type="application/json")

    app = bare if kind == "bare" else Starlette(routes=[Route("/v1/select", handler, methods=["POST"])])
    listener = server.listen("127.0.0.1", 0, has_token=False)
    server.run(app, listener, lambda url: print(url, flush=True))


@contextmanager
def started(*arguments, folder):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-m", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=environment) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


@pytest.fixture
def urls(tmp_path):
    with ExitStack() as stack:
        commands = {name: ["benchmarks.test_serve", kind] for name, kind in EMPTY.items()}
        for name, store in ((FOLDER, "store"), (REDIS, stack.enter_context(Server(tmp_path)).url)):
            commands[name] = ["draftpick", "serve", "--port=0", "--store", store, "--agents", AGENTS]
        yield {
            name: stack.enter_context(started(*words, folder=tmp_path)) for name, words in commands.items()
        }


def seconds_for_a_request(url):
    script = Path(__file__).with_name("serve_load.lua")
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", "-d2s", "-s", script, url]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in printed, printed
    return 1 / float(re.search(r"Requests/sec: +([\d.]+)", printed)[1])


def latencies(url):
    """Send on a fixed schedule, and count each wait from when its request was due, so no stall is missed."""
    port, chance = int(url.rpartition(":")[2]), random.Random(0)
    idle = [socket.create_connection(("127.0.0.1", port)) for _ in range(CONNECTIONS)]
    busy, picks, waits, sent, start = {}, [], [], 0, time.perf_counter()
    while len(waits) < RATE * SECONDS:
        due = start + sent / RATE
        if idle and sent < RATE * SECONDS and time.perf_counter() >= due:
            path, fields = "select", {"description": "Add unit tests for the token parser"}
            if picks:
                path, fields = "record", {"pick_id": picks.pop(), "success": chance.random() < 0.8}
            body, connection = json.dumps(fields), idle.pop()
            head = f"POST /v1/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            busy[connection], sent = (due, b""), sent + 1
            continue
        for connection in select.select(list(busy), [], [], max(due - time.perf_counter(), 0))[0]:
            was_due, received = busy.pop(connection)
            if not (received := received + connection.recv(4096)).endswith(b"}"):
                busy[connection] = was_due, received
                continue
            waits.append(time.perf_counter() - was_due)
            assert received.startswith(b"HTTP/1.1 200"), received
            picks += re.findall(r'"id":"([^"]+)"', received.decode())
            idle.append(connection)
    for connection in idle:
        connection.close()
    return waits[RATE:]  # The first second warms up.


@pytest.mark.skipif(not shutil.which("wrk"), reason="needs wrk")
def test_rate(urls, figures):
    rounds = [{name: seconds_for_a_request(url) for name, url in urls.items()} for _ in range(ROUNDS)]
    for name in urls:
        figures[name] = statistics.median(each[name] for each in rounds)


def test_p99(urls, figures):
    for name in ("an empty ASGI function", FOLDER, REDIS):
        figures[f"p99 of {name}"] = np.percentile(latencies(urls[name]), 99) * 1000


if __name__ == "__main__":
    serve_nothing(sys.argv[1])
