"""Dispatch one simple command: to a function, a builtin, a known utility or a program."""

import re
from typing import TYPE_CHECKING

from hookproof.check.reading import launch, machine, values
from hookproof.check.reading.grep import grep
from hookproof.check.reading.launch import Source
from hookproof.check.reading.utilities import UTILITIES, check_flags
from hookproof.check.reading.values import UNKNOWN, UNSURE, Value, concat, made_from
from hookproof.check.reading.words import unescape

if TYPE_CHECKING:
    from hookproof.check.reading.shell import Shell

_QUIET = "true : shopt umask wait disown ulimit alias hash getopts mapfile readarray unalias pushd popd"
_SPEAKS_OR_EXITS = re.compile(r"\b(exit|echo|printf|cat|jq)\b")


def call(shell: "Shell", words: list[Value]) -> None:  # noqa: C901
    flow, (program, *rest) = shell.flow, words
    name = program if isinstance(program, str) else ""
    check_flags(flow, name, rest)
    match name, rest:
        case _ if name in shell.functions:
            shell.invoke(*shell.functions[name], [shell.argv[0], *rest])
        case "exit" | "return", [code, *_]:
            number = values.lift(
                lambda c: int(str(c)) if re.fullmatch(r"-?\d{1,9}", str(c)) else UNKNOWN, code
            )
            if number == 2 and (shell.traps.get("EXIT") == "exit 0" if name == "exit" else not shell.locals):
                lost = "The trap turns this into exit 0" if name == "exit" else "`return` cannot end a script"
                flow.fault("block-swallowed", lost, certain=shell.is_bash or name == "exit")
            if name == "exit":
                return flow.exit(number)
            flow.settle(flow.chosen(number if isinstance(number, int) else None))
            flow.jump("return")
        case _, ["=", _, *_] if name.isidentifier() and not machine.is_installed(flow, name):
            flow.fault("syntax-error", f"With blanks around `=`, the shell takes `{name}` for a command")
        case "break" | "continue", _:
            flow.jump("break")
        case "echo", _:
            _echo(shell, rest)
        case "source" | ".", [file, *_]:
            script = machine.find_script(flow, file, 1) if re.search(r"/|\.sh$", str(file)) else None
            if script and (data := machine.read_script(flow, script)) is not None:
                shell.invoke(Source(data, flow.place, script), None, shell.argv)
        case "cd", _:
            flow.store("PWD", machine.resolve(flow, rest[-1] if rest else UNKNOWN))
            flow.settle(values.SUCCEEDS)
        case "pwd", _:
            flow.write(flow.load("PWD"))
        case "set", [str(flags), *_] if flags[:1] in "-+" and flags != "--":
            shell.errexit = flags[0] == "-" if "e" in flags or "errexit" in rest else shell.errexit
            shell.pipefail = flags[0] == "-" if "pipefail" in rest else shell.pipefail
        case "set" | "shift", _:
            shell.argv = (
                [shell.argv[0], *shell.argv[2:]] if words == ["shift"] else [shell.argv[0], *[UNKNOWN] * 9]
            )
        case "read", _:
            names = [word for word in rest if isinstance(word, str) and word.isidentifier()]
            line = flow.read(drain=False)
            if line == values.EVENT_TEXT and not any(re.match(r"-\w*[rp]", str(word)) for word in rest):
                flow.fault("mangled-input", "Without -r, `read` drops the backslashes of the event's JSON")
            for one in names:
                flow.store(one, line if len(names) == 1 and line == values.EVENT_TEXT else made_from(line))
        case ("command", ["-v", tool, *_]) | ("which" | "type" | "hash", [*_, tool]):
            flow.probed.add(str(tool))
            flow.write(UNKNOWN)
            flow.settle(values.SUCCEEDS if machine.is_installed(flow, str(tool)) else UNSURE)
        case "exec" | "command" | "builtin", [_, *_]:
            call(shell, rest)
            if name == "exec":
                flow.leave()
        case "trap", [action, *signals]:
            _trap(shell, values.wording(action), signals)
        case "eval" | "trap", _:
            flow.facts.partial = True
        case ("wait", [_, *_]) | ("shopt", [*_, "lastpipe"]):
            flow.divert()
        case "let", _:
            shell.calculate(values.wording(values.join(" ", rest)))
        case "mapfile" | "readarray" | "getopts", [*_, str(variable)]:
            flow.store(variable, UNKNOWN)
            if name == "getopts" and shell.argv[1:]:  # they may choose a mode
                flow.divert()
        case "false", _:
            flow.settle(False)
        case "grep" | "egrep" | "fgrep", _:
            grep(flow, rest if name == "grep" else [f"-{name[0].upper()}", *rest])
        case _ if name in UTILITIES:
            UTILITIES[name](flow, rest)
        case _ if name not in (*_QUIET.split(), "exec", "exit", "return"):
            launch.start(flow, words)
    return None


def _trap(shell: "Shell", action: str, signals: list[Value]) -> None:
    """Cleaning up changes nothing for the host. Speaking or exiting at the end does."""
    called = (shell.functions[word][1] for word in re.findall(r"[\w-]+", action) if word in shell.functions)
    code = "\n".join([action, *map(launch.text, called)])
    is_defined_later = code.isidentifier()
    names = ["EXIT" if signal == "0" else str(signal).upper() for signal in signals]
    shell.traps |= dict.fromkeys(names, code)
    shell.flow.facts.partial |= code != "exit 0"
    if "EXIT" in names and code != "exit 0" and (_SPEAKS_OR_EXITS.search(code) or is_defined_later):
        shell.flow.divert()


def _echo(shell: "Shell", words: list[Value]) -> None:
    flags = str(words.pop(0)) if words and words[0] in ("-n", "-e", "-en", "-ne") else ""
    line = values.join(" ", words) if len(words) != 1 else words[0]
    if not shell.is_bash and line == values.EVENT_TEXT and isinstance(shell.flow.streams.stdout, int):
        line = concat(line, values.MANGLED)
    line = unescape(line) if "e" in flags or not shell.is_bash else line
    shell.flow.write(line if "n" in flags else values.lift(lambda one: concat(one, "\n"), line))
