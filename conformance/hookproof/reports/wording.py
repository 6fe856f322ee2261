"""Phrases that several reports share."""

from typing import Literal

from hookproof.engine.proof import Proof, System
from hookproof.engine.results import Summary
from hookproof.engine.runner import Run

Tone = Literal["pass", "warn", "fail"]
COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}


def tone(summary: Summary) -> Tone:
    if summary.failed:
        return "fail"
    if summary.warned or summary.xfailed or not summary.judged:
        return "warn"
    return "pass"


def setting(run: Run) -> str:
    where = "in containers" if run.options.containers else "on the machine's own shells"
    return f"{where}, through Claude Code {run.claude.version}" if run.claude else where


def system_text(cell: Proof, system: System) -> str:
    return f"{system.os} {system.architecture}, {cell.shell} {system.shell_version}"


def which_cells(run: Run, cells: list[Proof]) -> str:
    distinct = list(dict.fromkeys(cells))
    if len(distinct) == len(run.cells) > 1:
        return "every cell"
    return ", ".join(map(str, distinct))
