"""The simulator beside the real Claude Code."""

from collections.abc import Iterator
from pathlib import Path

from inputs import hookproof
from timing import Row

_PROTOCOL = ["conform", "--suite", "protocol", "--mode", "normal"]
_PARTS = {"The cases on what an event holds": ["-k", "protocol/payload/"], "The whole protocol suite": []}


def rows(folder: Path) -> Iterator[Row]:
    for name, chosen in _PARTS.items():
        simulated, real = (
            hookproof(*_PROTOCOL, *chosen),
            hookproof(*_PROTOCOL, *chosen, "--claude", "bundled"),
        )
        yield Row(f"{name}, simulated", simulated, "through Claude Code", real, 0.1)
