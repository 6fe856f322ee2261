"""What the common command-line tools do with the event, and print."""

import os
import re
from collections.abc import Callable

from hookproof.check.analysis import disk
from hookproof.check.analysis.event_use import parse
from hookproof.check.analysis.flow import Flow
from hookproof.check.analysis.shell import jq
from hookproof.check.analysis.shell.arguments import flag_letters, operands, read_input, unescape
from hookproof.check.analysis.shell.grep import grep
from hookproof.check.analysis.starting import require
from hookproof.check.facts import logic, values
from hookproof.check.facts.values import (
    UNKNOWN,
    UNSURE,
    Encoded,
    Field,
    Truth,
    Unknown,
    Value,
    concat,
    made_from,
)
from hookproof.check.rules.inputs import MANGLED_INPUT
from hookproof.check.rules.locations import UNQUOTED_PATH
from hookproof.util.lazy_pattern import lazy_pattern

Utility = Callable[[Flow, list[Value]], None]
_CONVERSION = lazy_pattern(r"(%[-\d.]*[a-z%])")
_JQ_VALUES = {"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1}  # how many follow


def _printf(flow: Flow, words: list[Value]) -> None:
    if words[:1] == ["--"]:
        words = words[1:]
    template, *arguments = words or [""]
    if template == "-v" and arguments:
        flow.store(str(arguments[0]), made_from(*arguments))
        return
    pieces: list[Value] = []
    for part in values.parts(unescape(template)):
        if isinstance(part, str):
            pieces += [_convert(piece, arguments) for piece in _CONVERSION.split(part)]
        else:
            pieces.append(part)
    flow.write(concat(*pieces))


def _convert(piece: str, arguments: list[Value]) -> Value:
    """A conversion such as `%s` uses up an argument."""
    if piece == "%%":
        return "%"
    if not _CONVERSION.fullmatch(piece):
        return piece
    argument = arguments.pop(0) if arguments else ""
    return argument if piece == "%s" else made_from(argument)


def _cat(flow: Flow, words: list[Value]) -> None:
    flow.write(read_input(flow, operands(words)))


def _tee(flow: Flow, words: list[Value]) -> None:
    content = flow.read()
    for file in operands(words):
        if disk.descriptor(flow, file) == 2:
            flow.write(content, "stderr")
        disk.write_data(flow, file)
    flow.write(content)


def _jq(flow: Flow, words: list[Value]) -> None:
    require(flow, "jq", vital=True)
    variables, words = _jq_variables(words)
    letters = flag_letters(words)
    program, *files = operands(words) or ["."]
    text = None if "n" in letters or "--null-input" in words else _jq_input(flow, files)
    given = made_from(text) if set(letters) & set("Rsf") else parse(text)
    if isinstance(program, str) and "f" not in letters:
        result = jq.evaluate(flow, program, given, variables)
    else:
        result = made_from(given)
    is_raw = "r" in letters or "j" in letters or "--raw-output" in words
    flow.write(values.lift(lambda option: _jq_output(option, is_raw=is_raw), result))
    status = logic.truth(result) if "e" in letters else values.SUCCEEDS
    flow.settle(status)
    if isinstance(status, Truth) and status.usual is False:
        flow.searches[flow.place] = "jq -e"


def _jq_variables(words: list[Value]) -> tuple[dict[str, Value], list[Value]]:
    """What `--arg` and its like define, and the other words."""
    variables: dict[str, Value] = {}
    others = []
    while words:
        word, *words = words
        count = _JQ_VALUES.get(word, 0) if isinstance(word, str) else 0
        taken, words = words[:count], words[count:]
        if len(taken) == 2:
            variables[str(taken[0])] = taken[1] if word == "--arg" else parse(taken[1])
        elif not count:
            others.append(word)
    return variables, others


def _jq_input(flow: Flow, files: list[Value]) -> Value:
    text = read_input(flow, files)
    if values.MANGLED not in values.parts(text):
        return text
    may_have_several_lines = flow.given.event.name.endswith(("ToolUse", "Submit"))
    cause = "The `echo` of dash turns `\\n` in the event into a line break, which jq rejects"
    flow.report(MANGLED_INPUT, cause, certain=may_have_several_lines)
    return values.EVENT_TEXT


def _jq_output(value: Value, *, is_raw: bool) -> Value:
    if value == jq.NOTHING:
        return ""
    if isinstance(value, Truth):
        return logic.choose(value, "true", "false")
    is_an_object = isinstance(value, dict) or value == Field()
    return value if is_raw and not is_an_object else Encoded(value)


def _xargs(flow: Flow, words: list[Value]) -> None:
    given = values.chomp(flow.read())
    keeps_lines_whole = any(str(word).startswith(("-I", "-0", "-d", "-i", "--null")) for word in words[:3])
    is_a_path = isinstance(given, Field) and given.name in values.PATHS
    if is_a_path and operands(words) and not keeps_lines_whole:
        flow.report(UNQUOTED_PATH, "xargs splits the file's path when it has a space")
    flow.facts.relied_on |= values.fields(given)
    flow.facts.acts = True
    flow.write(made_from(given))
    flow.settle(UNSURE)


def _filter(flow: Flow, words: list[Value]) -> None:
    """sed, tr, cut and the like. Only a pipe is known to be their input."""
    may_name_a_file = any(not isinstance(word, str) for word in words)
    if not flow.streams.is_piped and not may_name_a_file:
        flow.facts.reads_stdin = True
    if "i" in flag_letters(words):
        flow.facts.acts = True
    flow.write(made_from(flow.read() if flow.streams.is_piped else UNKNOWN, *words))


def _git(flow: Flow, words: list[Value]) -> None:
    if words[-2:] == ["rev-parse", "--show-toplevel"]:
        flow.write(flow.load("CLAUDE_PROJECT_DIR"))
        return
    flow.facts.acts = True
    flow.write(Unknown(lines=words[:1] in (["status"], ["log"], ["diff"]) and "-1" not in words))
    flow.settle(UNSURE)


def _sleep(flow: Flow, words: list[Value]) -> None:
    seconds = str(words[0]) if words else ""
    if flow.expected and not flow.lenient and re.fullmatch(r"\d+(\.\d+)?", seconds):
        flow.facts.sleeps = max(flow.facts.sleeps, float(seconds))


def _of_a_path(function: Callable[[str], Value]) -> Utility:
    def utility(flow: Flow, words: list[Value]) -> None:
        path = next(iter(operands(words)), UNKNOWN)
        flow.write(function(path) if isinstance(path, str) else made_from(path))

    return utility


def _create(flow: Flow, words: list[Value]) -> None:
    if files := operands(words):
        disk.write_data(flow, files[-1])


UTILITIES: dict[str, Utility] = {
    "printf": _printf,
    "cat": _cat,
    "tee": _tee,
    "jq": _jq,
    "grep": grep,
    "egrep": lambda flow, words: grep(flow, ["-E", *words]),
    "fgrep": lambda flow, words: grep(flow, ["-F", *words]),
    "xargs": _xargs,
    "git": _git,
    **dict.fromkeys(("sed", "awk", "tr", "cut", "head", "tail", "sort", "uniq", "wc"), _filter),
    **dict.fromkeys(("touch", "mkdir", "cp", "mv"), _create),
    **dict.fromkeys(
        ("realpath", "readlink"), _of_a_path(lambda path: path if os.path.isabs(path) else UNKNOWN)
    ),
    "dirname": _of_a_path(lambda path: os.path.dirname(path) or "."),
    "basename": _of_a_path(lambda path: UNKNOWN),
    "sleep": _sleep,
    "uname": lambda flow, words: flow.write(UNKNOWN),
}
