"""`--version`, `check` and `fire`, whose time is mostly that of starting."""

from collections.abc import Iterator
from pathlib import Path

from inputs import BARE_PYTHON, guarded_project, hookproof, register, write
from timing import Command, Row

_PYTHON_HOOK = """\
import datetime
import json
import os
import re
import sys
from pathlib import Path

RISKY = [r"\\brm\\s+-\\w*r\\w*f", r"git\\s+push\\s+.*--force", r"chmod\\s+777", r"curl\\s.*\\|\\s*sh"]


def log(event, verdict):
    folder = Path(os.environ["CLAUDE_PROJECT_DIR"]) / "logs"
    folder.mkdir(parents=True, exist_ok=True)
    entry = {"at": datetime.datetime.now().isoformat(), "tool": event.get("tool_name"), "verdict": verdict}
    with open(folder / "commands.jsonl", "a", encoding="utf-8") as stream:
        stream.write(json.dumps(entry) + "\\n")


def main():
    try:
        event = json.load(sys.stdin)
    except json.JSONDecodeError:
        return 0
    command = " ".join(event.get("tool_input", {}).get("command", "").split())
    for pattern in RISKY:
        if re.search(pattern, command, re.IGNORECASE):
            log(event, "blocked")
            print(f"Blocked, since it matches {pattern}", file=sys.stderr)
            return 2
    log(event, "passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
"""
_SHELL_HOOK = """\
#!/usr/bin/env bash
set -euo pipefail

command=$(jq -r '.tool_input.command // empty')
[ -n "$command" ] || exit 0
branch=$(git -C "$CLAUDE_PROJECT_DIR" branch --show-current 2> /dev/null || true)

if echo "$command" | grep -qE '^git +(commit|merge)'; then
    case "$branch" in
    main | master)
        echo "Work on a branch, not on $branch." >&2
        exit 2
        ;;
    esac
fi
if [[ "$command" == *"--no-verify"* ]]; then
    echo "Let the commit hooks run." >&2
    exit 2
fi
"""


def everyday_project(root: Path) -> Path:
    """Two hooks of the length and habits that public ones have."""
    write(root / "guard.py", _PYTHON_HOOK)
    write(root / "branch.sh", _SHELL_HOOK)
    commands = ['python3 "$CLAUDE_PROJECT_DIR/guard.py"', 'bash "$CLAUDE_PROJECT_DIR/branch.sh"']
    return register(root, "PreToolUse", commands, matcher="Bash")


def rows(folder: Path) -> Iterator[Row]:
    two, twenty = guarded_project(folder / "two", 2), guarded_project(folder / "twenty", 20)
    everyday = everyday_project(folder / "everyday")
    event = ["--tool", "Bash", "--input", '{"command": "ls"}']
    yield _in_starts("`--version`", hookproof("--version"), 3)
    yield _in_starts("`check` on 2 small hooks", hookproof("check", two), 7)
    yield _in_starts("`check` on an everyday Python hook and a shell one", hookproof("check", everyday), 7)
    yield _in_starts("The same with `--format json`", hookproof("check", everyday, "--format", "json"))
    yield _in_starts("`check` on 20 small hooks", hookproof("check", twenty))
    yield _in_starts("`fire` through 2 small hooks", hookproof("fire", two, *event))
    yield _in_starts("`fire` through 20 small hooks", hookproof("fire", twenty, *event))


def _in_starts(name: str, command: Command, target: float | str = "") -> Row:
    return Row(name, command, "starting Python", BARE_PYTHON, target)
