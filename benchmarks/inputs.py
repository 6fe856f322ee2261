"""What several groups share: commands, and the projects and suites that they run on."""

import json
import sys
from pathlib import Path

from timing import Command

from hookproof.util.paths import REFERENCE

REPOSITORY = Path(__file__).resolve().parents[1]
BARE_PYTHON = Command([sys.executable, "-c", "pass"])
SET_38 = ["conform", "--set", "38", "--mode", "normal"]  # "the formatter's core tests"
TWO_SUITES = ["conform", "--suite", "formatter", "--suite", "gate", "--shell", "dash", "--mode", "normal"]
ONE_BY_ONE = "a plain loop that launches them one by one"
ON_THREADS = "the same launches from a plain thread pool"
_GUARD = """\
import json, sys

if "publish-{number}" in json.load(sys.stdin)["tool_input"]["command"]:
    print("Releases come from CI.", file=sys.stderr)
    sys.exit(2)
"""


def hookproof(*arguments: str | Path, exits: int = 0) -> Command:
    return Command(["hookproof", *arguments], exits=exits)


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def register(root: Path, event: str, commands: list[str], **matcher: str) -> Path:
    handlers = [{"type": "command", "command": command} for command in commands]
    write(root / ".claude/settings.json", json.dumps({"hooks": {event: [{**matcher, "hooks": handlers}]}}))
    return root


def guarded_project(root: Path, guards: int) -> Path:
    """Guard N is a small Python script that stops `publish-N`."""
    scripts = [f".claude/hooks/guard_{number}.py" for number in range(guards)]
    for number, script in enumerate(scripts):
        write(root / script, _GUARD.format(number=number))
    commands = [f'python3 "$CLAUDE_PROJECT_DIR/{script}"' for script in scripts]
    return register(root, "PreToolUse", commands, matcher="Bash")


def guard_cases(how_many: int, keys: str = "") -> str:
    """For the first guard, which has to stop every other one."""
    text = f'[defaults]\ntool = "Bash"\n{keys}\n'
    for number in range(how_many):
        command, decision = ("publish-0", "block") if number % 2 else ("echo", "none")
        text += f'[[case]]\nid = "{number}"\ninput.command = "{command} {number}"\nexpect = "{decision}"\n'
    return text


def own_suite(folder: Path, cases: int) -> list[str]:
    """The arguments that judge a guard against a suite of this size."""
    suite = folder / f"suite-{cases}"
    write(suite / "spec.md", "- `publish` **MUST** It stops `publish-0`, and nothing else.\n")
    write(suite / "suite.toml", 'title = "Release guard"\n')
    write(suite / "cases.toml", guard_cases(cases, 'clause = "publish"'))
    guard = write(folder / "guard.py", _GUARD.format(number=0))
    return ["conform", str(guard), "--suite", str(suite), "--mode", "normal"]


def formatter_with(path: Path, old: str, new: str) -> Path:
    source = (REFERENCE / "format_json.py").read_text(encoding="utf-8")
    assert old in source
    return write(path, source.replace(old, new, 1))


def ordinary_formatter(folder: Path) -> Path:
    """The reference with the imports that most people would reach for."""
    return formatter_with(folder / "format_json.py", "import json\n", "import json, pathlib, secrets\n")


def add_files(root: Path, how_many: int) -> Path:
    for number in range(how_many):
        write(root / f"src/{number // 100}/{number}.py", f"NUMBER = {number}\n")
    return root
