"""The manual's commands work, and its links lead somewhere."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import COMMAND, REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def commands(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_documented_commands_run(page, tmp_path, request):
    script = commands(page)
    for flag, prerequisite in (("--containers", "engine"), ("--rerun", "engine"), ("--claude", "claude")):
        if flag in script:
            request.getfixturevalue(prerequisite)
    for folder in ("examples", "reference"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    done = subprocess.run(
        ["bash", "-exc", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text()):
        text = (page.parent / target if target else page).read_text().lower()
        headings = [
            re.sub(r"[^\w -]", "", line).strip() for line in re.findall(r"^#+ (.*)", text, re.MULTILINE)
        ]
        assert anchor in [heading.replace(" ", "-") for heading in headings], f"{target}#{anchor}"
