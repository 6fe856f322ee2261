"""The simulator beside the real Claude Code. The whole protocol suite would take that a minute or more."""

from collections.abc import Iterator
from pathlib import Path

from inputs import hookproof
from timing import Row

_CASES = ["conform", "--suite", "protocol", "--mode", "normal", "-k", "protocol/payload/"]


def rows(folder: Path) -> Iterator[Row]:
    simulated, real = hookproof(*_CASES), hookproof(*_CASES, "--claude", "bundled")
    yield Row(
        "The protocol's cases on what an event holds, simulated", simulated, "through Claude Code", real, 0.1
    )
