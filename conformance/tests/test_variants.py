"""A reference with one fault put in must fail a case of the clause that the fault breaks.

`variants/<suite>.toml` has a table for each variant:

    [ignores-edit]
    clause = "event.tools"
    edits = [['("Write", "Edit")', '("Write",)']]  # each old text occurs exactly once in the reference

`source` gives a whole script instead of edits. `only_optimized = true` marks a fault that shows only
under -O, `case` narrows the cases to those whose id holds it, and `timeout` cuts a hang short.
"""

import re
import tomllib
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.conform.implementation import load_implementation
from hookproof.conform.planning import plan_suites
from hookproof.engine.options import Options
from hookproof.engine.runner import run_plan
from hookproof.suites.suite import shipped_suite


class Variant(msgspec.Struct, forbid_unknown_fields=True):
    clause: str
    edits: list[tuple[str, str]] = []
    source: str | None = None
    only_optimized: bool = False
    case: str = ""
    timeout: float | None = None

    def of(self, suite):
        reference = load_implementation(None, [suite])
        script = suite.manifest.script
        source = reference.files[script].decode() if self.source is None else self.source
        for old, new in self.edits:
            assert source.count(old) == 1, f"{script} holds {old!r} {source.count(old)} times"
            source = source.replace(old, new)
        compile(source, script, "exec")
        return replace(reference, files={**reference.files, script: source.encode()})


VARIANTS = [
    pytest.param(table.stem, msgspec.convert(fields, Variant), id=f"{table.stem}/{name}")
    for table in sorted(Path(__file__).with_name("variants").glob("*.toml"))
    for name, fields in tomllib.loads(table.read_text(encoding="utf-8")).items()
]


@pytest.mark.parametrize(("name", "variant"), VARIANTS)
def test_variant_is_caught(name, variant):
    suite = shipped_suite(name)
    plan = plan_suites(variant.of(suite), [suite])
    cases = [one for one in plan.cases if variant.clause in one.case.clauses and variant.case in one.id]
    assert cases, f"no case proves {variant.clause}"
    strict = suite.clauses[variant.clause].level == "SHOULD"
    options = Options(exit_first=True, strict=strict, timeout=variant.timeout)

    def failures(mode, chosen):
        run = run_plan(replace(plan, cases=chosen), [Cell(mode=mode)], options, lambda _: None)
        return [result for result in run.results if result.status == "fail"]

    caught = failures("optimized" if variant.only_optimized else "normal", cases)
    assert caught, f"it passes all {len(cases)} cases of {variant.clause}"
    assert not re.search(r"NameError|UnboundLocalError|ImportError", caught[0].stderr), "the edit is broken"
    if variant.only_optimized:
        assert not failures("normal", [planned for planned in cases if planned.id == caught[0].id])
