"""BusyBox as a cell, an image's own shell, and the recipe for tox."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import COMMAND, REPOSITORY, require, settings

from hookproof.backends.backend import Cell
from hookproof.backends.docker.images import cell_image

# Only GNU's grep has -P.
GNU_ONLY = {
    **settings("grep -qP 'sec\\w+' || exit 0; echo no >&2; exit 2"),
    "hook-tests/own.toml": '[[case]]\nid = "secret"\nprompt = "a secret"\nexpect = "block"\n',
}


@pytest.fixture
def busybox():
    require(shutil.which("busybox"), "busybox")


@pytest.mark.parametrize(("needed", "flags"), [("busybox", []), ("engine", ["--containers"])])
def test_ash_brings_the_tools_of_busybox(hookproof, write, request, needed, flags):
    request.getfixturevalue(needed)
    ran = hookproof("test", write(GNU_ONLY), "-k", "own/", "--shell", "dash,ash", *flags)
    assert "1 passed, 1 failed" in ran.stdout, ran.stderr
    assert "FAIL own/secret [ash normal" in ran.stdout
    assert "--shell ash" in ran.stdout


def test_ash_passes_the_launch_matrix_in_each_sandbox(hookproof, busybox, sandbox):
    flags = ("--set", "launch", "-k", "negative", "--shell", "ash", "--mode", "optimized")
    assert "16 passed, 0 failed" in hookproof("conform", *flags, under=sandbox.under).stdout


def test_without_busybox_there_is_no_ash(hookproof, tmp_path):
    (tmp_path / "ash").symlink_to("/bin/sh")  # as Debian's package of that name does
    ran = hookproof("conform", "--set", "24", "--shell", "ash", env={"PATH": str(tmp_path)})
    assert ran.returncode == 2
    assert "busybox is not installed" in ran.stderr


@pytest.mark.thorough
def test_an_image_keeps_its_own_shell(hookproof, engine, write):
    ran = hookproof("test", write(GNU_ONLY), "--image", cell_image(Cell("ash"), None))
    assert re.findall(r"^(\w+) normal", ran.stdout, re.MULTILINE) == ["ash"], ran.stderr
    assert "hookproof-cell:dash" not in ran.stderr
    assert "hookproof-cell:bash" not in ran.stderr


def test_a_python_of_pyenv_is_found_though_it_is_not_active(hookproof, write):
    """Ours stands in for it, which the cell then notices."""
    python = write({"versions/3.99.1/bin/.keep": ""}) / "versions/3.99.1/bin/python3"
    python.symlink_to(os.path.realpath(sys.executable))
    ran = hookproof("conform", "--set", "24", "--python", "3.99", env={"PYENV_ROOT": str(python.parents[3])})
    assert "the cell should be normal 3.99, but" in ran.stderr


@pytest.mark.thorough
def test_the_recipe_for_tox_reaches_old_pythons(write, busybox):
    (recipe,) = re.findall(r"```ini\n(.*?)```", (REPOSITORY / "docs/tox.md").read_text(), re.DOTALL)
    assert len(recipe.splitlines()) <= 10
    project = write(
        {
            **settings('python3 "$CLAUDE_PROJECT_DIR/guard.py"'),
            "guard.py": "import sys\nprint(*zip('n', 'o', strict=True), file=sys.stderr)\nsys.exit(2)\n",
            "hook-tests/own.toml": GNU_ONLY["hook-tests/own.toml"],
            "tox.ini": re.sub(r"git\+\S+", REPOSITORY.as_uri(), recipe),
        }
    )
    command = [COMMAND.with_name("tox"), "-e", "hooks39,hooks310", "--", "-k", "own/"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    printed = done.stdout + done.stderr
    if re.search(r"Python 3\.\d+ is not installed here", printed):
        pytest.skip("Python 3.9 or 3.10 is not installed")
    cells = re.findall(r"^(\w+) normal (3\.\d+)\.\d+ +(\d)/1", printed, re.MULTILINE)
    shells = ["ash", "bash", "dash"]
    assert [shell for shell, python, passed in cells if (python, passed) == ("3.9", "0")] == shells, printed
    assert [shell for shell, python, passed in cells if (python, passed) == ("3.10", "1")] == shells
    assert "hooks39: FAIL code 1" in printed
    assert "hooks310: OK" in printed
