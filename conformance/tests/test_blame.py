"""A failure names the clauses that it broke and no others, and shows what was sent."""

import pytest

SKIP = "echo '[spec-gate] skip: always' >&2"
BLOCK = "echo 'write SPEC.md' >&2; exit 2"


def judged(hookproof, hook, case, *flags):
    suite = case.partition("/")[0]
    return hookproof("conform", hook, "--suite", suite, "-k", case, "--mode", "normal", *flags)


@pytest.mark.parametrize(
    ("gate", "case", "broken"),
    [
        (SKIP, "gate/write", ["event.edits", "outcome.block"]),
        (f"touch log; {BLOCK}", "gate/write", ["outcome.read-only"]),
        (f"touch log; {SKIP}", "gate/write", ["event.edits", "outcome.block", "outcome.read-only"]),
        ("echo no >&2; exit 2", "gate/edit-is-blocked/deletion", ["outcome.block"]),
        ("true", "gate/edit-passes/src-old", ["outcome.pass"]),
        (BLOCK, "gate/edit-passes/src-old", ["event.edits"]),
        (f"touch log; {BLOCK}", "gate/notebook/below-src", ["event.notebook"]),
    ],
)
def test_a_gate_is_blamed_for_what_it_did(hookproof, write, gate, case, broken):
    hook = write({"gate.sh": gate}) / "gate.sh"
    assert [one["broken"] for one in judged(hookproof, hook, case, "--format", "jsonl").cases] == [broken]


@pytest.mark.parametrize(
    ("script", "broken"),
    [
        ("true", ["event.tools", "outcome.formatted"]),
        (r"""printf '{\n    "Zq7x": 1\n}\n' > new; mv new data/a.json""", ["output.layout"]),
        (r"""printf '{\n  "Zq7x": 1\n}\n' > data/a.json""", ["write.atomic"]),
    ],
)
def test_a_formatter_is_blamed_for_what_it_did(hookproof, write, script, broken):
    hook = write({"format.sh": script}) / "format.sh"
    (case,) = judged(hookproof, hook, "formatter/write", "--format", "jsonl").cases
    assert case["broken"] == broken


def test_each_report_shows_the_call_and_only_the_broken_clauses(hookproof, write, tmp_path):
    hook, bundle = write({"gate.sh": SKIP}) / "gate.sh", tmp_path / "e.zip"
    text = judged(hookproof, hook, "gate/write", "--evidence", bundle).stdout
    junit = judged(hookproof, hook, "gate/write", "--format", "junit").stdout
    page = hookproof("report", bundle).stdout
    for report in (text, junit, page.partition("Failures and warnings")[2]):
        assert "PreToolUse Write" in report
        assert "/src/" in report
        assert ("event.edits" in report, "outcome.read-only" in report) == (True, False)
    assert '<code class="fail">outcome.read-only' not in page
