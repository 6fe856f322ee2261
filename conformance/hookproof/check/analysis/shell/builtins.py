"""One simple command: a function, a builtin, a known utility or a program."""

import re
from collections.abc import Callable

from hookproof.check.analysis import disk
from hookproof.check.analysis.code import Code
from hookproof.check.analysis.shell.arguments import unescape
from hookproof.check.analysis.shell.shell import Shell
from hookproof.check.analysis.shell.utilities import UTILITIES
from hookproof.check.analysis.starting import is_installed, start
from hookproof.check.facts import values
from hookproof.check.facts.values import EVENT_TEXT, UNKNOWN, UNSURE, Value, concat, made_from
from hookproof.check.rules.control import BLOCK_SWALLOWED
from hookproof.check.rules.inputs import MANGLED_INPUT
from hookproof.check.rules.startup import SYNTAX_ERROR
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.syntax_nodes import text

Builtin = Callable[[Shell, list[Value]], None]
_SPEAKS_OR_EXITS = lazy_pattern(r"\b(exit|echo|printf|cat|jq)\b")


def run_command(shell: Shell, words: list[Value]) -> None:
    flow = shell.flow
    program, *arguments = words
    name = program if isinstance(program, str) else ""
    if name in shell.functions:
        shell.call_function(name, arguments)
    elif _is_an_assignment_with_blanks(shell, name, arguments):
        flow.report(SYNTAX_ERROR, f"With blanks around `=`, the shell takes `{name}` for a command")
    elif name in _BUILTINS:
        _BUILTINS[name](shell, arguments)
    elif name in UTILITIES:
        UTILITIES[name](flow, arguments)
    else:
        start(flow, words)


def _is_an_assignment_with_blanks(shell: Shell, name: str, arguments: list[Value]) -> bool:
    """For `cmd = $(cat)`, as against `echo = x`."""
    return (
        len(arguments) > 1
        and arguments[0] == "="
        and name.isidentifier()
        and not is_installed(shell.flow, name)
    )


def _status(word: Value) -> Value:
    return int(str(word)) if re.fullmatch(r"-?\d{1,9}", str(word)) else UNKNOWN


def _exit(shell: Shell, words: list[Value]) -> None:
    if not words:
        return
    code = values.lift(_status, words[0])
    if code == 2 and shell.traps.get("EXIT") == "exit 0":
        shell.flow.report(BLOCK_SWALLOWED, "The trap turns this into exit 0")
    shell.flow.exit(code)


def _return(shell: Shell, words: list[Value]) -> None:
    if not words:
        return
    code = values.lift(_status, words[0])
    if code == 2 and not shell.shadowed:
        shell.flow.report(BLOCK_SWALLOWED, "`return` cannot end a script", certain=shell.is_bash)
    shell.flow.choose_status(code if isinstance(code, int) else None)
    shell.flow.jump("return")


def _echo(shell: Shell, words: list[Value]) -> None:
    flags = ""
    if words and words[0] in ("-n", "-e", "-en", "-ne"):
        flags, words = str(words[0]), words[1:]
    line = words[0] if len(words) == 1 else values.join(" ", words)
    if not shell.is_bash and line == EVENT_TEXT and isinstance(shell.flow.streams.stdout, int):
        line = concat(line, values.MANGLED)
    if "e" in flags or not shell.is_bash:
        line = unescape(line)
    if "n" not in flags:
        line = values.lift(lambda option: concat(option, "\n"), line)
    shell.flow.write(line)


def _source(shell: Shell, words: list[Value]) -> None:
    flow = shell.flow
    if not words or not re.search(r"/|\.sh$", str(words[0])):  # a bare name is looked up on PATH
        return
    script = disk.find_script(flow, words[0], 1)
    if script and (data := disk.read_script(flow, script)) is not None:
        shell.source(Code(data, flow.place, script))


def _cd(shell: Shell, words: list[Value]) -> None:
    disk.change_folder(shell.flow, words[-1] if words else UNKNOWN)
    shell.flow.settle(values.SUCCEEDS)


def _set(shell: Shell, words: list[Value]) -> None:
    flags = words[0] if words else None
    if not isinstance(flags, str) or flags[:1] not in "-+" or flags == "--":
        _forget_arguments(shell)
        return
    if "e" in flags or "errexit" in words:
        shell.errexit = flags.startswith("-")
    if "pipefail" in words:
        shell.pipefail = flags.startswith("-")


def _shift(shell: Shell, words: list[Value]) -> None:
    if words:
        _forget_arguments(shell)
    else:
        shell.argv = [shell.argv[0], *shell.argv[2:]]


def _forget_arguments(shell: Shell) -> None:
    shell.argv = [shell.argv[0], *[UNKNOWN] * 9]


def _read(shell: Shell, words: list[Value]) -> None:
    flow = shell.flow
    names = [word for word in words if isinstance(word, str) and word.isidentifier()]
    line = flow.read(drain=False)
    is_raw_or_a_prompt = any(re.match(r"-\w*[rp]", str(word)) for word in words)
    if line == EVENT_TEXT and not is_raw_or_a_prompt:
        flow.report(MANGLED_INPUT, "Without -r, `read` drops the backslashes of the event's JSON")
    for name in names:
        flow.store(name, line if len(names) == 1 and line == EVENT_TEXT else made_from(line))


def _look_up(shell: Shell, words: list[Value]) -> None:
    """`which`, `type`, `hash` and `command -v`."""
    if words:
        program = str(words[-1])
        shell.flow.probed.add(program)
        shell.flow.write(UNKNOWN)
        shell.flow.settle(values.SUCCEEDS if is_installed(shell.flow, program) else UNSURE)


def _command(shell: Shell, words: list[Value]) -> None:
    if words[:1] == ["-v"]:
        _look_up(shell, words[1:2])
    elif words:
        run_command(shell, words)


def _exec(shell: Shell, words: list[Value]) -> None:
    if words:
        run_command(shell, words)
        shell.flow.leave()


def _eval(shell: Shell, words: list[Value]) -> None:
    shell.flow.facts.partial = True


def _trap(shell: Shell, words: list[Value]) -> None:
    """Cleaning up changes nothing for Claude Code. Speaking or exiting at the end does."""
    action = values.wording(words[0]) if words else ""
    called = [shell.functions[word][1] for word in re.findall(r"[\w-]+", action) if word in shell.functions]
    code = "\n".join([action, *map(text, called)])
    signals = ["EXIT" if signal == "0" else str(signal).upper() for signal in words[1:]]
    shell.traps |= dict.fromkeys(signals, code)
    if code == "exit 0":
        return
    shell.flow.facts.partial = True
    is_defined_later = code.isidentifier()
    if "EXIT" in signals and (is_defined_later or _SPEAKS_OR_EXITS.search(code)):
        shell.flow.divert()


def _wait(shell: Shell, words: list[Value]) -> None:
    if words:  # its status is then that of a job in the background
        shell.flow.divert()


def _shopt(shell: Shell, words: list[Value]) -> None:
    if words[-1:] == ["lastpipe"]:  # an `exit` at the end of a pipeline then counts
        shell.flow.divert()


def _fill_variable(shell: Shell, words: list[Value]) -> None:
    if words and isinstance(words[-1], str):
        shell.flow.store(words[-1], UNKNOWN)


def _getopts(shell: Shell, words: list[Value]) -> None:
    _fill_variable(shell, words)
    if shell.argv[1:]:  # they may choose a mode
        shell.flow.divert()


def _let(shell: Shell, words: list[Value]) -> None:
    shell.calculate(values.wording(values.join(" ", words)))


def _nothing(shell: Shell, words: list[Value]) -> None:
    """It changes nothing that we keep track of."""


_BUILTINS: dict[str, Builtin] = {
    "exit": _exit,
    "return": _return,
    **dict.fromkeys(("break", "continue"), lambda shell, words: shell.flow.jump("break")),
    "echo": _echo,
    **dict.fromkeys(("source", "."), _source),
    "cd": _cd,
    "pwd": lambda shell, words: shell.flow.write(shell.flow.load("PWD")),
    "set": _set,
    "shift": _shift,
    "read": _read,
    **dict.fromkeys(("which", "type", "hash"), _look_up),
    **dict.fromkeys(("command", "builtin"), _command),
    "exec": _exec,
    "eval": _eval,
    "trap": _trap,
    "wait": _wait,
    "shopt": _shopt,
    "let": _let,
    **dict.fromkeys(("mapfile", "readarray"), _fill_variable),
    "getopts": _getopts,
    "false": lambda shell, words: shell.flow.settle(False),
    **dict.fromkeys(
        ("true", ":", "umask", "disown", "ulimit", "alias", "unalias", "pushd", "popd"), _nothing
    ),
}
