"""Time whole processes, side by side."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from hookproof.executor import measure


@dataclass
class Command:
    argv: list[str | Path]
    stdin: bytes = b""
    cwd: Path | None = None
    env: dict[str, str] = field(default_factory=dict)
    exits: int = 0
    before: Callable[[], object] | None = None  # not timed

    def seconds(self, wrapper: tuple[str, ...] = (), pass_fds: tuple[int, ...] = ()) -> float:
        if self.before:
            self.before()
        env = {**os.environ, **self.env}
        start = time.perf_counter()
        done = subprocess.run(
            [*wrapper, *self.argv],
            input=self.stdin,
            capture_output=True,
            cwd=self.cwd,
            env=env,
            pass_fds=pass_fds,
        )
        elapsed = time.perf_counter() - start
        if done.returncode != self.exits:
            raise SystemExit(
                f"{self.argv} exited {done.returncode}:\n{(done.stdout + done.stderr).decode()[-3000:]}"
            )
        return elapsed

    def peak_mib(self) -> float:
        """Of the largest process in its tree. Also serves as the warm-up."""
        reader, writer = os.pipe()
        with open(reader, "rb") as report:
            self.seconds(
                (sys.executable, "-IS", measure.__file__, str(writer), "-1", str(self.argv[0])), (writer,)
            )
            os.close(writer)
            return int(report.read()) / 1024


@dataclass
class Row:
    name: str
    ours: Command
    against: str
    baseline: Command
    target: str = ""

    def measure(self, budget: float) -> list[str]:
        """Medians of runs that take turns until the budget of seconds is spent."""
        peak, pairs, start = self.ours.peak_mib(), [], time.perf_counter()
        while not pairs or time.perf_counter() < start + budget * (1 if len(pairs) >= 3 else 10):
            pairs.append((self.ours.seconds(), self.baseline.seconds()))
        ours, baseline = (statistics.median(times) for times in zip(*pairs, strict=True))
        ratio = f"{ours / baseline:.2f}"
        times = [_time(ours), f"{peak:.0f}", self.against, _time(baseline)]
        return [self.name, *times, ratio, self.target, str(len(pairs))]


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
