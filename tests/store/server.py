"""A real Valkey or Redis server on loopback."""

import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """A context manager. `options` come after `--appendonly yes`, so they can undo it."""

    _READY = "Ready to accept"

    def __init__(self, folder, *options):
        program = shutil.which("valkey-server") or shutil.which("redis-server")
        if program is None:
            pytest.skip("needs valkey-server or redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._log = folder / f"server-{self.port}.log"
        self._command = [program, "--port", str(self.port), "--bind", "127.0.0.1", "--dir", str(folder)]
        self._command += ["--logfile", str(self._log), "--save", "", "--appendonly", "yes", *options]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        self._log.write_text("")
        self.process = subprocess.Popen(self._command)
        while self._READY not in self._log.read_text():
            assert self.process.poll() is None, self._log.read_text()
            time.sleep(0.005)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def frozen(self):
        """It keeps its sockets open, and answers nothing."""
        if not hasattr(signal, "SIGSTOP"):
            pytest.skip("platform: needs SIGSTOP")
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def client(self, **options):
        return redis.Redis.from_url(self.url, protocol=2, **options)


class Sentinel(Server):
    """One that watches a primary. `settings` are the lines of its configuration file."""

    _READY = "+monitor"

    def __init__(self, folder, *settings):
        super().__init__(folder, "--appendonly", "no", "--sentinel")
        file = folder / f"sentinel-{self.port}.conf"
        file.write_text("\n".join(settings) + "\n")
        self._command.insert(1, str(file))
