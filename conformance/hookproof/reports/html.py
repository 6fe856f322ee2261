"""One self-contained page, and a badge. Jinja escapes all that goes into them."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Undefined
from markupsafe import Markup

from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.evidence.bag import digest
from hookproof.evidence.contents import sources
from hookproof.reports.failures import by_cause, command_for, rerun_command
from hookproof.reports.grid import grid, side_by_side, tally
from hookproof.reports.wording import HEADLINES, Shown, scope, setting, tone, verdict
from hookproof.suites.suite import Clause
from hookproof.util.text import printable


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: value if isinstance(value, Markup | Undefined) else printable(str(value)),
    )
    environment.filters.update(tally=tally, tone=tone, summary=Summary.of)
    return environment.get_template(template).render(headlines=HEADLINES, **values)


def html_report(shown: list[Shown], hash_of: str = "the bundle") -> str:
    runs = [run for run, _, _ in shown]
    sections = [
        {
            "run": run,
            "sha256": sha256,
            "gaps": gaps,
            "verdict": verdict(run, gaps),
            "setting": setting(run),
            "scope": scope(run),
            "sources": {name: digest(data) for name, data in sorted(sources(run).items())},
            "grid": grid(run),
            "launch": _launch_picture(run),
            "coverage": _coverage(run),
            "problems": _problems(run),
        }
        for run, sha256, gaps in shown
    ]
    comparison = side_by_side(runs) if len(runs) > 1 else {}
    return _render("report.html", sections=sections, comparison=comparison, hash_of=hash_of)


def badge(shown: list[Shown]) -> str:
    verdicts = {verdict(run, gaps) for run, _, gaps in shown}
    worst = next(one for one in ("fail", "warn", "pass") if one in verdicts)
    summary = Summary.of(result for run, _, _ in shown for result in run.results)
    text = (
        f"{tally(summary)} passed"
        if worst != "fail"
        else f"{summary.failed} failed"
        if summary.failed
        else "incomplete"
    )
    return _render("badge.svg", verdict=worst, text=text)


def _launch_picture(run: Run) -> dict[str, dict[str, dict[str, dict[str, Any]]]]:
    """By shell, root and spelling: how many launches arrived, and whether that was as expected."""
    picture: dict[str, dict[str, dict[str, dict[str, Any]]]] = {}
    for cell in run.cells:
        for record in run.records.get(cell, []):
            _, _, group, *axes = [*record.id.split("/"), "", "", ""]
            if group in ("grid", "documented"):
                row = picture.setdefault(cell.shell, {}).setdefault(record.root, {})
                spot = row.setdefault(
                    axes[1] if group == "grid" else group, {"runs": 0, "arrived": 0, "wrong": 0}
                )
                spot["runs"] += 1
                spot["arrived"] += record.reached
                spot["wrong"] += not record.as_expected
    return picture


def _coverage(run: Run) -> dict[str, list[tuple[Clause, int, Summary]]]:
    """For each suite's clauses: how many cases prove it, and how they went."""
    proving: dict[tuple[str, str], list[Result]] = {}
    for result in run.results:
        for clause in result.clauses:
            proving.setdefault((result.id.partition("/")[0], clause), []).append(result)
    return {
        suite.name: [
            (clause, len({result.id for result in found}), Summary.of(found))
            for clause in suite.spec
            for found in [proving.get((suite.name, clause.id), [])]
        ]
        for suite in run.plan.suites
    }


def _problems(run: Run) -> list[dict[str, Any]]:
    clauses = {planned.id: planned.clauses for planned in run.plan.cases}
    return [
        {
            "first": group[0],
            "clauses": clauses.get(group[0].id, ()),
            "cells": list(dict.fromkeys(result.cell for result in group)),
            "others": list(dict.fromkeys(result.id for result in group))[1:],
            "rerun": rerun_command(run, command_for(run), group[0]),
        }
        for group in by_cause(run, "fail", "warn", "xfail")
    ]
