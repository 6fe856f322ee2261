"""`mutate`, which is quick if it seldom needs more than a case or two to catch a mutant."""

from collections.abc import Iterator
from pathlib import Path

from inputs import hookproof, register, write
from timing import Row

_START = 'import json, sys\n\ncommand = json.load(sys.stdin)["tool_input"]["command"]\n'
_RULE = """\
if command.startswith("deploy-{0} ") and "--dry-run" not in command:
    print("Zone {0} is deployed by CI.", file=sys.stderr)
    sys.exit(2)
"""
_CASES = """\
[[case]]
id = "zone-{0}"
tool = "Bash"
each.real.input.command = "deploy-{0} app"
each.real.expect = {{ decision = "block", model_sees = "Zone {0} is" }}
each.dry = {{ input.command = "deploy-{0} app --dry-run", expect = "none" }}
each.other = {{ input.command = "echo deploy-{0} app", expect = "none" }}
"""


def rows(folder: Path) -> Iterator[Row]:
    for rules in (3, 30):
        root = _project(folder / f"rules-{rules}", rules)
        name = f"`mutate` on a guard with {rules} rules and {3 * rules} cases"
        yield Row(
            name, hookproof("mutate", root), "running the cases once", hookproof("test", root, "-k", "own/")
        )


def _project(root: Path, rules: int) -> Path:
    write(root / "guard.py", _START + "".join(map(_RULE.format, range(rules))))
    write(root / "hook-tests/own.toml", "".join(map(_CASES.format, range(rules))))
    return register(root, "PreToolUse", ['python3 "$CLAUDE_PROJECT_DIR/guard.py"'], matcher="Bash")
