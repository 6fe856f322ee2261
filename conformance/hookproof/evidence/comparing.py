"""What differs between two runs."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from hookproof.backends.backend import SHELLS, Cell
from hookproof.engine.proof import Proof
from hookproof.engine.results import Status
from hookproof.engine.runner import Run
from hookproof.evidence.fingerprints import suite_sha256
from hookproof.evidence.grounds import judged_hashes
from hookproof.project.recorded import recorded_project
from hookproof.reports.wording import system_text, which_cells


class StatusChange(NamedTuple):
    id: str
    was: Status
    now: Status


def cell_of(proof: Proof) -> Cell:
    """The cell to ask for to get this one again. A patch release of Python is no other cell."""
    shell = proof.shell if proof.shell in SHELLS else None  # any other is a machine's or an image's own
    return Cell(shell, proof.mode, proof.minor_python)


def changed_statuses(
    old: Run, new: Run, asked: Callable[[Proof], Cell] = cell_of
) -> dict[StatusChange, list[Proof]]:
    """For each case that both ran and whose status differs: the cells in which it does."""
    before = {(result.id, asked(result.cell)): result.status for result in old.results}
    changed: dict[StatusChange, list[Proof]] = {}
    for result in new.results:
        was = before.get((result.id, asked(result.cell)), result.status)
        if was != result.status:
            changed.setdefault(StatusChange(result.id, was, result.status), []).append(result.cell)
    return changed


def differences(old: Run, new: Run) -> Iterator[str]:
    for change, cells in changed_statuses(old, new).items():
        yield f"{change.id}: {change.was} -> {change.now} [{which_cells(new, cells)}]"

    yield from changed_entries(_inputs(old), _inputs(new))

    before, after = _settings(old), _settings(new)
    for name in before:
        if name in after and before[name] != after[name]:
            yield f"{name}: {before[name]} -> {after[name]}"


def changed_entries(before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[str]:
    for name in sorted(before.keys() | after.keys()):
        if name not in before:
            yield f"{name}: added"
        elif name not in after:
            yield f"{name}: removed"
        elif before[name] != after[name]:
            yield f"{name}: changed"


def _inputs(run: Run) -> Mapping[str, object]:
    project = recorded_project(run.plan)
    rules_off = project.terms.rules_off if project and project.terms else []
    return {
        **judged_hashes(run),
        **{f"suite {suite.name}": suite_sha256(suite) for suite in run.plan.suites},
        **{f"cell {cell} ({cell.driver})": None for cell in run.cells},
        **{f"case {planned.id}": None for planned in run.plan.cases},
        **{f"ignored rule {rule}": None for rule in rules_off},
    }


def _settings(run: Run) -> dict[str, str]:
    return {
        "Claude Code": run.claude.version if run.claude else "none",
        "--strict": "on" if run.options.strict else "off",
        **{f"system of {cell}": system_text(cell, system) for cell, system in run.systems.items()},
    }
