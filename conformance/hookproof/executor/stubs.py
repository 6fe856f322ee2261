"""Programs that stand in for real ones. Each is a shell script that notes its call, and then answers."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from typing import TypedDict

from hookproof.executor import tree
from hookproof.executor.messages import Entry

_READER = os.path.join(os.path.dirname(__file__), "stub_stdin.py")
# A stdin that the stub only inherited may hold the event, or the lines of a loop, which the hook has yet to
# read. So it is left alone unless something says that the program takes it.
_SCRIPT = """\
#!/bin/sh
{hand_over}call={calls}/$$
printf '%s\\0' {program} "$@" >"$call"
echo $$ >>{calls}/order
wants_stdin={wants_stdin}
case " $* " in *" - "* | *[@=]"- "* | *"/dev/stdin "* | *" --stdin"*) wants_stdin=yes ;; esac
is_given() {{ [ ! -c /dev/stdin ] && [ -e /proc/$PPID/fd/0 ] && [ ! /dev/stdin -ef /proc/$PPID/fd/0 ]; }}
if [ $wants_stdin = yes ] || is_given; then
    {reader} $wants_stdin >"$call.stdin"
fi
{run}
printf %s {stdout}
printf %s {stderr} >&2
exit {exit}
"""
_HAND_OVER = """\
is_ours={by_default}
for word in "$@"; do
    case $word in {unless}) is_ours=no && break ;; {only}) is_ours=yes ;; esac
done
if [ $is_ours = no ]; then
    {real}
fi
"""
_NO_ARGUMENT = "/dev/null/none"


class StubFile(TypedDict):
    program: str  # as the case names it
    path: str
    exit: int
    stdout: str
    stderr: str
    run: str
    only: list[str]
    unless: list[str]
    wants_stdin: bool


def install(base: str, calls: str, stubs: list[StubFile], path: str) -> None:
    """They note their calls in the folder `calls`. The real programs are on `path`."""
    entries = {calls: Entry(kind="folder")}
    for stub in stubs:
        script = _SCRIPT.format(
            hand_over=_hand_over(stub, path),
            run=f"eval {shlex.quote(stub['run'])}" if stub["run"] else "",
            calls=shlex.quote(calls),
            program=shlex.quote(stub["program"]),
            wants_stdin="yes" if stub["wants_stdin"] else "no",
            reader=shlex.join([sys.executable, "-IS", _READER]),
            stdout=shlex.quote(stub["stdout"]),
            stderr=shlex.quote(stub["stderr"]),
            exit=stub["exit"],
        )
        entries[stub["path"]] = Entry(content=[(script, 1)], mode=0o755)
    tree.write(base, entries)


def _hand_over(stub: StubFile, path: str) -> str:
    if not (stub["only"] or stub["unless"]):
        return ""
    name = os.path.basename(stub["program"])
    real = shutil.which(name, path=path)
    complaint = shlex.quote(f"sh: 1: {name}: not found")
    return _HAND_OVER.format(
        by_default="no" if stub["only"] else "yes",
        only=_pattern(stub["only"]),
        unless=_pattern(stub["unless"]),
        real=f'exec {shlex.quote(real)} "$@"' if real else f"echo {complaint} >&2; exit 127",
    )


def _pattern(globs: list[str]) -> str:
    """For a `case`, with only `*` special."""
    return "|".join("*".join(map(shlex.quote, glob.split("*"))) for glob in globs) or _NO_ARGUMENT


def is_our_own(argv: list[str]) -> bool:
    """Whether a stub started this program for itself."""
    return _READER in argv


def noted(calls: str) -> list[tuple[list[str], str]]:
    """The argv and the stdin of each call, in order."""
    found = []
    for process in filter(str.isdigit, (tree.read(f"{calls}/order") or "").split()):
        if argv := (tree.read(f"{calls}/{process}") or "").split("\0")[:-1]:
            found.append((argv, tree.read(f"{calls}/{process}.stdin") or ""))
    return found
