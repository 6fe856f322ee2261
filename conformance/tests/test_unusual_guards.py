"""No false alarms: a guard that is seen to work has no error, however it is written."""

import json
import tomllib
from pathlib import Path

import pytest

LANGUAGES = tomllib.loads(Path(__file__).with_name("unusual_guards.toml").read_text())
GUARDS = {f"{language}/{name}": one for language in LANGUAGES for name, one in LANGUAGES[language].items()}
CASES = """
[defaults]
tool = "Bash"

[[case]]
id = "blocks"
input.command = "npm publish"
expect = "block"

[[case]]
id = "passes"
input.command = "pwd -P"
expect = "none"
"""


@pytest.mark.parametrize("name", GUARDS)
@pytest.mark.thorough
def test_a_guard_that_works_has_no_error(hookproof, write, name):
    guard = GUARDS[name]
    handler = {"type": "command", "command": f'"$CLAUDE_PROJECT_DIR"/guard {guard.get("arguments", "")}'}
    settings = json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}})
    files = {".claude/settings.json": settings, "guard": guard["script"], "hook-tests/guard.toml": CASES}
    ran = hookproof("test", write(files), "--ignore=guard-hole", "--ignore=guard-overblock")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "2 passed" in ran.stdout
