import pytest

from hookproof.suites.loading import load_suite
from hookproof.suites.suite import shipped_suite, suite_names
from hookproof.util.errors import HookproofError
from hookproof.util.paths import SUITES

SPEC = "- `abc` **MUST** One.\n- `b` **SHOULD** Two.\n- `c` **MUST, review-only** Three.\n"


def case(name, *clauses):
    return f'[[case]]\nid = "{name}"\nclause = {list(clauses)}\nstdin = ""\nexpect.exit = 0\n'


@pytest.mark.parametrize("name", suite_names())
def test_a_shipped_suite_passes_the_lint_of_a_folder(name):
    assert load_suite(str(SUITES / name)).files == shipped_suite(name).files


@pytest.mark.parametrize(
    ("more_spec", "more_cases", "fault"),
    [
        ("- `d` **MUST** Four.\n", "", "spec.md:4: clause `d` has no case"),
        ("- `abc` **MUST** Again.\n", "", "spec.md:4: clause `abc` is defined twice"),
        ("- `d` **MAY** Four.\n", "", "spec.md:4: clause `d` is not written as a clause"),
        ("* `d` MUST do it.\n", "", "spec.md:4: clause `d` is not written as a clause"),
        ("", case("z", "c"), "spec.md:3: clause `c` is review-only, but has a case"),
        ("", case("z"), "second.toml:2: the case has no clause"),
        ("", case("z", "abd"), "second.toml:2: the case names the clause `abd`, .* did you mean `abc`"),
        ("", case("x", "abc"), "second.toml:2: the case has the id of a case in another file"),
        ("", case("z", "abc", "b"), "second.toml:2: the case mixes MUST and SHOULD"),
    ],
)
def test_each_fault_is_named_with_its_place(write, more_spec, more_cases, fault):
    files = {
        "suite.toml": 'title = "S"',
        "spec.md": SPEC + more_spec,
        "first.toml": case("x", "abc") + case("y", "b"),
        "second.toml": more_cases,
    }
    with pytest.raises(HookproofError, match=fault):
        load_suite(str(write(files)))
