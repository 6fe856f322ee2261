"""A summary for a CI job."""

import re
from collections.abc import Iterable, Iterator

from hookproof.engine.results import Summary
from hookproof.reports.failures import by_cause
from hookproof.reports.grid import grid, side_by_side, tally
from hookproof.reports.wording import HEADLINES, Shown, scope, setting, tone, verdict
from hookproof.util.text import count, printable

_MARKS = {"pass": "✅", "warn": "⚠️", "fail": "❌"}
_LISTED = 30


def markdown_report(shown: list[Shown]) -> str:
    runs = [run for run, _, _ in shown]
    comparison = _table(["", *(_code(run.plan.subject.name) for run in runs)], side_by_side(runs).items())
    return (
        "\n\n".join([comparison] * (len(runs) > 1) + [part for one in shown for part in _section(one)]) + "\n"
    )


def _section(shown: Shown) -> Iterator[str]:
    run, sha256, gaps = shown
    outcome = verdict(run, gaps)
    yield f"## {_MARKS[outcome]} {HEADLINES[outcome]}: {_code(run.plan.subject.name)}"
    yield f"{Summary.of(run.results)}, {setting(run)}. Against {_code(scope(run))}. SHA-256 `{sha256}`"
    yield from map(_code, gaps)
    columns = grid(run)
    rows = ((str(cell), [column[cell] for column in columns.values()]) for cell in run.cells)
    yield _table(["Cell", *map(_code, columns)], rows)
    causes = by_cause(run, "fail", "warn")
    lines = [
        f"- {_MARKS[tone(Summary.of([first]))]} {_code(first.id)}{f' and {len(rest)} more' * bool(rest)}: "
        + "; ".join(
            f"{_code(one.what)} expected {_code(one.expected)}, observed {_code(one.observed)}"
            for one in first.mismatches[:2]
        )
        for first, *rest in causes[:_LISTED]
    ]
    if len(causes) > _LISTED:
        lines.append(f"- and {count(len(causes) - _LISTED, 'more cause')}")
    if lines:
        yield "\n".join(lines)


def _table(head: list[str], rows: Iterable[tuple[str, list[Summary]]]) -> str:
    body = [
        [_code(name), *(f"{_MARKS[tone(one)]} {tally(one)}" if one.judged else "-" for one in row)]
        for name, row in rows
    ]
    lines = [head, ["---"] * len(head), *body]
    return "\n".join("| " + " | ".join(text.replace("|", "¦") for text in line) + " |" for line in lines)


def _code(text: str) -> str:
    """A code span, in which nothing is markup, a link or a mention."""
    text = printable(text).replace("\n", "\\n")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
