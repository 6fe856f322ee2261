"""Shell code that works on only one of macOS and Linux, unless the script allows for the other."""

import re
import shlex
from collections.abc import Collection, Iterator
from functools import cache
from itertools import pairwise, takewhile

from msgspec import Struct
from tree_sitter import Node

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import Flow
from hookproof.check.analysis.shell.dialect import parse_shell
from hookproof.check.finding import Rule
from hookproof.check.rules.portability import LINUX_PATHS, NEWER_BASH, NOT_ON_MACOS, TOOL_FORMS, Form
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.syntax_nodes import ancestors, descendants, text

_ASKS_FOR_THE_PLATFORM = r"\buname\b|OSTYPE|[Dd]arwin|sw_vers|gnubin"
_ASKS_IN_ANOTHER_LANGUAGE = r"\bplatform\b|\$\^O|RUBY_PLATFORM|PHP_OS|os\.type\("
_EXPECTS_A_MISSING_PROGRAM = r"except\b.*\b(OSError|FileNotFoundError)|ENOENT"
_ASKS_FOR_THE_BASH = "BASH_VERS"
_BEFORE_A_PROGRAM = lazy_pattern(
    r"env|exec|command|nohup|nice|time|xargs|g?timeout|-.*|\w+=.*|[\d.]+[smh]?|\{\}"
)
_SILENCES_ERRORS = lazy_pattern(r"2>|&>")
_GIVES_UP = lazy_pattern(r"\b(exit|return|continue|break)\b|\$\?|>&2")
_ONLY_A_CONSTANT = lazy_pattern(r"(true|:|echo\b|printf\b|\w+=)[^$]*")


class Use(Struct, frozen=True):
    """Of something that one platform lacks."""

    rule: Rule
    node: Node
    cause: str
    advice: str
    excuse: str  # matches code which shows that the author has thought of it


def check_platforms(flow: Flow, codes: list[Code], called: Collection[Node], *, is_bash: bool) -> None:
    """`codes` are a shell's script and what it sources. `called` are the functions that it calls."""
    uses = [(code, use) for code in codes for use in _uses(code.data, is_bash)]
    uses = [(code, use) for code, use in uses if _is_in_use(use.node, called)]
    if not uses:
        return
    lines = (line for code in codes for line in code.data.decode(errors="replace").split("\n"))
    script = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    backed_up = {use.cause for _, use in uses if _has_a_fallback(use.node)}
    for code, use in uses:
        if use.cause not in backed_up and not re.search(f"{_ASKS_FOR_THE_PLATFORM}|{use.excuse}", script):
            finding = flow.given.finding(
                use.rule, code.of(use.node), use.cause, certain=False, advice=use.advice
            )
            flow.facts.findings.append(finding)


def unportable_launch(argv: list[str], script: str) -> Use | None:
    """Of a program that a script in another language has started."""
    uses = _uses(shlex.join(argv).encode(errors="replace"), is_bash=False)
    excuse = f"{_ASKS_FOR_THE_PLATFORM}|{_ASKS_IN_ANOTHER_LANGUAGE}|{_EXPECTS_A_MISSING_PROGRAM}"
    return next((use for use in uses if not re.search(f"{excuse}|{use.excuse}", script)), None)


@cache
def _uses(data: bytes, is_bash: bool) -> list[Use]:
    uses: list[Use] = []
    for node in descendants(parse_shell(data)):
        kind = node.type
        if is_bash and kind in NEWER_BASH and re.match(NEWER_BASH[kind], text(node)):
            uses.append(_newer_bash(node))
        elif kind == "command":
            uses += _unportable_calls(node)
            if not is_bash:
                uses += _echo_with_a_flag(node)
        elif kind in ("word", "string_content") and text(node).startswith(LINUX_PATHS):
            path = next(path for path in LINUX_PATHS if text(node).startswith(path))
            uses.append(Use(NOT_ON_MACOS, node, f"macOS has no `{path}`.", "", f"""-[defrw] +["']?{path}"""))
    return uses


def _newer_bash(node: Node) -> Use:
    found = re.match(NEWER_BASH[node.type], text(node))
    shown = found[0] if found and "command" in node.type else text(node)
    advice = "Write it for bash 3.2, or test `BASH_VERSINFO`."
    return Use(
        NOT_ON_MACOS, node, f"The bash 3.2 of macOS does not have `{shown}`.", advice, _ASKS_FOR_THE_BASH
    )


def _words(command: Node) -> list[str]:
    return [text(word) for field in ("name", "argument") for word in command.children_by_field_name(field)]


def _echo_with_a_flag(command: Node) -> Iterator[Use]:
    """It only looks odd in a message on stderr."""
    name, flag, *_ = [*_words(command), "", ""]
    if name == "echo" and flag in ("-n", "-e", "-ne", "-en") and ">&2" not in text(command.next_sibling):
        cause = f"The `sh` of macOS prints the `{flag}` of `echo {flag}`."
        yield Use(NOT_ON_MACOS, command, cause, "Use `printf`.", _ASKS_FOR_THE_BASH)


def _unportable_calls(command: Node) -> Iterator[Use]:
    """Of the command's program, and of those that it starts, as in `xargs sed -i`."""
    words = _words(command)
    for index, program in enumerate(words):
        for rule, form in TOOL_FORMS.get(program, ()):
            if call := _call_in_this_form(form, program, words[index + 1 :]):
                if rule is NOT_ON_MACOS:
                    lack = "A stock Mac does not have"
                else:
                    lack = "The GNU tools of Linux do not have"
                yield Use(rule, command, f"{lack} `{call}`.", form.advice, _excuse(form, program))
        if not _BEFORE_A_PROGRAM.fullmatch(program) or words[:2] == ["command", "-v"]:
            return


def _call_in_this_form(form: Form, program: str, arguments: list[str]) -> str | None:
    if not form.arguments:
        return program
    if "--" in arguments:
        arguments = arguments[: arguments.index("--")]
    if program == "xargs":  # the later flags are those of the program that it starts
        arguments = list(takewhile(lambda word: word.startswith("-"), arguments))
    for argument, following in pairwise([*arguments, ""]):
        if re.fullmatch(form.arguments, argument):
            return f"{program} {argument}"
        if argument.startswith("-") and re.fullmatch(form.arguments, f"{argument} {following}"):
            return f"{program} {argument} {following}"
    return None


def _excuse(form: Form, program: str) -> str:
    """The script looks the program up, knows Homebrew's name for it, or holds the other platform's form."""
    excuses = [rf"\b(command +-v|which|type|hash)\b.*\b{program}\b", rf"\b{program} +--version"]
    excuses += [rf"\bg{program}\b", form.counterpart]
    return "|".join(filter(None, excuses))


def _is_in_use(node: Node, called: Collection[Node]) -> bool:
    """A library of functions may hold many that this hook never calls."""
    return all(outer in called for outer in ancestors(node) if outer.type == "function_definition")


def _has_a_fallback(node: Node) -> bool:
    """For `A || B` and `if A 2>/dev/null; then ...; else B; fi`, where B is another way to do the job."""
    for outer in ancestors(node):
        if outer.type == "list" and outer.children[1].type == "||":
            if node.end_byte <= outer.children[0].end_byte and _tries_another_way(text(outer.children[-1])):
                return True
        elif outer.type == "if_statement":
            condition = outer.children[1]
            is_a_probe = node.end_byte <= condition.end_byte and _SILENCES_ERRORS.search(text(condition))
            others = [child for child in outer.children if child.type in ("elif_clause", "else_clause")]
            if is_a_probe and others and _tries_another_way(text(others[0]).removeprefix("else").strip()):
                return True
    return False


def _tries_another_way(code: str) -> bool:
    """`|| exit 0`, `|| true` and `|| echo 0` only hide that the job was not done."""
    return not _GIVES_UP.search(code) and not _ONLY_A_CONSTANT.fullmatch(code)
