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

COLUMNS = ["Work", "Time", "Peak MiB", "Compared with", "Its time", "Ratio", "Target", "Turns"]
_NEEDS_NO_WARM_UP = 1.0  # seconds; beside these, a cold start and the wrapper for the peak are lost


class FailedError(Exception):
    """A command did not end as it should, so its time would mean nothing."""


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
            raise FailedError(
                f"{self.argv} exited {done.returncode}:\n{(done.stdout + done.stderr).decode()[-3000:]}"
            )
        return elapsed

    def seconds_and_peak(self) -> tuple[float, float]:
        """The peak is that of the largest process in its tree, in MiB."""
        reader, writer = os.pipe()
        wrapper = (sys.executable, "-IS", measure.__file__, str(writer), "-1", str(self.argv[0]))
        with open(reader, "rb") as report:
            try:
                seconds = self.seconds(wrapper, (writer,))
            finally:
                os.close(writer)
            return seconds, int(report.read()) / 1024


@dataclass
class Row:
    name: str
    ours: Command
    against: str
    baseline: Command
    target: float | str = ""  # the highest ratio that is wanted, or any other aim in words

    def measure(self, budget: float) -> list[str]:
        """Medians of runs that take turns until the budget of seconds is spent."""
        start = time.perf_counter()
        first, peak = self.ours.seconds_and_peak()
        pairs = [(first if first > _NEEDS_NO_WARM_UP else self.ours.seconds(), self.baseline.seconds())]
        while time.perf_counter() - start + sum(pairs[-1]) < budget * (1 if len(pairs) >= 3 else 6):
            pairs.append((self.ours.seconds(), self.baseline.seconds()))
        ours, baseline = (statistics.median(times) for times in zip(*pairs, strict=True))
        ratio = round(ours / baseline, 2)
        times = [_time(ours), f"{peak:.0f}", self.against, _time(baseline)]
        return [self.name, *times, f"{ratio:.2f}", self._aim(ratio), str(len(pairs))]

    def _aim(self, ratio: float) -> str:
        if isinstance(self.target, str):
            return self.target
        return f"{self.target:g}" if ratio <= self.target else f"{self.target:g}, **missed**"


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"
