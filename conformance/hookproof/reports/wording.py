"""Phrases that several reports share."""

from collections.abc import Sequence
from typing import Literal

from hookproof.engine.results import Summary
from hookproof.engine.runner import Run

# A run, the hash that names it, and how it is incomplete.
Shown = tuple[Run, str, list[str]]
Verdict = Literal["pass", "warn", "fail"]
HEADLINES = {"pass": "Passed", "warn": "Passed with warnings", "fail": "Failed"}


def tone(summary: Summary) -> Verdict:
    return (
        "fail"
        if summary.failed
        else "warn"
        if summary.warned or summary.xfailed or not summary.judged
        else "pass"
    )


def verdict(run: Run, gaps: Sequence[str]) -> Verdict:
    summary = Summary.of(run.results)
    return tone(summary) if summary.holds and not gaps else "fail"


def setting(run: Run) -> str:
    where = "in containers" if run.options.containers else "on the machine's own shells"
    return f"{where}, through Claude Code {run.claude.version}" if run.claude else where


def scope(run: Run) -> str:
    plan = run.plan
    names = [suite.name for suite in plan.suites]
    parts = [
        f"{'suites' if len(names) > 1 else 'suite'} {', '.join(names)}"
        if names
        else "hookproof's checks and trials, and its own cases"
    ]
    parts += [f"only set {', '.join(plan.sets)}"] if plan.sets else []
    parts += [f"only cases that match -k {plan.keyword}"] if plan.keyword else []
    return "; ".join([*parts, "SHOULDs count as MUSTs"] if run.options.strict else parts)
