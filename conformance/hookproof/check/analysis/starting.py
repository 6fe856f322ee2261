"""Starting a program: through wrappers and interpreters, into the script."""

import codecs
import os
import re
import shutil
from pathlib import Path

from msgspec import Struct

from hookproof.check.analysis import disk
from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import MOST_DEPTH, Flow
from hookproof.check.facts import values
from hookproof.check.facts.effects import Location
from hookproof.check.facts.values import UNKNOWN, UNSURE, Value
from hookproof.check.finding import Edit
from hookproof.check.rules.portability import LINUX_INTERPRETERS, NOT_ON_MACOS
from hookproof.check.rules.startup import (
    BAD_SHEBANG,
    LINE_ENDINGS,
    MISSING_PROGRAM,
    NOT_EXECUTABLE,
    WRONG_INTERPRETER,
)
from hookproof.check.vocabulary import DESKTOP_PROGRAMS
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.shebang import read_shebang


class Interpreter(Struct, frozen=True):
    language: str
    inline_flag: str  # the letter of the flag that gives it code
    missing_script: int  # its exit code when there is no such file
    is_followed: bool = True


INTERPRETERS = {
    "sh": Interpreter("shell", "c", 2),
    "dash": Interpreter("shell", "c", 2),
    "bash": Interpreter("shell", "c", 127),
    "zsh": Interpreter("shell", "c", 127, is_followed=False),
    "python": Interpreter("python", "c", 2),
    **dict.fromkeys(("node", "bun", "tsx", "ts-node", "deno"), Interpreter("javascript", "e", 1)),
    "perl": Interpreter("perl", "e", 1, is_followed=False),
    "ruby": Interpreter("ruby", "e", 1, is_followed=False),
}
INHERITED_ERREXIT = "-e"  # the variable through which `#!/bin/sh -e` tells the shell
_LANGUAGES = {
    ".sh": "shell",
    ".py": "python",
    ".pl": "perl",
    ".rb": "ruby",
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
}
_TYPESCRIPT = (".ts", ".mts", ".tsx")
_WRAPPERS = ("env", "nohup", "nice", "time", "timeout", "stdbuf")
_NODE_RUNNERS = ("npx", "bunx")
_PYTHON_RUNNERS = ("uv", "poetry", "pipenv", "pdm", "pipx")
_LAUNCHERS = (*INTERPRETERS, *_WRAPPERS, *_NODE_RUNNERS, *_PYTHON_RUNNERS)
_FOLDER_OF_PROGRAMS = lazy_pattern(r"(/usr|/usr/local|/opt/.+)?/bin")
_LAUNCHER_WORD = lazy_pattern(r"-.+|\w+=.*|[\d.]+[smh]?")  # a flag, a variable or a duration
_TAKES_A_VALUE = lazy_pattern(r"--(with|python|project|directory|env-file|import)|-[rWX]|-[a-z]*o")


def start(flow: Flow, argv: list[Value], *, managed: bool = False) -> None:
    """Run a program that is no builtin. `managed` means that a package runner finds it."""
    program, words = values.usual(argv[0]) if argv else UNKNOWN, argv[1:]
    if not isinstance(program, str) or flow.depth > MOST_DEPTH:
        _run_unread(flow, words)
        return
    name = _plain_name(program)
    if "/" in program and name not in _LAUNCHERS:
        _execute(flow, program, words)
        return
    if "/" in program:
        disk.find_script(flow, program, 127)
    elif not managed:
        require(flow, program, vital=name in INTERPRETERS or name in _PYTHON_RUNNERS)
    if name in INTERPRETERS:
        flow.is_the_systems_python = program in ("python3", "/usr/bin/python3") and not managed
        _interpret(flow, name, words)
    elif name in _WRAPPERS or name in _NODE_RUNNERS:
        start(flow, _operands(flow, words), managed=managed or name in _NODE_RUNNERS)
    elif name in _PYTHON_RUNNERS and words[:1] == ["run"]:
        _run_in_a_python_project(flow, words[1:])
    else:
        _run_foreign(flow, words)


def _plain_name(program: str) -> str:
    return re.sub(r"^python[\d.]*$", "python", os.path.basename(program))


def is_installed(flow: Flow, program: str) -> bool:
    """A hook that sets its own PATH gets the benefit of the doubt."""
    return "PATH" in flow.paths.variables or "\0" in program or bool(shutil.which(program))


def require(flow: Flow, program: str, *, vital: bool) -> None:
    """`vital` is for an interpreter, a runner or a parser."""
    if program in flow.probed or not re.fullmatch(r"\w[\w.+-]*", program) or is_installed(flow, program):
        return
    if _cannot_work_without(flow, program, vital=vital):
        cause = f"`{program}` is not installed on this machine, so here the hook does not work"
        flow.report(MISSING_PROGRAM, cause, certain=False)


def _cannot_work_without(flow: Flow, program: str, *, vital: bool) -> bool:
    """The program is the hook itself, runs it, or parses its event."""
    is_a_notifier = program in DESKTOP_PROGRAMS or flow.given.event.name == "Notification"
    if not flow.ordinary or (is_a_notifier and not vital):
        return False
    if flow.piped() == values.EVENT_TEXT:
        return True
    is_the_hook = flow.in_the_command and not flow.facts.scripts and flow.streams.stderr is not None
    return (vital or is_the_hook) and not flow.lenient


def _operands(flow: Flow, words: list[Value]) -> list[Value]:
    """What follows the launcher's own words. Variables among those are set."""
    while words and isinstance(word := words[0], str) and _LAUNCHER_WORD.fullmatch(word):
        if "=" in word and not word.startswith("-"):
            name, _, value = word.partition("=")
            flow.store(name, value)
        words = words[2:] if _TAKES_A_VALUE.fullmatch(word) else words[1:]
    return words


def _run_in_a_python_project(flow: Flow, words: list[Value]) -> None:
    if "--directory" in words[:-1]:
        disk.change_folder(flow, words[words.index("--directory") + 1])
    argv = _operands(flow, words)
    if argv and str(argv[0]).endswith(".py"):
        argv = ["python", *argv]
    start(flow, argv, managed=True)


def _run_foreign(flow: Flow, arguments: list[Value]) -> None:
    """A program that is not the hook's own: it does something, prints something, and may fail."""
    flow.facts.acts = True
    flow.facts.relied_on |= values.fields(tuple(arguments))
    flow.write(values.made_from(*arguments, flow.piped()))
    flow.settle(UNSURE)


def _run_unread(flow: Flow, arguments: list[Value]) -> None:
    """Code of the hook's own that we cannot follow."""
    flow.facts.partial = True
    _run_foreign(flow, arguments)


def _interpret(flow: Flow, name: str, words: list[Value]) -> None:
    interpreter, has_subcommands = INTERPRETERS[name], name in ("bun", "deno")
    if has_subcommands and words[:1] == ["run"]:
        words = words[1:]
    operands = _operands(flow, words)
    flags = [str(word) for word in words[: len(words) - len(operands)]]
    first = operands[0] if operands else "-"
    is_no_script = "-m" in flags or (flags and not operands) or (has_subcommands and "." not in str(first))
    if is_no_script:  # `python -m black`, `node --version`, `bun test`
        _run_foreign(flow, words)
    elif any(re.fullmatch(f"-[a-zA-Z]*{interpreter.inline_flag}|--eval|-p", flag) for flag in flags):
        argv = operands[1:] if interpreter.language == "shell" else ["-", *operands[1:]]
        _run_inline(flow, name, first, argv or [name])
    elif first == "-":
        _run_inline(flow, name, flow.read(), ["-", *operands[1:]], came_on_stdin=True)
    else:
        _run_script(flow, name, operands)


def _run_inline(
    flow: Flow, name: str, code: Value, argv: list[Value], *, came_on_stdin: bool = False
) -> None:
    if not isinstance(code, str):
        _run_unread(flow, [code])
    elif not INTERPRETERS[name].is_followed:
        _run_unread(flow, argv)
    else:
        _follow(
            flow, name, Code(code.encode(errors="replace"), flow.place), argv, came_on_stdin=came_on_stdin
        )


def _run_script(flow: Flow, name: str, argv: list[Value]) -> None:
    script = disk.find_script(flow, argv[0], INTERPRETERS[name].missing_script)
    data = disk.read_script(flow, script) if script else None
    if script is None or data is None:
        _run_foreign(flow, argv)
    elif _is_for_another_interpreter(script, data, name):
        exit_code = 2 if INTERPRETERS[name].language == "shell" else 1
        flow.report(WRONG_INTERPRETER, f"{script.name} is started with {name}", exit_code=exit_code)
        _run_unread(flow, argv)
    elif script.suffix in _TYPESCRIPT or not INTERPRETERS[name].is_followed:
        _run_unread(flow, argv)
    else:
        _follow(flow, name, Code(data, flow.place, script), argv)


def _is_for_another_interpreter(script: Path, data: bytes, name: str) -> bool:
    """For `python3 guard.sh`, unless the file's own `#!` line asks for that. bun runs shell scripts too."""
    language = INTERPRETERS[name].language
    asked_for = [INTERPRETERS.get(_plain_name(word)) for word in read_shebang(data)]
    if name == "bun" or any(one and one.language == language for one in asked_for):
        return False
    return _LANGUAGES.get(script.suffix, language) != language


def _follow(flow: Flow, name: str, code: Code, argv: list[Value], *, came_on_stdin: bool = False) -> None:
    was_lenient = flow.lenient
    flow.lenient = False
    flow.depth += 1
    with flow.process():
        if came_on_stdin:
            flow.store(flow.streams.stdin, values.DRAINED)
        flow.settle(True)
        flow.reader(flow, name, code, argv)
        flow.leave()
    flow.depth -= 1
    flow.lenient = was_lenient


def _execute(flow: Flow, program: str, arguments: list[Value]) -> None:
    """Run a file by its path, as the kernel does."""
    script = disk.find_script(flow, program, 127)
    data = disk.read_script(flow, script) if script else None
    if script is None or data is None or b"\0" in data[:1000]:
        _run_foreign(flow, arguments)
        return
    if not os.access(script, os.X_OK):
        cause = f"{script.name} is not executable"
        flow.report(NOT_EXECUTABLE, cause, exit_code=126, place=Location(script, 1), edit=Edit("chmod"))
    interpreter = _interpreter_of(flow, script, data)
    if not interpreter:
        _run_foreign(flow, arguments)
        return
    flow.depth += 1
    with flow.process():
        if len(interpreter) > 1 and re.fullmatch(r"-[a-z]*e[a-z]*", interpreter[1]):
            flow.store(INHERITED_ERREXIT, True)
        start(flow, [*interpreter, program, *arguments])
    flow.depth -= 1


def _interpreter_of(flow: Flow, script: Path, data: bytes) -> list[str]:
    """By its `#!` line, whose faults are reported. Empty if sh is given code of another language."""
    top, line = Location(script, 1), data.partition(b"\n")[0]
    words = read_shebang(data) if line.startswith(b"#!") else []
    if line.startswith(b"#!") and line.endswith(b"\r"):
        cause = "The `#!` line ends in CR, so it names no program"
        flow.report(LINE_ENDINGS, cause, exit_code=127, place=top, edit=Edit("unix"))
    elif len(words) > 1 and b"/env " in line and b" -S" not in line:
        flow.report(BAD_SHEBANG, "On Linux, env takes all these words for one name", exit_code=127, place=top)
    elif words and words[0] in LINUX_INTERPRETERS:
        advice = f"Write `#!/usr/bin/env {os.path.basename(words[0])}`."
        flow.report(NOT_ON_MACOS, f"macOS has no `{words[0]}`", certain=False, advice=advice, place=top)
        return [os.path.basename(words[0]), *words[1:]]
    elif words and "/" in words[0] and not os.path.exists(words[0]):
        is_a_real_place = _FOLDER_OF_PROGRAMS.fullmatch(os.path.dirname(words[0]))
        may_be_elsewhere = is_a_real_place and _plain_name(words[0]) in _LAUNCHERS
        cause = f"{words[0]} does not exist here"
        flow.report(BAD_SHEBANG, cause, certain=not may_be_elsewhere, exit_code=127, place=top)
        return [os.path.basename(words[0])]
    elif not words and _LANGUAGES.get(script.suffix, "shell") != "shell":
        cause = "The file does not start with `#!`, so sh runs it as shell code"
        if line.startswith(codecs.BOM_UTF8 + b"#!"):
            flow.report(LINE_ENDINGS, cause, exit_code=2, place=top, edit=Edit("unix"))
        else:
            flow.report(BAD_SHEBANG, cause, exit_code=2, place=top)
        return []
    return words or ["sh"]
