"""Optional parts of a spec, and suites that judge Claude Code's decision."""

import json

import pytest

SUITE = {
    "suite.toml": 'title = "Demo"\noutcome.stopped = { decision = ["block", "ask"], other_files = "any" }',
    "spec.md": "- `stops` **MUST** It stops.\n- `tidy` **MUST** It leaves the project alone.\n"
    "- `extra` **MUST, if it claims extra** It says why.\n",
    "cases.toml": """
        defaults = { tool = "Bash", input.command = "ls" }
        case = [
          { id = "stops", clause = "stops", kind = "<listing>", expect = "stopped" },
          { id = "tidy", clause = "tidy", expect.other_files = "project-unchanged" },
          { id = "extra", clause = "extra", expect.model_sees = "because" },
        ]
    """,
}


def answering(decision):
    output = {"hookEventName": "PreToolUse", "permissionDecision": decision}
    return f"echo '{json.dumps({'hookSpecificOutput': output})}'\n"


@pytest.fixture
def conform(hookproof, write):
    def run(files, target, *more):
        suite = write(SUITE, "demo")
        return hookproof("conform", write(files) / target, "--suite", suite, "--mode", "normal", *more)

    return run


def statuses(ran):
    return {case["id"].removeprefix("demo/"): case["status"] for case in ran.cases}


def test_a_part_that_is_not_claimed_is_named_and_is_no_omission(conform, hookproof, tmp_path):
    bundle = tmp_path / "evidence.zip"
    ran = conform({"hook.sh": answering("deny")}, "hook.sh", "--evidence", bundle)
    assert "not claimed, so not judged: extra, of the suite demo\n\n2 passed, 0 failed" in ran.stdout
    verified = hookproof("verify", bundle, "--strict")
    assert verified.returncode == 0, verified.stdout
    assert "extra, of the suite demo" in verified.stdout


@pytest.mark.parametrize(
    ("comment", "key", "expected"),
    [
        ("# hookproof claims: other, extra\r\n", "", "fail"),
        ("", 'claims = ["extra"]', "fail"),
        ("# hookproof claims: extra\n", "claims = []", None),
    ],
)
def test_a_claim_brings_its_cases(conform, hookproof, tmp_path, comment, key, expected):
    files = {"hook.sh": comment, "implementation.toml": f'[suites.demo]\ncommand = ["sh", "hook.sh"]\n{key}'}
    ran = conform(files, "", "--format", "jsonl", "--evidence", tmp_path / "evidence.zip")
    assert statuses(ran).get("extra") == expected
    assert "no result is missing" in hookproof("verify", tmp_path / "evidence.zip").stdout


def test_a_misspelt_claim_is_refused(conform):
    described = 'suites.demo = { command = ["sh", "hook.sh"], claims = ["xtra"] }'
    ran = conform({"hook.sh": "", "implementation.toml": described}, "")
    assert ran.returncode == 2
    assert "has no claim `xtra`; it has extra" in ran.stderr


@pytest.mark.parametrize(("log", "expected"), [("$HOME/log", "pass"), (".claude/log", "fail")])
def test_only_a_log_in_the_project_changes_it(conform, log, expected):
    ran = conform({"hook.sh": f'date >"{log}"; exit 2'}, "hook.sh", "--format", "jsonl")
    assert statuses(ran) == {"stops": "pass", "tidy": expected}


def test_the_report_says_who_blocks_asks_or_passes(conform, hookproof, tmp_path):
    hooks = {"denies.sh": answering("deny"), "asks.sh": answering("ask"), "idle.sh": ""}
    bundles = [tmp_path / f"{name}.zip" for name in hooks]
    for name, bundle in zip(hooks, bundles, strict=True):
        conform(hooks, name, "-k", "stops", "--evidence", bundle)
    for _ in range(2):  # the second report replaces the first
        assert hookproof("report", *bundles, "-o", tmp_path / "report.md").returncode == 0
    row = "| `demo: <listing>` | ✅ blocks 1 | ✅ asks 1 | ❌ passes 1 |"
    assert row in (tmp_path / "report.md").read_text(encoding="utf-8")
    page = hookproof("report", *bundles).stdout
    assert 'demo: &lt;listing&gt;</th><td class="pass">blocks 1</td><td class="pass">asks 1</td>' in page
