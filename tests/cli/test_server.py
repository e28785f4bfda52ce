"""The commands on a real server."""

import json
from pathlib import Path

from tests.store.server import Server


def test_the_commands_share_a_server_and_never_show_its_password(run, mistake, tmp_path, monkeypatch):
    with Server(tmp_path, "--requirepass", "open-sesame") as server:
        monkeypatch.setenv("DRAFTPICK_STORE", server.url.replace("//", "//:open-sesame@"))
        run("agents add a b c")
        assert [run("select work").stdout for _ in range(3)] == ["a\n", "b\n", "c\n"]
        run("record --agent b --success")
        rows = json.loads(run("stats --json").stdout)
        assert {row["agent_name"]: row["in_flight"] for row in rows} == {"a": 1, "b": 0, "c": 1}
        assert "sesame" not in mistake("stats --store", server.url.replace("//", "//:shut-sesame@"))
    message = mistake("stats")
    assert f"can't open {server.url}" in message
    assert "sesame" not in message
    assert not any(b"sesame" in file.read_bytes() for file in Path(".aiwg/agent-selection").iterdir())
