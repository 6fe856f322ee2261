"""What writing a file and feeding a process have in common."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from hookproof.executor.messages import Runs

CHUNK = 1 << 18

# A file cannot be executed while any process has it open for writing, and a child holds every thread's
# descriptors until it executes. So programs are written, and children started, one at a time.
spawning = threading.Lock()


def writing(mode: int) -> contextlib.AbstractContextManager[object]:
    """Hold this while a file that gets this mode is open for writing."""
    return spawning if mode & 0o111 else contextlib.nullcontext()


def chunks(content: Runs) -> Iterator[bytes]:
    for text, times in content:
        unit = text.encode(errors="surrogateescape")
        batch = max(1, CHUNK // max(1, len(unit)))
        for done in range(0, times if unit else 0, batch):
            yield unit * min(batch, times - done)
