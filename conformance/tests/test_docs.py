"""The manual's commands work, they print what it shows, and its links lead somewhere.

The blocks of a page run in order, in one shell. An `sh` block must succeed. A `console` block runs if it
shows output, and must print that on stdout; `...` stands for any text, and white space may differ.
"""

import doctest
import os
import re
import shutil
import subprocess

import pytest
from conftest import COMMAND, REPOSITORY

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PROMPT = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
PYTHON_VERSION = re.compile(r"\b3\.\d+\.\d+\b")


def script_of(page):
    """The page as one script, and the outputs that it shows. The script leaves the real ones in $OUTPUTS."""
    script = ""
    shown = []
    for language, block in BLOCK.findall(page.read_text()):
        if language == "sh":
            script += block
            continue
        prompts = PROMPT.findall(block)
        if not any(output for _, output in prompts):
            continue
        for command, output in prompts:
            script += f'{{ {command}\n}} > "$OUTPUTS/{len(shown)}" || test $? = 1\n'
            shown.append(output)
    return script, shown


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)[0]], ids=lambda page: page.name)
def test_the_documented_commands_run_and_print_what_is_shown(page, tmp_path, request):
    script, shown = script_of(page)
    for flag, prerequisite in (("--containers", "engine"), ("--rerun", "engine"), ("--claude", "claude")):
        if flag in script:
            request.getfixturevalue(prerequisite)
    clone, outputs, home = (tmp_path / name for name in ("clone", "outputs", "home"))
    for folder in ("examples", "reference"):
        shutil.copytree(REPOSITORY / folder, clone / folder)
    outputs.mkdir()
    home.mkdir()
    path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "OUTPUTS": str(outputs), "CLAUDE_CONFIG_DIR": str(home)}
    done = subprocess.run(
        ["bash", "-exc", script],
        cwd=clone,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for number, output in enumerate(shown):
        printed = (outputs / str(number)).read_text()
        expected = PYTHON_VERSION.sub("3...", output)
        assert doctest.OutputChecker().check_output(expected, printed, flags), (
            f"{output}\nis not\n\n{printed}"
        )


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
