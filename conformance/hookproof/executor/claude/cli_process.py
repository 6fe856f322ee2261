"""The Claude Code process, spoken to in the JSON lines of its SDK protocol."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import tempfile
import threading
from typing import Any

from hookproof.executor import process
from hookproof.executor.claude.scripted_model import Json
from hookproof.executor.messages import ExecutorError, Launch

OUTPUT_LIMIT = 256 << 20
ENDED = "ended"  # the type of the last message


class ClaudeProcess:
    """Each line of its output arrives in the inbox as a message, and what cannot be read as an error."""

    def __init__(self, base: str, launch: Launch, inbox: queue.SimpleQueue[Any]) -> None:
        self.name, self._inbox = launch["argv"][0], inbox
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close)
        self._outbox: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        try:
            self._process, self.watch = process.start(
                base,
                launch["argv"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                cwd=launch["cwd"],
                env=launch["env"],
                umask=launch.get("umask", 0o022),
            )
        except (OSError, ValueError) as error:
            self._stderr.close()
            raise ExecutorError(f"cannot start {self.name}: {error}") from None
        for pump in (self._read, self._write):
            threading.Thread(target=pump, daemon=True).start()

    def send(self, message: Json | None) -> None:
        """Never waits, even for a CLI that has stopped reading. None is end-of-file."""
        self._outbox.put(message)

    def failure(self, cause: str) -> ExecutorError:
        said = os.pread(self._stderr.fileno(), 1000, 0).decode(errors="replace").strip()
        return ExecutorError(f"{self.name} {cause}" + (f"; it said {said!r}" if said else ""))

    def close(self) -> None:
        self.send(None)
        process.stop(self._process)
        self._stderr.close()

    def _write(self) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError), self._process.stdin as stdin:
            while (message := self._outbox.get()) is not None:
                stdin.write(json.dumps(message).encode() + b"\n")
                stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout is not None
        left = OUTPUT_LIMIT
        with self._process.stdout as stdout:
            while line := stdout.readline(left):
                left -= len(line)
                self._inbox.put(_message(line) if left else ValueError("more than 256 MiB"))
        self._inbox.put({"type": ENDED})


def _message(line: bytes) -> Json | ValueError:
    with contextlib.suppress(ValueError, RecursionError):
        message = json.loads(line)
        if isinstance(message, dict) and "type" in message:
            return message
    return ValueError(repr(line[:200].decode(errors="replace")))
