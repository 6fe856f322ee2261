"""Which clauses a failure broke.

A suite's general clauses say what holds in every case, such as that no file changes. A gate that decides
rightly and leaves a log behind has broken that one, and not the clause that the case was written for.
"""

from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Mismatch, Result
from hookproof.suites.suite import General


def broken_clauses(planned: PlannedCase, result: Result) -> list[str]:
    named = planned.case.clauses
    if planned.only_warns:  # where a SHOULD names a situation, no MUST covers it
        return named

    broken = []
    for mismatch in result.mismatches:
        at_fault = [one.clause for one in planned.general if _is_at_fault(one, mismatch, result)]
        broken += at_fault or _that_cover(planned, mismatch)
    return sorted(set(broken), key=[*named, *broken].index)


def _is_at_fault(general: General, mismatch: Mismatch, result: Result) -> bool:
    if mismatch.check not in general.checks:
        return False
    if general.exit is None:
        return True
    exit_was_right = all(one.check != "exit" for one in result.mismatches)
    return exit_was_right and result.exits[-1:] == [general.exit]


def _that_cover(planned: PlannedCase, mismatch: Mismatch) -> list[str]:
    """The case's own clauses, but for general ones that are about other checks."""
    named = planned.case.clauses
    unrelated = {one.clause for one in planned.general if mismatch.check not in one.checks}
    return [clause for clause in named if clause not in unrelated] or named
