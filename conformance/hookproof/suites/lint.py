"""Check that a spec and its cases account for each other."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from hookproof.cases.case import Case
from hookproof.suites.suite import CaseSource, Clause, Spec
from hookproof.util.errors import HookproofError

_MEANT_AS_CLAUSE = re.compile(r"^[ \t]*[-*+] +`([^`\n]+)`:? +(?:\*\*|MUST|SHOULD)", re.MULTILINE)
_FORM = "- `id` **MUST** One sentence. (Or **SHOULD**; the id has letters, digits, `.`, `-` and `_`.)"
_MOST_SHOWN = 20


def lint(spec: Spec, sources: Sequence[CaseSource], *, each_case_needs_a_clause: bool) -> None:
    """Raise one error that names the faults, each with its file and line."""
    faults = [*_case_faults(spec, sources, each_case_needs_a_clause), *_spec_faults(spec, sources)]
    faults = list(dict.fromkeys(faults))
    if len(faults) > _MOST_SHOWN:
        faults[_MOST_SHOWN:] = [f"and {len(faults) - _MOST_SHOWN:,} more"]
    if faults:
        raise HookproofError("\n".join(faults))


def _spec_faults(spec: Spec, sources: Sequence[CaseSource]) -> Iterator[str]:
    tried = {name for source in sources for case in source.cases for name in case.clauses}
    seen = set()
    for item in _MEANT_AS_CLAUSE.finditer(spec.text):
        name = item[1]
        clause = spec.clauses.get(name)
        if clause is None:
            fault = f"is not written as a clause: {_FORM}"
        elif name in seen:
            fault = "is defined twice"
        elif clause.review_only and name in tried:
            fault = "is review-only, but has a case"
        elif not clause.review_only and name not in tried:
            fault = f"has no case: write one, or mark it **{clause.level}, review-only**"
        else:
            seen.add(name)
            continue
        line = spec.text.count("\n", 0, item.start()) + 1
        yield f"{spec.origin}:{line}: clause `{name}` {fault}"


def _case_faults(spec: Spec, sources: Sequence[CaseSource], needs_a_clause: bool) -> Iterator[str]:
    times = Counter(case.id for source in sources for case in source.cases)
    for source in sources:
        for case in source.cases:
            faults = list(_clause_faults(case, spec.clauses))
            if times[case.id] > 1:
                faults.append("has the id of a case in another file")
            if needs_a_clause and not case.clauses:
                faults.append('has no clause: add `clause = "ID"`')
            for fault in faults:
                yield f"{source.origin}:{source.line_of(case)}: the case {fault}"


def _clause_faults(case: Case, clauses: Mapping[str, Clause]) -> Iterator[str]:
    for name in case.clauses:
        if name not in clauses:
            near = get_close_matches(name, clauses, n=1)
            advice = f"; did you mean `{near[0]}`?" if near else ""
            yield f"names the clause `{name}`, which spec.md does not have{advice}"
    if len({clauses[name].level for name in case.clauses if name in clauses}) > 1:
        yield "mixes MUST and SHOULD: make it two cases"
