"""What the benchmarks share: a scratch HOME with stand-in agents, and no agent CLI on PATH."""

from __future__ import annotations

import fcntl
import http.client
import json
import os
import pty
import shutil
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def release_binary() -> str:
    """$MAGUI, or else a fresh release build."""
    if "MAGUI" not in os.environ:
        subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=ROOT, check=True)
    return str(Path(os.environ.get("MAGUI", ROOT / "target/release/magui")).resolve())


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e3


def medians(runs: int, *measures: Callable[[], float]) -> list[float]:
    """The measures take turns, so that a busy moment costs them alike."""
    samples = [[measure() for measure in measures] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*samples)]


class Scratch:
    def __init__(self, root: Path, magui: str) -> None:
        self.root, self.magui, self.project = root, magui, root / "project"
        self.runs = root / ".local/state/magui/runs"
        self.env = {"HOME": str(root), "PATH": str(root / "bin"), "TERM": "xterm-256color"}
        for folder in ("bin", "project", ".config/magui"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for tool in ("sh", "cat", "sleep", "flock", "git"):
            (root / "bin" / tool).symlink_to(shutil.which(tool) or tool)

    def seat(self, agents: int, script: str, reads_prompt: bool = False) -> None:
        """Makes the roster a0, a1 and so on, each of which runs this shell script."""
        (self.root / "bin/stand-in").write_text(f"#!/bin/sh\n{'' if reads_prompt else 'cat >/dev/null'}\n{script}\n")
        (self.root / "bin/stand-in").chmod(0o755)
        tables = "".join(f"[agents.a{n}]\ncommand = 'stand-in'\n" for n in range(agents))
        (self.root / ".config/magui/config.toml").write_text(f"roster = {[f'a{n}' for n in range(agents)]}\n{tables}")

    def call(self, *command: str, stdin: bytes = b"") -> bytes:
        return subprocess.run(command, env=self.env, cwd=self.project, input=stdin, capture_output=True, check=True).stdout

    def run(self, *words: str) -> Any:
        return json.loads(self.call(self.magui, *words, "--json"))

    @contextmanager
    def dashboard(self, *words: str) -> Iterator[Screen]:
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        screen = Screen(ours)
        with subprocess.Popen([self.magui, *words], env=self.env, cwd=self.project, stdin=theirs, stdout=theirs, stderr=theirs,
                              start_new_session=True) as process:
            os.close(theirs)
            screen.pid = process.pid
            try:
                yield screen
            finally:
                process.terminate()
                os.close(ours)

    @contextmanager
    def server(self, *flags: str) -> Iterator[Server]:
        with subprocess.Popen([self.magui, "serve", "--listen", "0", "--allow-unconfined", *flags], env=self.env, cwd=self.project,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            assert process.stdout
            try:
                address = process.stdout.readline().split("//")[1].strip()
                yield Server(process.pid, address, (self.runs.parent / "serve-token").read_text().strip())
            finally:
                process.terminate()


class Server:
    def __init__(self, pid: int, address: str, token: str) -> None:
        self.pid, self.address, self.token = pid, address, token

    def call(self, path: str, method: str, params: dict[str, Any]) -> Any:
        connection = http.client.HTTPConnection(self.address, timeout=120)
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        connection.request("POST", path, body, {"Authorization": f"Bearer {self.token}", "A2A-Version": "1.0"})
        reply = json.load(connection.getresponse())
        connection.close()
        return reply["result"]

    def send(self, path: str, text: str, **metadata: object) -> Any:
        """The task, once it is completed."""
        message = {"messageId": os.urandom(8).hex(), "role": "ROLE_USER", "parts": [{"text": text}], "metadata": metadata}
        task = self.call(path, "SendMessage", {"message": message})["task"]
        assert task["status"]["state"] == "TASK_STATE_COMPLETED", task
        return task


class Screen:
    def __init__(self, terminal: int) -> None:
        self.terminal, self.opened, self.unread = terminal, time.perf_counter(), b""
        self.pid = 0

    def until(self, text: str) -> float:
        """The milliseconds from the start to the end of the next frame that has this text."""
        while b"\x1b[?2026l" not in self.unread.partition(text.encode())[2]:
            self.unread += os.read(self.terminal, 1 << 16)
        self.unread = self.unread.partition(text.encode())[2]
        return (time.perf_counter() - self.opened) * 1e3

    def read_to_end(self) -> None:
        with suppress(OSError):
            while os.read(self.terminal, 1 << 16):
                pass


@contextmanager
def scratch(magui: str) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as root:
        yield Scratch(Path(root).resolve(), magui)
