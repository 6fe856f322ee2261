"""One launch of each reference hook, started as `hookproof add` installs it."""

import json
from collections.abc import Iterator
from pathlib import Path

from inputs import hookproof, ordinary_formatter, write
from timing import Command, Row

from hookproof.claude.protocol.payloads import build_payload

_EMPTY = Command(["/bin/sh", "-c", "python3 -IS -c 'import json, os'"])
_MENU = '{"title":"周末菜单","servings":2,"items":["米饭","番茄"],"enabled":true}\n'
_TARGETS: dict[str, float | str] = {"guard": 2, "rules": 2, "stop-gate": ""}  # the last runs a command
_LOOP_STATE = "---\niteration: 1\nmax_iterations: 0\ncompletion_promise: DONE\n---\nGo on.\n"


def rows(folder: Path) -> Iterator[Row]:
    for name, command in _launches(folder, 1):
        yield Row(f"`{name}`", command, "an empty hook", _EMPTY, _TARGETS.get(name, 1.3))
    for name, command in _launches(folder, 10):
        yield Row(f"`{name}` on ten times the input", command, "an empty hook", _EMPTY)
    ordinary = _formatter(folder / "ordinary", 1)
    script = ordinary_formatter(folder / "ordinary/.claude/hooks")
    ordinary.argv = ["/bin/sh", "-c", f"python3 {script}"]
    yield Row("A formatter with the usual imports", ordinary, "an empty hook", _EMPTY)


def _launches(folder: Path, scale: int) -> Iterator[tuple[str, Command]]:
    yield "formatter", _formatter(folder / "formatter", scale)

    notes = {"file_path": str(folder / "gate/notes.md"), "content": "A line.\n" * 50 * scale}
    yield "gate", _installed(folder / "gate", "gate", "PreToolUse", tool="Write", tool_input=notes)

    command = " && ".join(["git status --short | head -n 20"] * scale)
    bash = {"tool": "Bash", "tool_input": {"command": command}}
    yield "guard", _installed(folder / "guard", "guard", "PreToolUse", **bash)
    yield "audit", _installed(folder / "audit", "audit", "PostToolUse", **bash)

    message = "Not there yet. " * 20 * scale
    yield "stop-gate", _installed(folder / "stop-gate", "stop-gate", "Stop", "--", "true", message=message)
    write(folder / "stop-loop/.claude/ralph-loop.local.md", _LOOP_STATE)
    yield "stop-loop", _installed(folder / "stop-loop", "stop-loop", "Stop", message=message)

    for number in range(2 * scale):
        rule = f"---\nname: rule-{number}\nevent: bash\npattern: deploy\\s+--to=zone{number}\n---\nAsk.\n"
        write(folder / f"rules/.claude/hookify.rule-{number}.local.md", rule)
    yield "rules", _installed(folder / "rules", "rules", "PreToolUse", **bash)


def _formatter(root: Path, scale: int) -> Command:
    menu = root / "data/menu.json"
    text = _MENU if scale == 1 else f"[{','.join([_MENU] * scale)}]"
    written = {"file_path": str(menu), "content": text}
    command = _installed(root, "formatter", "PostToolUse", tool="Write", tool_input=written)
    command.before = lambda: write(menu, text)
    return command


def _installed(root: Path, name: str, event: str, *command: str, **step: object) -> Command:
    """The hook, given one event."""
    root.mkdir(exist_ok=True)
    hookproof("add", name, root, *command).seconds()
    handler = json.loads((root / ".claude/settings.json").read_text())["hooks"][event][0]["hooks"][0]
    payload = json.dumps(build_payload(event, cwd=str(root), home=str(root.parent), **step)).encode()
    return Command(["/bin/sh", "-c", handler["command"]], payload, root, {"CLAUDE_PROJECT_DIR": str(root)})
