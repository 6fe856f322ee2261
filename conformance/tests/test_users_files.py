"""Commands that write lose nothing: no input, no other writer's change, no owner."""

import json
import os
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

SETTINGS = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}})


@pytest.fixture
def project(write):
    return write({".claude/settings.json": SETTINGS, "notes.md": "## Mine\n", "e.zip.sig": "mine"})


def at_once(hookproof, commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        return [done.returncode for done in pool.map(lambda command: hookproof(*command), commands)]


@pytest.mark.parametrize(
    "command",
    [
        "conform --evidence notes.md",
        "test --evidence notes.md",
        "test --sign notes.md --evidence e.zip",
    ],
)
def test_evidence_replaces_no_other_file_and_says_so_before_the_run(hookproof, project, command):
    done = hookproof(*command.split(), cwd=project)
    assert (done.returncode, done.stdout) == (2, "")
    assert "left as it is" in done.stderr
    assert (project / "notes.md").read_text() + (project / "e.zip.sig").read_text() == "## Mine\nmine"


def test_an_output_replaces_only_its_like(hookproof, project):
    for _ in range(2):
        assert hookproof("test", "-k", "check", "--evidence", "e.zip", cwd=project).returncode == 0
        for rest in ("-o r.html", "-o r.svg", "-o r.md", "e.zip -o two.md"):
            assert hookproof("report", "e.zip", *rest.split(), cwd=project).returncode == 0
    for name in ("e.zip", "notes.md"):
        before = (project / name).read_bytes()
        assert hookproof("report", "e.zip", "-o", name, cwd=project).returncode == 2
        assert (project / name).read_bytes() == before


def test_four_adds_at_once_all_count(hookproof, project):
    names = {"guard": "bash_guard", "gate": "spec_gate", "audit": "audit", "formatter": "format_json"}
    assert at_once(hookproof, [("add", name, project) for name in names]) == [0] * 4
    text = (project / ".claude/settings.json").read_text()
    assert [script for script in names.values() if script not in text] == []


def test_four_saves_at_once_all_count(hookproof, project):
    assert at_once(hookproof, [("fire", project, "--message=done", "--save")] * 4) == [0] * 4
    assert len(tomllib.loads((project / "hook-tests/saved.toml").read_text())["case"]) == 4


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_root_leaves_everything_to_the_projects_owner(hookproof, project):
    for path in (project, *project.rglob("*")):
        os.chown(path, 1234, 2345)
    assert hookproof("add", "guard", project).returncode == 0
    assert hookproof("fire", project, "--message=done", "--save").returncode == 0
    assert {(path.stat().st_uid, path.stat().st_gid) for path in project.rglob("*")} == {(1234, 2345)}


@pytest.mark.parametrize("linked", [".claude/settings.json", ".claude"])
@pytest.mark.parametrize("place", ["beside", "above"])
def test_settings_shared_through_a_link_are_refused(hookproof, project, tmp_path, linked, place):
    other = tmp_path / "other" if place == "beside" else tmp_path
    (other / linked).parent.mkdir(parents=True, exist_ok=True)
    (other / linked).symlink_to(project / linked)
    done = hookproof("add", "guard", other)
    assert done.returncode == 2
    assert "other projects may share" in done.stderr
    assert (project / ".claude/settings.json").read_text() == SETTINGS


def test_make_refuses_an_old_python_and_leaves_nothing(repository, write):
    old = '#!/bin/sh\nexec python3 -c "import sys; sys.version_info = (3, 9); $2"\n'
    folder = write({"old": old, "pyproject.toml": ""})
    command = ["make", "-f", repository / "Makefile", "PYTHON=./old"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "needs Python 3.11" in done.stderr
    assert not (folder / ".venv").exists()
