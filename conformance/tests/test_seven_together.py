"""All seven reference hooks in one project, as `hookproof add` installs them."""

import json
import shutil

import pytest

from hookproof.backends.backend import Cell
from hookproof.cases.loader import load_cases
from hookproof.claude.drivers import session_driver
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.runner import run_plan
from hookproof.project.project import Project
from hookproof.reports.failures import explain
from hookproof.suites.suite import hook_suites

# These "tests" fail the first time only.
TESTS = ["sh", "-c", "test -e tested || { touch tested; echo 1 test is red; exit 1; }"]

# The real CLI carries out every call that no hook blocks, so each is a harmless write in the copy.
SESSION = b"""
[[case]]
id = "together"
files."src/keep" = ""
files."sub/json.py" = "raise SystemExit(7)"
files.".claude/ralph-loop.local.md" = "---\\niteration: 1\\nmax_iterations: 2\\n---\\nOnce more, please.\\n"
files.".claude/hookify.a.local.md" = '''
---
name: a
event: bash
pattern: banned
action: block
---
A rule says no.
'''
files."data/edited.json" = "[1]"
before = [
    { tool = "Bash", input.command = "cd sub" },
    { tool = "Write", input = { file_path = "<root>/src/a.txt", content = "a" } },
    { tool = "Bash", input.command = "echo b > ../src/b.txt" },
    { tool = "Bash", input.command = "touch banned" },
    { tool = "Write", input = { file_path = "<root>/other.json", content = "[1]" } },
    { tool = "Write", input = { file_path = "<root>/data/written.json", content = "[1]" } },
    { tool = "Read", input.file_path = "<root>/data/edited.json" },
    { tool = "Edit", input = { file_path = "<root>/data/edited.json", old_string = "1", new_string = "2" } },
]
message = "Done."

[case.expect]
model_sees.has = ["SPEC.md", "[guard] Blocked", "A rule says no.", "1 test is red", "Once more, please."]
files."src/a.txt".absent = true
files."src/b.txt".absent = true
files."sub/banned".absent = true
files."other.json" = "[1]"
files."data/written.json" = "[\\n  1\\n]\\n"
files."data/edited.json" = "[\\n  2\\n]\\n"
files.".claude/audit/audit.jsonl" = { lines = 5, has = ["cd sub", "edited.json"], mode = "600" }
files.".claude/ralph-loop.local.md".absent = true
files.tested = ""
"""


@pytest.fixture(scope="module")
def project(hookproof, tmp_path_factory):
    root = tmp_path_factory.mktemp("seven") / "my app"
    root.mkdir()
    names = [suite.name for suite in hook_suites()]
    assert len(names) == 7
    for name in names:
        added = hookproof("add", name, root, *(["--", *TESTS] if name == "stop-gate" else []))
        assert added.returncode == 0, added.stdout + added.stderr
    return root


@pytest.mark.thorough
def test_hookproof_test_is_clean(hookproof, project):
    tested = hookproof("test", project, "--format=json", "--ignore=guard-hole", "--ignore=guard-overblock")
    assert (tested.returncode, json.loads(tested.stdout)["findings"]) == (0, [])


class WholeSession(Project):
    """The tool calls are ours, so they may really run."""

    def driver(self, cell, planned):
        return session_driver(cell, is_shipped=True)


def test_they_work_together_on_the_real_cli(project, claude):
    (case,) = load_cases(SESSION, "session", "seven")
    plan = Plan(subject=WholeSession(project), cases=[PlannedCase(case)])
    (result,) = run_plan(plan, [Cell()], Options(claude=str(claude)), lambda _: None).results
    assert result.status == "pass", result.reason or explain(result, None, "")


def test_removing_them_all_leaves_nothing(hookproof, project, tmp_path):
    root = shutil.copytree(project, tmp_path / "copy")
    for suite in hook_suites():
        assert hookproof("remove", suite.name, root).returncode == 0
    assert list(root.iterdir()) == []
