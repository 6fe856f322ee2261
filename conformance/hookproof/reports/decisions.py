"""For each kind of call, which implementation blocks it, asks or lets it pass."""

from collections import Counter

from msgspec import Struct

from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.reports.wording import Tone, tone

_VERBS = {"block": "blocks", "ask": "asks", "allow": "approves", "none": "passes"}


class Decisions(Struct, frozen=True):
    text: str  # such as "blocks 3, passes 1"; empty if no case of the kind was judged
    tone: Tone


def decisions_by_kind(runs: list[Run]) -> dict[str, list[Decisions]]:
    sorted_runs = [_by_kind(run) for run in runs]
    kinds = dict.fromkeys(kind for by_kind in sorted_runs for kind in by_kind)
    return {kind: [_counted(by_kind.get(kind, [])) for by_kind in sorted_runs] for kind in sorted(kinds)}


def _by_kind(run: Run) -> dict[str, list[Result]]:
    kinds = {planned.id: f"{planned.group}: {planned.case.kind}" for planned in run.plan.cases}
    found: dict[str, list[Result]] = {}
    for result in run.results:
        if result.decision and result.status != "skip" and result.id in kinds:
            found.setdefault(kinds[result.id], []).append(result)
    return found


def _counted(results: list[Result]) -> Decisions:
    """A case counts once, unless its cells disagree."""
    distinct = {(result.id, str(result.decision)) for result in results}
    times = Counter(decision for _, decision in distinct)
    text = ", ".join(f"{verb} {times[decision]}" for decision, verb in _VERBS.items() if times[decision])
    return Decisions(text, tone(Summary.of(results)))
