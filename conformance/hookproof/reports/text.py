"""The report for a terminal: a grid of sets by cells, then the failures."""

from collections import Counter
from collections.abc import Iterator
from textwrap import indent

from hookproof.conform.planning import has_a_hook
from hookproof.engine.proof import Proof
from hookproof.engine.results import Result, Status, Summary
from hookproof.engine.runner import Run
from hookproof.reports.failures import by_cause, explain, rerun_command
from hookproof.reports.grid import grid, tally
from hookproof.reports.terminal import paint
from hookproof.reports.wording import setting, tone
from hookproof.suites.suite import Clause
from hookproof.util.text import count, printable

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
        paint(str(summary), _colour(summary), bold=True),
    ]
    return "\n\n".join(filter(None, parts))


def grid_text(groups: dict[str, dict[Proof, Summary]], cells: list[Proof]) -> str:
    """One line for each cell. Columns that do not fit go on in another table."""
    margin = max((len(str(cell)) for cell in cells), default=0)
    tables: list[list[str]] = []
    used = _WIDTH
    for name, summaries in groups.items():
        width = 2 + max(map(len, [printable(name), *map(tally, summaries.values())]))
        if used + width > _WIDTH:
            tables.append([" " * margin, *(str(cell).ljust(margin) for cell in cells)])
            used = margin
        used += width
        column = [paint(tally(summaries[cell]).rjust(width), _colour(summaries[cell])) for cell in cells]
        tables[-1] = [a + b for a, b in zip(tables[-1], [printable(name).rjust(width), *column], strict=True)]
    return "\n\n".join("\n".join(table) for table in tables)


def _colour(summary: Summary) -> str:
    return {"pass": "green", "warn": "yellow", "fail": "red"}[tone(summary)]


def _problems(run: Run, command: list[str], status: Status) -> Iterator[str]:
    jobs = {planned.id: planned for planned in run.plan.cases}
    groups = by_cause(run, status)
    label = paint(status.upper(), "red" if status == "fail" else "yellow", bold=True)

    def headline(group: list[Result]) -> str:
        cells = list(dict.fromkeys(result.cell for result in group))
        where = "every cell" if len(cells) == len(run.cells) > 1 else ", ".join(map(str, cells))
        others = len({result.id for result in group}) - 1
        more = f", and {count(others, 'more case')} for the same cause" if others else ""
        return f"{label} {printable(group[0].id)}{more} {paint(f'[{where}]', dim=True)}"

    for first, *rest in groups[:_EXPLAINED]:
        body = explain(first, jobs.get(first.id), rerun_command(run, command, first))
        yield f"{headline([first, *rest])}\n{indent(body, '  ')}"
    if unexplained := groups[_EXPLAINED:]:
        hidden = max(0, len(unexplained) - _NAMED)
        advice = f"{hidden} more are not named. " * bool(hidden) + "Give -k and an id to see it explained."
        yield "\n".join([*map(headline, unexplained[:_NAMED]), advice])


def _changed_behaviours(run: Run) -> Iterator[str]:
    """The protocol suite judges the host, so on the real CLI a failed clause is news about that version."""
    failed = {result.id for result in run.results if result.status == "fail"}
    changed: dict[Clause, list[str]] = {}
    for planned in run.plan.cases:
        for clause in planned.clauses if planned.id in failed and not has_a_hook(run.plan, planned) else ():
            changed.setdefault(clause, []).append(planned.id)
    if run.claude and changed:
        from hookproof.claude.protocol.events import PINNED

        yield paint(
            f"Claude Code {run.claude.version} departs from what was measured up to {PINNED}:", bold=True
        )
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
