"""With every dependency at its declared floor, hookproof says what it says with the newest ones."""

import json
import os
import pty
import re
import subprocess
import sys
import tomllib
from contextlib import suppress
from importlib.metadata import packages_distributions

import pytest
from conftest import COMMAND, REPOSITORY

UV = COMMAND.with_name("uv")
ENV = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1", "TERM": "xterm", "NO_COLOR": ""}
SECRET = "correct-horse-battery-staple"


def handler(command, **keys):
    return {"type": "command", "command": command, **keys}


GUARDS = [
    handler('sh "$CLAUDE_PROJECT_DIR/keys.sh"', **{"if": "Write(secrets/**/*.pem)"}),
    handler("node $CLAUDE_PROJECT_DIR/guard.js", **{"if": "Write(*.js)"}),
    handler('python3 "$CLAUDE_PROJECT_DIR/guard.py"', **{"if": "Write(*.py)"}),
]
PROJECT = {
    ".claude/settings.json": json.dumps(
        {"hooks": {"PreToolUse": [{"matcher": "^(?<name>Wri|Edi)te?$", "hooks": GUARDS}]}}
    ),
    ".claude/skills/ship/SKILL.md": "---\nhooks:\n  Stop:\n  - hooks: [{type: command, command: ls}]\n---\n",
    ".env": f'export API_TOKEN="{SECRET}"\n',
    "keys.sh": 'cat "$CLAUDE_PROJECT_DIR/.env" >&2\nexit 2\n',
    "guard.js": 'console.log(JSON.stringify({ permissionDecision: "deny" }));\n',
    "guard.py": "import itertools\nprint(itertools.batched([], 1))\n",
    "hook-tests/own.toml": (
        '[[case]]\nid = "key"\ntool = "Write"\ninput.file_path = "secrets/a/b.pem"\nexpect = "block"\n'
    ),
    "test_fixture.py": "def test_it(claude_hooks):\n    assert not claude_hooks.fire(prompt='a').handlers\n",
    "idle.sh": "exit 0\n",
}
ONE_CASE = "conform --suite formatter -k formatter/hard-link --mode normal --shell dash"
# Each command, and something that it has to say.
COMMANDS = {
    "--help": "mutate",
    "check --format json": "batched",
    "list": "SKILL.md",
    'fire --tool Write --input {"file_path":"secrets/a/b.pem"}': "API_TOKEN",
    "mutate --only keys.sh:2": "caught",
    f"{ONE_CASE} --containers --evidence ../e.zip": "SHA-256",
    f"{ONE_CASE} --python 3.99": "not installed",
    f"{ONE_CASE} --claude bundled": "2.1.",
    "verify ../e.zip": "1 passed",
    "report ../e.zip --format markdown": "formatter",
}


def install(venv, *arguments):
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--python", venv, *arguments], check=True)
    return venv / "bin"


@pytest.fixture(scope="module")
def lowest(tmp_path_factory):
    """The lowest versions that have a wheel for this Python, with the first pytest that the plugin serves."""
    floors = ("--resolution", "lowest-direct", "--only-binary=:all:", "--no-binary=hookproof")
    return install(tmp_path_factory.mktemp("lowest"), *floors, "-e", REPOSITORY, "pytest>=7", "pluggy>=1")


def run(program, words, folder):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run([program, *words.split()], cwd=folder, env=ENV, text=True, timeout=600, **streams)


def said(ran):
    """Without what differs from run to run."""
    return ran.returncode, re.sub(r"import time:.*\n|[\d.]+ m?s\b", "", ran.stdout)


def on_a_terminal(program, words, folder):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([program, *words.split()], cwd=folder, env=ENV, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_every_dependency_works_at_its_floor(lowest, write, engine, claude):
    folder, printed = write(PROJECT), ""
    for words, expected in COMMANDS.items():
        words = words.replace("bundled", str(claude))
        old, new = (run(program, words, folder) for program in (lowest / "hookproof", COMMAND))
        assert said(old) == said(new)
        assert expected in said(old)[1], words
        printed += old.stdout
    assert SECRET not in printed

    shown = on_a_terminal(lowest / "hookproof", "conform idle.sh --suite formatter -x", folder)
    assert re.search(r"\d/\d{3}.* cases", shown), "no progress bar"
    assert "1 failed" in shown

    imported = set(re.findall(r"import time:.*\| +(\w+)", printed + shown))
    owners = packages_distributions()
    used = {name.lower().replace("_", "-") for module in imported for name in owners.get(module, [])}
    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {requirement.partition(">=")[0] for requirement in declared} - used == set()


def test_pytest_7_runs_cases_and_the_fixture(lowest, write):
    ran = run(lowest / "pytest", "--hookproof-evidence=e.zip", write(PROJECT))
    assert ran.returncode == 0, said(ran)[1]
    assert all(text in ran.stdout for text in ("pytest-7.0", "2 passed", "SHA-256"))


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="pytest 6 does not run there")
def test_pytest_6_goes_on_working_and_is_told_why_it_gets_no_more(write, tmp_path):
    old = install(tmp_path / "venv", "--no-deps", "--editable", REPOSITORY) / "pytest"
    subprocess.run([UV, "pip", "install", "-q", "--python", tmp_path / "venv", "pytest==6.2.5"], check=True)
    folder = write(PROJECT | {"test_other.py": "def test_other(): pass"})
    assert "1 passed" in run(old, "-k other", folder).stdout
    for words in ("--hookproof-set=24", "test_fixture.py"):
        ran = run(old, words, folder)
        assert (ran.returncode != 0, "needs pytest 7 or later" in ran.stdout) == (True, True)
