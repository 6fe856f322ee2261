"""`replay` on one long session, which is its hardest case."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import replay_loop
from inputs import ONE_BY_ONE, hookproof, register, write
from timing import Command, Row

GUARD = """\
import json, re, sys

command = json.load(sys.stdin)["tool_input"]["command"]
if re.search(r"git push .*--force", command):
    print("No forced push.", file=sys.stderr)
    sys.exit(2)
"""
LOGGING = 'print(command, file=open(__file__ + ".log", "a"))\n'
SHELL_GUARD = "if grep -q 'git push .*--force'; then echo 'No forced push.' >&2; exit 2; fi\n"


def project_with(folder: Path, interpreter: str, script: str) -> Path:
    write(folder / ".claude/guard", script)
    register(folder, "PreToolUse", [f'{interpreter} "$CLAUDE_PROJECT_DIR"/.claude/guard'], matcher="Bash")
    return folder


def transcript(file: Path, calls: int, output_size: int = 500) -> Path:
    """One session, in which no two commands are the same."""
    common = {"cwd": "/home/user/shop", "version": "2.1.358", "timestamp": "2026-01-01T10:00:00.000Z"}
    output = "a line of 20 bytes.\n" * (output_size // 20)
    with file.open("w") as stream:
        for number in range(calls):
            given = {"command": f"grep -n name{number} /home/user/shop/src/app.py"}
            call = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": given}
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
            answer = {"type": "user", "message": {"content": [result]}, "toolUseResult": {"stdout": output}}
            for line in ({"type": "assistant", "message": {"content": [call]}}, answer):
                print(json.dumps(line | common), file=stream)
    return file


def rows(folder: Path) -> Iterator[Row]:

    def ours(project: Path, file: Path) -> Command:
        return hookproof("replay", project, "--transcript", file, "--format", "json")

    def beside_a_loop(name: str, project: Path, file: Path, target: float | str = "") -> Row:
        loop = Command([sys.executable, replay_loop.__file__, project, file])
        return Row(name, ours(project, file), ONE_BY_ONE, loop, target)

    guarded = project_with(folder / "python", "python3", GUARD)
    logged = project_with(folder / "logging", "python3", GUARD + LOGGING)
    shell = project_with(folder / "shell", "sh", SHELL_GUARD)
    usual, long = (transcript(folder / f"{calls}.jsonl", calls) for calls in (1000, 10_000))
    yield beside_a_loop("1,000 calls, a Python guard", guarded, usual, 0.6)
    yield Row("10,000 calls, a Python guard", ours(guarded, long), "1,000 calls", ours(guarded, usual), 10)
    yield beside_a_loop("1,000 calls, a Python guard that logs", logged, usual)
    yield beside_a_loop("1,000 calls, a guard that is one `grep`", shell, usual)
    yield Row("10,000 calls, that `grep`", ours(shell, long), "1,000 calls", ours(shell, usual), 10)
    large = transcript(folder / "large.jsonl", 1000, output_size=100_000)
    yield Row("1,000 calls in 200 MB", ours(shell, large), "in 1.6 MB", ours(shell, usual), "bounded memory")
