"""Check that a suite's spec and its cases account for each other."""

import re
from collections import Counter
from collections.abc import Iterator

from hookproof.suites.suite import Suite

_MEANT_AS_CLAUSE = re.compile(r"^\s*[-*] `([^`]+)` \*\*", re.MULTILINE)


def lint(suite: Suite) -> list[str]:
    return [*_spec_faults(suite), *_case_faults(suite)]


def _spec_faults(suite: Suite) -> Iterator[str]:
    for name, times in Counter(_MEANT_AS_CLAUSE.findall(suite.files["spec.md"].decode())).items():
        if name not in suite.clauses:
            yield f"clause {name} is not written as a clause"
        elif times > 1:
            yield f"clause {name} is defined {times} times"
    tried = {name for case in suite.cases() for name in case.clauses}
    for clause in suite.clauses.values():
        if clause.review_only and clause.id in tried:
            yield f"clause {clause.id} is review-only but has a case"
        elif not clause.review_only and clause.id not in tried:
            yield f"clause {clause.id} has no case"


def _case_faults(suite: Suite) -> Iterator[str]:
    for name, times in Counter(case.id for case in suite.cases()).items():
        if times > 1:
            yield f"case {name} is defined {times} times"
    for case in suite.cases():
        if not case.clauses:
            yield f"case {case.id} has no clause"
        for name in sorted(set(case.clauses) - suite.clauses.keys()):
            yield f"case {case.id} names the unknown clause {name}"
        if len({suite.clauses[name].level for name in case.clauses if name in suite.clauses}) > 1:
            yield f"case {case.id} mixes MUST and SHOULD"
