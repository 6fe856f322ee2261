import pytest

from hookproof.suites.lint import lint
from hookproof.suites.suite import Suite, shipped_suite, suite_names

SPEC = "- `a` **MUST** One.\n- `b` **SHOULD** Two.\n- `c` **MUST, review-only** Three.\n"


def case(name, *clauses):
    return f'[[case]]\nid = "{name}"\nclause = {list(clauses)}\nstdin = ""\nexpect.exit = 0\n'


@pytest.mark.parametrize("name", suite_names())
def test_shipped_suite_is_clean(name):
    assert lint(shipped_suite(name)) == []


@pytest.mark.parametrize(
    ("more_spec", "more_cases", "faults"),
    [
        ("", "", []),
        ("- `d` **MUST** Four.\n", "", ["clause d has no case"]),
        ("- `a` **MUST** Again.\n", "", ["clause a is defined 2 times"]),
        ("- `d` **MAY** Four.\n", "", ["clause d is not written as a clause"]),
        ("", case("z", "c"), ["clause c is review-only but has a case"]),
        ("", case("z"), ["case s/z has no clause"]),
        ("", case("z", "d"), ["case s/z names the unknown clause d"]),
        ("", case("x", "a"), ["case s/x is defined 2 times"]),
        ("", case("z", "a", "b"), ["case s/z mixes MUST and SHOULD"]),
    ],
)
def test_each_fault_is_named(more_spec, more_cases, faults):
    files = {
        "suite.toml": 'title = "S"',
        "spec.md": SPEC + more_spec,
        "first.toml": case("x", "a") + case("y", "b"),
        "second.toml": more_cases,
    }
    assert lint(Suite("s", {name: text.encode() for name, text in files.items()})) == faults
