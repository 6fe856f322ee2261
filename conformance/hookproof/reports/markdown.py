"""A summary for a CI job."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.reports.decisions import Decisions, decisions_by_kind
from hookproof.reports.failures import by_cause
from hookproof.reports.grid import grid, side_by_side, tally
from hookproof.reports.verdict import RunVerdict
from hookproof.reports.wording import tone
from hookproof.util.text import count, one_line, printable

Entry = TypeVar("Entry")

_MARKS = {"pass": "✅", "warn": "⚠️", "fail": "❌"}
_LISTED = 30
# Words in which no renderer sees markup, a link, a mention or an emoji.
_PLAIN = re.compile(r"(?:[A-Za-z0-9 ,;'()-]|: |(?<=\d)\.(?=\d))+")


def markdown_report(verdicts: list[RunVerdict]) -> str:
    parts = []
    if len(verdicts) > 1:
        runs = [verdict.run for verdict in verdicts]
        names = [run.plan.subject.name for run in runs]
        parts.append(_table("", names, side_by_side(runs), _score))
        if kinds := decisions_by_kind(runs):
            parts.append(_table("Who blocks, asks or passes", names, kinds, _decided))
    for verdict in verdicts:
        parts += filter(None, _section(verdict))
    return "\n\n".join(parts) + "\n"


def _section(verdict: RunVerdict) -> Iterator[str]:
    run = verdict.run
    yield f"## {_MARKS[verdict.tone]} {verdict.headline}: {_code(run.plan.subject.name)}"
    yield f"{verdict.summary}. SHA-256 `{verdict.sha256}`"
    yield "\n".join(_grounds(verdict))

    columns = grid(run)
    rows = {str(cell): [column[cell] for column in columns.values()] for cell in run.cells}
    yield _table("Cell", list(columns), rows, _score)
    yield "\n".join(_causes(run))


def _grounds(verdict: RunVerdict) -> Iterator[str]:
    for problem in verdict.problems:
        yield f"- **Rejected**: {_text(problem)}"
    for system in verdict.systems():
        yield f"- **System**: {_text(system)}"
    for ground in verdict.grounds():
        yield f"- **{ground.label}**: {_text(ground.text)}"
        for item in ground.first_items():
            yield f"  - {_code(item)}"


def _causes(run: Run) -> Iterator[str]:
    groups = by_cause(run, "fail", "warn")
    for group in groups[:_LISTED]:
        yield _cause(group)
    if len(groups) > _LISTED:
        yield f"- and {count(len(groups) - _LISTED, 'more cause')}"


def _cause(group: list[Result]) -> str:
    first, *rest = group
    more = f" and {len(rest)} more" if rest else ""
    mismatches = [
        f"{_code(one.what)} expected {_code(one.expected)}, observed {_code(one.observed)}"
        for one in first.mismatches[:2]
    ]
    sent = f"sent {_code(first.sent)}; " if first.sent else ""
    return f"- {_MARKS[first.status]} {_code(first.id)}{more}: {sent}{'; '.join(mismatches)}"


def _table(
    corner: str, columns: list[str], rows: dict[str, list[Entry]], show: Callable[[Entry], str]
) -> str:
    lines = [_row([corner, *map(_code, columns)]), _row(["---"] * (1 + len(columns)))]
    for name, entries in rows.items():
        lines.append(_row([_code(name), *map(show, entries)]))
    return "\n".join(lines)


def _row(texts: list[str]) -> str:
    return "| " + " | ".join(text.replace("|", "¦") for text in texts) + " |"


def _score(summary: Summary) -> str:
    return f"{_MARKS[tone(summary)]} {tally(summary)}" if summary.judged else "-"


def _decided(decisions: Decisions) -> str:
    return f"{_MARKS[decisions.tone]} {decisions.text}" if decisions.text else "-"


def _text(text: str) -> str:
    shown = printable(text)
    return shown if _PLAIN.fullmatch(shown) else _code(text)


def _code(text: str) -> str:
    """A code span, in which nothing is markup, a link or a mention."""
    text = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
