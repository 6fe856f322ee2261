"""What differs between two runs."""

from collections.abc import Iterator, Mapping

from hookproof.backends.backend import Cell
from hookproof.engine.proof import Proof
from hookproof.engine.results import Status
from hookproof.engine.runner import Run
from hookproof.evidence.contents import sources


def cell_of(proof: Proof) -> Cell:
    """The cell to ask for to get this one again. A patch release of Python is no other cell."""
    return Cell(proof.shell, proof.mode, proof.minor_python)


def changed_statuses(old: Run, new: Run) -> dict[tuple[str, Status, Status], list[str]]:
    """For each case that both ran and whose status differs: the cells in which it does."""
    before = {(result.id, cell_of(result.cell)): result.status for result in old.results}
    changed: dict[tuple[str, Status, Status], list[str]] = {}
    for result in new.results:
        was = before.get((result.id, cell_of(result.cell)), result.status)
        if was != result.status:
            changed.setdefault((result.id, was, result.status), []).append(str(result.cell))
    return changed


def differences(old: Run, new: Run) -> Iterator[str]:
    for (name, was, now), cells in changed_statuses(old, new).items():
        where = "every cell" if len(cells) == len(new.cells) > 1 else ", ".join(cells)
        yield f"{name}: {was} -> {now} [{where}]"
    before, after = _inputs(old), _inputs(new)
    for name in sorted(before.keys() | after.keys()):
        if name not in before or name not in after:
            yield f"{name}: {'added' if name in after else 'removed'}"
        elif before[name] != after[name]:
            both = f": {before[name]} -> {after[name]}" if isinstance(after[name], str) else ": changed"
            yield name + both


def _inputs(run: Run) -> Mapping[str, object]:
    return {
        **sources(run),
        **{f"suite {suite.name}": dict(suite.files) for suite in run.plan.suites},
        **{f"cell {cell} ({cell.driver})": None for cell in run.cells},
        **{f"case {planned.id}": None for planned in run.plan.cases},
        "Claude Code": run.claude.version if run.claude else "none",
        "--strict": "on" if run.options.strict else "off",
    }
