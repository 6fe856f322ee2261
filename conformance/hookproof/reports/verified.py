"""What `verify` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hookproof.reports.grid import grid
from hookproof.reports.run_text import grid_text
from hookproof.reports.terminal import paint
from hookproof.reports.verdict import RunVerdict
from hookproof.reports.wording import COLOURS
from hookproof.util.text import one_line, printable

_SHOWN = 20
_HEADLINES = {"pass": "VERIFIED", "warn": "VERIFIED, with omissions", "fail": "REJECTED"}


def what_was_judged(verdict: RunVerdict) -> str:
    run = verdict.run
    hashes = [f"{sha256}  {name}" for name, sha256 in verdict.hashes.items()]
    lines = [_labelled("SHA-256", verdict.sha256), _labelled("Judged", run.plan.subject.name)]
    lines += [_labelled("", line) for line in _first(hashes)]
    for suite, command in verdict.commands().items():
        lines.append(_labelled("Started", f"{suite}: {command}"))
    for system in verdict.systems():
        lines.append(_labelled("System", system))
    return "\n".join([*lines, "", grid_text(grid(run), run.cells), ""])


def verdict_text(bundle: Path, verdict: RunVerdict) -> str:
    headline = f"{_HEADLINES[verdict.tone]}: {bundle}"
    lines = [paint(printable(headline), COLOURS[verdict.tone], bold=True)]
    lines += _problems([*verdict.problems, *_failures(verdict)])
    for ground in verdict.grounds():
        lines.append("  " + _labelled(ground.label, ground.text))
        lines += ["    " + _labelled("", item) for item in ground.first_items()]
    return "\n".join(lines)


def damage_text(bundle: Path, problems: Sequence[str]) -> str:
    headline = paint(printable(f"REJECTED: {bundle}"), "red", bold=True)
    return "\n".join([headline, *_problems(problems), "  It shows nothing."])


def _failures(verdict: RunVerdict) -> Iterator[str]:
    if not verdict.summary.judged:
        yield "it judged nothing"
    failed = [result.id for result in verdict.run.results if result.status == "fail"]
    for name in dict.fromkeys(failed):
        yield f"it records a failure: {name}"


def _problems(problems: Sequence[str]) -> list[str]:
    return [f"  {one_line(problem)}" for problem in _first(problems)]


def _first(lines: Sequence[str]) -> Sequence[str]:
    if len(lines) <= _SHOWN:
        return lines
    return [*lines[:_SHOWN], f"and {len(lines) - _SHOWN:,} more"]


def _labelled(label: str, text: str) -> str:
    return f"{label:<11}{one_line(text)}"
