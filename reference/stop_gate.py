#!/usr/bin/env python3
"""Stop gate (Stop): the turn does not end until the project's tests pass.

    stop_gate.py [--timeout SECONDS] [--] COMMAND [ARGUMENT ...]

COMMAND runs in the project's root. It may also be one whole line: "npm test && npm run lint".
Keep SECONDS below the handler's own `timeout`: Claude Code lets the turn end when a hook overruns that.
"""

import contextlib
import glob
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import time

DEFAULT_SECONDS = 540.0  # Claude Code gives a hook 600
TAIL_BYTES = 6000  # Claude Code shows the model at most 10,000 characters
PR_SET_CHILD_SUBREAPER = 36
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def read_arguments(words: list[str]) -> tuple[float, list[str]]:
    seconds = DEFAULT_SECONDS
    if words and words[0].startswith("--timeout="):
        words = words[0].split("=", 1) + words[1:]
    if words[:1] == ["--timeout"]:
        seconds, words = float("".join(words[1:2])), words[2:]
    command = words[1:] if words[:1] == ["--"] else words
    if not "".join(command).strip():
        raise ValueError("the handler names no test command")
    if not seconds > 0:
        raise ValueError("--timeout must be more than 0")
    return seconds, command


def folder_to_test(cwd: str) -> str:
    """The root, unless the agent is at work in one of its worktrees."""
    root = os.environ.get("CLAUDE_PROJECT_DIR") or __file__.rpartition("/.claude/")[0] or "."
    worktree = re.match(re.escape(os.path.realpath(root)) + r"/\.claude/worktrees/[^/]+", cwd)
    return worktree[0] if worktree else root


def argv_for(command: list[str], folder: str) -> list[str]:
    """Only a line that needs a shell gets one: behind it, a missing program looks like a failed test."""
    if len(command) > 1 or os.path.exists(os.path.join(folder, command[0])):
        return command
    needs_shell = re.search(r"[;&|<>()$`*?~\n]|^\w+=|^(?:exit|!) ", command[0])
    return ["/bin/sh", "-c", command[0]] if needs_shell else shlex.split(command[0])


def adopt_orphans() -> None:
    """On Linux, a process that detaches itself from the tests becomes our child, so it can be found."""
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> list[int]:
    found = []
    for path in glob.glob("/proc/[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError), open(path, "rb") as status:
            if int(status.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(path.split("/")[2]))
    return found


def kill_all(tests: subprocess.Popen[bytes]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(tests.pid, signal.SIGKILL)
        tests.wait()
    spared: set[int] = set()  # another user's, such as those that sudo started
    while orphans := set(children()) - spared:  # each death may hand us more
        for pid in orphans:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except OSError:
                spared.add(pid)


def watch(tests: subprocess.Popen[bytes], output: int, seconds: float) -> tuple[str, bytes]:
    """How the tests failed, if they did, and the end of their output."""
    deadline = time.monotonic() + seconds
    tail = b""
    try:
        # Wait for the exit, not for the end of the output: a forked child may hold that open.
        while (code := tests.poll()) is None and time.monotonic() < deadline:
            if select.select([output], [], [], 0.01)[0]:
                tail = (tail + os.read(output, 1 << 16))[-TAIL_BYTES:]
    finally:
        kill_all(tests)
    if select.select([output], [], [], 0)[0]:
        tail = (tail + os.read(output, 1 << 20))[-TAIL_BYTES:]
    if code is None:
        return f"timed out after {seconds:g} s", tail
    if code < 0:
        return f"was killed by signal {-code}", tail
    return f"failed with exit code {code}" if code else "", tail


def readable(output: bytes) -> str:
    without_colour = re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", output.decode(errors="replace"))
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", re.sub(r"\r\n?", "\n", without_colour)).strip()


def main() -> None:
    event = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    if not isinstance(event, dict) or event.get("hook_event_name", "Stop") not in ("Stop", "SubagentStop"):
        raise ValueError("the event is no Stop")
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit())  # so that watch() cleans up
    adopt_orphans()
    output, sink = os.pipe()
    try:
        seconds, command = read_arguments(sys.argv[1:])
        folder = folder_to_test(str(event.get("cwd")))
        tests = subprocess.Popen(
            argv_for(command, folder),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        print(json.dumps({"systemMessage": f"[stop-gate] The tests could not be started: {error}"}))
        raise
    failure, tail = watch(tests, output, seconds)
    if failure:
        reason = f"`{shlex.join(command)[:500]}` {failure}. Fix that before you stop.\n\n{readable(tail)}"
        print(json.dumps({"decision": "block", "reason": reason.strip()}))


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        print("[stop-gate] skip:", *str(error).split(), file=sys.stderr)
