"""Starting a program: through wrappers and interpreters, into the script."""

import os
import re
from pathlib import Path

from tree_sitter import Node

from hookproof.check.reading import machine, values
from hookproof.check.reading.facts import Place
from hookproof.check.reading.flow import HOST_STDIN, Flow
from hookproof.check.reading.values import UNKNOWN, UNSURE, Value

MOST_DEPTH = 12
# Each interpreter's language, flag for inline code, and exit code for a missing script.
_INTERPRETERS = {
    **dict.fromkeys(("sh", "dash"), ("sh", "-c", 2)),
    **dict.fromkeys(("bash", "zsh"), ("bash", "-c", 127)),
    **dict.fromkeys(("node", "bun", "tsx", "ts-node", "deno"), ("javascript", "-e", 1)),
    **dict.fromkeys(("perl", "ruby"), ("other", "-e", 1)),
    "python": ("python", "-c", 2),
}
_SUFFIXES = {".py": "python", ".sh": "bash", **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript")}
_WRAPPERS = ("env", "nohup", "nice", "time", "timeout", "stdbuf", "npx", "bunx")
_RUNNERS = ("uv", "poetry", "pipenv", "pdm", "pipx")
_VALUED = ("--with", "--python", "--project", "--directory", "--env-file", "--import", "-r", "-o", "-W", "-X")


class Source:
    """Code, in a file of its own or inside a command."""

    def __init__(self, data: bytes, place: Place, file: Path | None = None) -> None:
        self.data, self.place, self.file = data, place, file

    def at(self, line: int) -> Place:
        return Place(self.file, line) if self.file else self.place

    def of(self, node: Node) -> Place:
        return self.at(node.start_point[0] + 1)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def start(flow: Flow, argv: list[Value], *, managed: bool = False) -> None:
    """Run a program that is no builtin. `managed` means that a package runner finds it."""
    program, *rest = argv or [UNKNOWN]
    if not isinstance(program := values.usual(program), str) or flow.depth > MOST_DEPTH:
        flow.facts.partial = True
        return _foreign(flow, rest)
    name = re.sub(r"^(python)[\d.]*$", r"\1", os.path.basename(program))
    if "/" in program and name not in (*_INTERPRETERS, *_WRAPPERS, *_RUNNERS):
        return _execute(flow, program, rest)
    if "/" in program:
        machine.find_script(flow, program, 127)
    elif not managed:
        require(flow, program, vital=name in _INTERPRETERS or name in _RUNNERS)
    if name in _INTERPRETERS:
        return _interpret(flow, name, rest)
    if name in _WRAPPERS or (name in _RUNNERS and rest[:1] == ["run"]):
        if name in _RUNNERS and "--directory" in rest[:-1]:
            flow.store("PWD", machine.resolve(flow, rest[rest.index("--directory") + 1]))
        rest = _operands(flow, rest[name in _RUNNERS :])
        if name in _RUNNERS and rest and str(rest[0]).endswith(".py"):
            rest = ["python", *rest]
        return start(flow, rest, managed=managed or name in (*_RUNNERS, "npx", "bunx"))
    return _foreign(flow, rest)


def require(flow: Flow, program: str, *, vital: bool) -> None:
    if (
        program in flow.probed
        or not re.fullmatch(r"\w[\w.+-]*", program)
        or machine.is_installed(flow, program)
    ):
        return
    is_fed = flow.streams.stdin != HOST_STDIN and flow.load(flow.streams.stdin) == values.EVENT_TEXT
    is_the_hook = flow.place == flow.origin and not flow.facts.scripts and flow.streams.stderr is not None
    certain = flow.ordinary and (vital or is_fed or is_the_hook) and not (flow.lenient and not is_fed)
    certain &= vital or not (program in machine.DESKTOP_PROGRAMS or flow.scene.event == "Notification")
    if certain or not flow.facts.partial:
        flow.fault("missing-program", f"`{program}` is not installed", certain=certain, exit_code=127)


def _operands(flow: Flow, words: list[Value]) -> list[Value]:
    while words and isinstance(word := words[0], str) and re.fullmatch(r"-.+|\w+=.*|[\d.]+[smh]?", word):
        if "=" in word and word[0] != "-":
            flow.store(*word.split("=", 1))
        words = words[2 if word in _VALUED or re.fullmatch("-[a-z]+o", word) else 1 :]
    return words


def _foreign(flow: Flow, arguments: list[Value]) -> None:
    flow.facts.acts = True
    flow.facts.relied_on |= values.fields(tuple(arguments))
    flow.write(
        values.made_from(
            *arguments, UNKNOWN if flow.streams.stdin == HOST_STDIN else flow.load(flow.streams.stdin)
        )
    )
    flow.settle(UNSURE)


def _interpret(flow: Flow, name: str, words: list[Value]) -> None:
    language, inline, missing = _INTERPRETERS[name]
    if name in ("bun", "deno") and words[:1] == ["run"]:
        words = words[1:]
    operands = _operands(flow, words)
    flags = [str(word) for word in words[: len(words) - len(operands)]]
    is_inline = any(re.fullmatch(f"-[a-zA-Z]*{inline[1]}|--eval|-p", flag) for flag in flags)
    first = operands[0] if operands else "-"
    if "-m" in flags or (flags and not operands) or (name in ("bun", "deno") and "." not in str(first)):
        return _foreign(flow, words)
    if is_inline or first == "-":
        code = first if is_inline else flow.read()
        if not isinstance(code, str):
            flow.facts.partial = True
            return _foreign(flow, [code])
        argv = operands[1:] if is_inline and language in ("sh", "bash") else ["-", *operands[1:]]
        source = Source(code.encode(errors="replace"), flow.place)
        return _follow(flow, language, source, argv or [name], code_on_stdin=not is_inline)
    script = machine.find_script(flow, first, missing)
    if not script or (data := machine.read_script(flow, script)) is None:
        return _foreign(flow, words)
    family = "bash" if language == "sh" else language
    if _SUFFIXES.get(script.suffix, family) != family and name != "bun" and _shebang(data)[:1] != [name]:
        flow.fault("wrong-interpreter", f"{script.name} is started with {name}")
        language = "other"
    if script.suffix in (".ts", ".mts", ".tsx") or name == "zsh":
        language = "other"
    return _follow(flow, language, Source(data, flow.place, script), operands, strict=name == "node")


def _shebang(data: bytes) -> list[str]:
    words = data[2:200].split(b"\n")[0].decode(errors="replace").split() if data[:2] == b"#!" else []
    return words[1 + (words[1:2] == ["-S"]) :] if words and words[0].endswith("/env") else words


def _execute(flow: Flow, program: str, arguments: list[Value]) -> None:
    script = machine.find_script(flow, program, 127)
    if not script or (data := machine.read_script(flow, script)) is None or b"\0" in data[:1000]:
        return _foreign(flow, arguments)
    top, line, words = Place(script, 1), data.split(b"\n")[0], _shebang(data)
    if not os.access(script, os.X_OK):
        flow.fault("not-executable", f"{script.name} is not executable", exit_code=126, place=top)
    if line.startswith(b"#!") and line.endswith(b"\r"):
        flow.fault(
            "line-endings", "The `#!` line ends in CR, so it names no program", exit_code=127, place=top
        )
    elif words and b"/env " in line and b" -S" not in line and len(words) > 1:
        flow.fault(
            "bad-shebang", "On Linux, env takes all these words for one name", exit_code=127, place=top
        )
    elif words and "/" in words[0] and not os.path.exists(words[0]):
        flow.fault("bad-shebang", f"{words[0]} does not exist here", exit_code=127, place=top)
        words = [os.path.basename(words[0])]
    elif not words and _SUFFIXES.get(script.suffix, "bash") != "bash":
        rule = "line-endings" if line.startswith(b"\xef\xbb\xbf#!") else "bad-shebang"
        flow.fault(rule, "The file does not start with `#!`, so sh runs it as shell code", place=top)
        return _foreign(flow, arguments)
    flow.depth += 1
    with flow.process():
        if words[1:] and re.fullmatch(r"-[a-z]*e[a-z]*", words[1]):
            flow.store("-e", "inherit")
        start(flow, [*(words or ["sh"]), program, *arguments])
    flow.depth -= 1
    return None


def _follow(
    flow: Flow,
    language: str,
    source: Source,
    argv: list[Value],
    *,
    code_on_stdin: bool = False,
    strict: bool = False,
) -> None:
    if language == "other":
        flow.facts.partial = True
        return _foreign(flow, argv)
    flow.depth += 1
    lenient, flow.lenient = flow.lenient, False
    with flow.process():
        if code_on_stdin:
            flow.store(flow.streams.stdin, values.DRAINED)
        flow.settle(True)
        if language in ("sh", "bash"):
            from hookproof.check.reading.shell import Shell

            Shell(flow, language, argv).run(source)
        else:
            from hookproof.check.reading.library import Program

            Program(flow, language, argv, strict).main(source)
        flow.leave()
    flow.depth, flow.lenient = flow.depth - 1, lenient
    return None
