import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from draftpick import Config, Selector
from draftpick.cli import main
from draftpick.store import find_pick, local_folder
from tests.store.helpers import AGENTS, cycle

TASK = "Test the login; the key is sk-SECRET"
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.output


def files_with_the_task():
    return [path.name for path in Path().rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]


def seen_by_git():
    subprocess.run(["git", "init", "-q"], check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    return set(subprocess.check_output(command, text=True).split())


def use(location):
    with Selector.open(location, AGENTS) as selector:
        cycle(selector)


@pytest.mark.parametrize("strategy", ["uct", "adaptive", "elo-weighted"])
@pytest.mark.parametrize("log_task_text", [False, True])
def test_task_text_is_written_only_on_request(location, strategy, log_task_text):
    config = Config(log_task_text=log_task_text)
    with Selector.open(location, AGENTS, config=config, strategy=strategy) as selector:
        selector.record(pick := selector.select(TASK, explain=True), True)
        with selector.task(TASK):
            pass
    assert pick.description == TASK
    task = find_pick(location, pick.id).selection["task"]
    assert task == {"description": TASK if log_task_text else "", "classified_type": pick.task_type}
    assert files_with_the_task() == ["selection-log.jsonl"] * log_task_text


@pytest.mark.parametrize("log_task_text", [False, True])
def test_the_command_line_writes_task_text_only_on_request(log_task_text):
    run("init")
    if log_task_text:
        (local_folder() / "config.yaml").write_text("performance_tracking: {log_task_text: true}")
    pick_id = json.loads(run("select", TASK, "--json"))["id"]
    run("team", TASK)
    run("classify", TASK)
    run("report")
    assert (TASK in run("explain", pick_id)) == log_task_text
    assert files_with_the_task() == ["selection-log.jsonl"] * log_task_text


@needs_git
def test_git_sees_only_the_configuration(location):
    use(location)
    for name in ("config.yaml", "anything"):
        (local_folder(location) / name).touch()
    assert [Path(name).name for name in seen_by_git()] == ["config.yaml"]


@needs_git
def test_init_ignores_the_folder():
    run("init", "--store", "state")
    Path("state/anything").touch()
    assert seen_by_git() == {"state/config.yaml"}


@needs_git
def test_an_older_store_is_ignored_once_it_is_opened_for_writing(folder):
    use(folder)
    run("report", "--store", folder)
    (folder / ".gitignore").unlink()
    Selector.open(folder, read_only=True).close()
    assert not (folder / ".gitignore").exists()
    Selector.open(folder).close()
    assert seen_by_git() == set()


@needs_git
@pytest.mark.parametrize("name", ["notes.txt", "reports/sales.md"])
def test_other_files_in_the_folder_stay_visible(folder, name):
    (folder / "reports").mkdir(parents=True)
    (folder / name).touch()
    use(folder)
    run("report", "--store", folder)
    assert seen_by_git() == {f"state/{name}", "state/.gitignore"}


@needs_git
def test_files_added_later_to_the_working_folder_stay_visible():
    use(".")
    Path("main.py").touch()
    assert seen_by_git() == {"main.py", ".gitignore"}


@needs_git
@pytest.mark.parametrize("own", [b"", b"/mine", b"/mine\r\n# caf\xe9\r\n", b"\xef\xbb\xbf/mine\n"])
def test_the_users_gitignore_gains_the_stores_files_once(folder, own):
    folder.mkdir()
    (path := folder / ".gitignore").write_bytes(own)
    (folder / "mine").touch()
    mode = path.stat().st_mode
    use(folder)
    assert seen_by_git() == {"state/.gitignore"} | (set() if own else {"state/mine"})
    content = path.read_bytes()
    assert content.endswith(own.removeprefix(b"\xef\xbb\xbf"))
    run("init", "--force", "--store", folder)
    assert (path.read_bytes(), path.stat().st_mode) == (content, mode)


@needs_git
def test_a_file_that_the_user_lets_in_stays_visible(folder):
    folder.mkdir()
    (folder / ".gitignore").write_text("!/performance-stats.json\n")
    use(folder)
    assert seen_by_git() == {"state/.gitignore", "state/performance-stats.json"}


@pytest.mark.skipif(os.name == "nt", reason="platform: needs POSIX links")
def test_a_gitignore_that_is_a_link_is_not_written_through(folder, caplog):
    folder.mkdir()
    Path("other").write_text("mine")
    (folder / ".gitignore").symlink_to("../other")
    use(folder)
    assert Path("other").read_text() == "mine"
    assert "git may see" in caplog.text
