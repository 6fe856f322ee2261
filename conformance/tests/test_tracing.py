"""A traced launch says what it looked for, read, wrote and ran."""

import pytest
from conftest import git, settings

from hookproof.backends.backend import Cell
from hookproof.cases.case import Case, Step
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.run_case import deliver
from hookproof.engine.runner import open_cells
from hookproof.project.own_cases import planned_in
from hookproof.project.project import Project

SCRIPT = """import os
os.path.exists("state.json")
os.path.isdir("sub")
open(os.environ["HOME"] + "/log", "w")
"""
COMMAND = "python3 hook.py; cd sub; cat ../list.txt; [ -f plan.md ]; git status; no-such-runner x || true"


@pytest.mark.parametrize("containers", [False, True])
def test_a_trace(write, request, containers):
    if containers:
        request.getfixturevalue("engine")
    folder = write({**settings(COMMAND), "hook.py": SCRIPT, "list.txt": "", "sub/other": ""})
    git(folder, "init -q", "add .")
    project = Project(folder)
    planned = planned_in(project, Case(id="a", steps=[Step(event="UserPromptSubmit", prompt="go")]))
    with (
        open_cells(Plan(subject=project, cases=[]), [Cell("dash")], Options(containers=containers)) as (
            cell,
        ),
        project.workspace(cell, planned) as workspace,
    ):
        workspace.is_traced = True
        (run,) = deliver(project.driver(cell, planned), workspace, planned.case.steps[0]).handlers
    files = {(access["how"], access["path"]) for access in run.trace["files"]}
    assert files >= {
        *(("read", "<root>/hook.py"), ("read", "<root>/list.txt"), ("found", "<root>/sub")),
        *(("missed", "<root>/state.json"), ("missed", "<root>/sub/plan.md"), ("wrote", "<home>/log")),
    }
    assert "<root>/sub/other" not in {path for _, path in files}
    assert ["git", "status"] in run.trace["ran"]
    assert run.trace["missing"] == ["no-such-runner"]
