"""The report for a terminal: a grid of sets by cells, then the failures."""

from collections import Counter
from collections.abc import Iterator
from textwrap import indent

from hookproof.conform.planning import has_a_hook, unclaimed_parts
from hookproof.engine.proof import Proof
from hookproof.engine.results import Result, Status, Summary
from hookproof.engine.runner import Run
from hookproof.reports.failures import by_cause, explain_in
from hookproof.reports.grid import grid, tally
from hookproof.reports.terminal import paint
from hookproof.reports.wording import COLOURS, setting, tone, which_cells
from hookproof.suites.suite import Clause
from hookproof.util.text import count, one_line, printable

_EXPLAINED, _NAMED = 8, 30
_WIDTH = 100


def text_report(run: Run, command: list[str]) -> str:
    summary = Summary.of(run.results)
    parts = [
        paint(printable(f"Judged {run.plan.subject.name} {setting(run)}"), bold=True),
        grid_text(grid(run), run.cells),
        *_problems(run, command, "warn"),
        *_problems(run, command, "fail"),
        "\n".join(_changed_behaviours(run)),
        "\n".join(_reasons(run.results)),
        "\n".join(_refusal_notes(run.results)),
        "\n".join(f"not claimed, so not judged: {printable(part)}" for part in unclaimed_parts(run.plan)),
        paint(str(summary), _colour(summary), bold=True),
    ]
    return "\n\n".join(filter(None, parts))


def grid_text(groups: dict[str, dict[Proof, Summary]], cells: list[Proof]) -> str:
    """One line for each cell. Columns that do not fit go on in another table."""
    margin = max((len(str(cell)) for cell in cells), default=0)
    first_column = [name.ljust(margin) for name in ["", *map(str, cells)]]
    tables: list[list[list[str]]] = []
    used = _WIDTH
    for name, summaries in groups.items():
        heading = one_line(name)
        width = 2 + max(len(text) for text in [heading, *map(tally, summaries.values())])
        if used + width > _WIDTH:
            tables.append([first_column])
            used = margin
        used += width
        scores = [paint(tally(summaries[cell]).rjust(width), _colour(summaries[cell])) for cell in cells]
        tables[-1].append([heading.rjust(width), *scores])
    return "\n\n".join(map(_side_by_side, tables))


def _side_by_side(columns: list[list[str]]) -> str:
    return "\n".join("".join(row) for row in zip(*columns, strict=True))


def _colour(summary: Summary) -> str:
    return COLOURS[tone(summary)]


def _problems(run: Run, command: list[str], status: Status) -> Iterator[str]:
    groups = by_cause(run, status)
    for group in groups[:_EXPLAINED]:
        body = indent(explain_in(run, command, group[0]), "  ")
        yield f"{_headline(run, group)}\n{body}"

    if unexplained := groups[_EXPLAINED:]:
        advice = "Give -k and an id to see it explained."
        if len(unexplained) > _NAMED:
            advice = f"{len(unexplained) - _NAMED} more are not named. {advice}"
        headlines = [_headline(run, group) for group in unexplained[:_NAMED]]
        yield "\n".join([*headlines, advice])


def _headline(run: Run, group: list[Result]) -> str:
    first = group[0]
    label = paint(first.status.upper(), COLOURS[first.status], bold=True)
    others = len({result.id for result in group}) - 1
    more = f", and {count(others, 'more case')} for the same cause" if others else ""
    where = which_cells(run, [result.cell for result in group])
    return f"{label} {printable(first.id)}{more} {paint(f'[{where}]', dim=True)}"


def _changed_behaviours(run: Run) -> Iterator[str]:
    """The protocol suite judges Claude Code, so on the real CLI a failed clause is news of that version."""
    failed = {result.id for result in run.results if result.status == "fail"}
    changed: dict[Clause, list[str]] = {}
    for planned in run.plan.cases:
        if planned.id in failed and not has_a_hook(run.plan, planned):
            for clause in planned.clauses:
                changed.setdefault(clause, []).append(planned.id)
    if run.claude and changed:
        from hookproof.claude.protocol.events import PINNED

        heading = f"Claude Code {run.claude.version} departs from what was measured up to {PINNED}:"
        yield paint(heading, bold=True)
        for clause, names in changed.items():
            yield "\n      ".join([f"  {clause.id}: {clause.text}", *names])


def _refusal_notes(results: list[Result]) -> Iterator[str]:
    held: dict[str, list[str]] = {}
    for result in results:
        if result.status == "pass" and result.refused:
            held.setdefault(result.refused, []).append(result.id)
    for refused, names in list(held.items())[:_EXPLAINED]:
        others = len(set(names)) - 1
        more = f" and {count(others, 'more case')}" if others else ""
        yield f"note: {printable(names[0])}{more} held, though {refused}"


def _reasons(results: list[Result]) -> Iterator[str]:
    labels = {"skip": "skipped", "xfail": "failed as known"}
    reasons = Counter((one.status, one.reason) for one in results if one.reason).most_common()
    for (status, reason), number in reasons[:_EXPLAINED]:
        yield paint(f"{number} {labels[status]}: {printable(reason)}", dim=True)
    if rest := sum(number for _, number in reasons[_EXPLAINED:]):
        yield paint(f"{rest} for other reasons, which --format jsonl gives", dim=True)
