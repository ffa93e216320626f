"""What the tests of the built programs share."""

import json
import os
import signal
import socket
import struct
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
CORPUS = SOURCE / "tests/corpus"
BUILD = Path(os.environ.get("SHADERD_BUILD_DIR", SOURCE / "build"))
PATIENCE = 120  # seconds


def wait_until(condition: Callable[[], object]) -> None:
    limit = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > limit:
            raise TimeoutError
        time.sleep(0.01)


class SiteTestCase(unittest.TestCase):
    """Gives each test a directory in which the user's daemon has its socket and cache."""

    def setUp(self) -> None:
        self.site = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="shaderd-", dir="/tmp")))
        self.env = os.environ | {"XDG_RUNTIME_DIR": str(self.site), "XDG_CACHE_HOME": str(self.site / "cache")}
        self.socket = self.site / "shaderd/shaderd.sock"
        self.addCleanup(self.stop_daemon)

    def daemon(self) -> int | None:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(self.socket)) != 0:
                return None
            return int(struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])

    def stop_daemon(self, how: signal.Signals = signal.SIGTERM) -> None:
        if not (pid := self.daemon()):
            return
        executable = Path(f"/proc/{pid}/exe")
        os.kill(pid, how)
        wait_until(lambda: not executable.exists())

    def call(self, *command: str | Path, expect: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(command, env=self.env, cwd=self.site, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, expect, done.stdout + done.stderr)
        return done

    def shaderctl(self, *arguments: str | Path, expect: int = 0) -> subprocess.CompletedProcess[str]:
        return self.call(BUILD / "bin/shaderctl", *arguments, expect=expect)

    def lines(self, *arguments: str | Path, expect: int = 0) -> list[Any]:
        output = self.shaderctl(*arguments, "--json", expect=expect).stdout
        return [json.loads(line) for line in output.splitlines()]
