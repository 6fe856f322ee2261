"""The values of shell words."""

import os
import re

from tree_sitter import Node

from hookproof.check.analysis.shell.arguments import read_input, unescape
from hookproof.check.analysis.shell.shell import Shell, statements_in
from hookproof.check.facts import values
from hookproof.check.facts.values import UNKNOWN, Either, Field, Value, concat, lift, made_from
from hookproof.check.rules.locations import UNQUOTED_PATH
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.syntax_nodes import text

_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution")
_ESCAPE_IN_A_STRING = lazy_pattern(r'\\([$`"\\])|\\\n')
_ESCAPE_IN_A_HEREDOC = lazy_pattern(r"\\([$`\\])|\\\n")
_PARAMETER = lazy_pattern(
    r"\$\{(?P<name>\w+|[@*?#])(\[[@*0]\])?(?P<operator>:?[-=?+]|%/\*|)(?P<rest>.*)\}", re.DOTALL
)


def expand(shell: Shell, node: Node | None) -> Value:
    if node is None:
        return ""
    match node.type:
        case "raw_string":
            return text(node)[1:-1]
        case "ansi_c_string":
            return unescape(text(node)[2:-1])
        case "string":
            return _interpolate(shell, node, _ESCAPE_IN_A_STRING, margin=1)
        case "concatenation" | "command_name":
            return _joined([expand(shell, child) for child in node.children])
        case "simple_expansion":
            return shell.variable(text(node).strip()[1:])
        case "expansion":
            return _parameter(shell, node)
        case "command_substitution" | "process_substitution":
            return _substitute(shell, node)
        case "array":
            return tuple(word for child in node.named_children for word in split(shell, child))
        case "arithmetic_expansion" | "brace_expression":
            return shell.calculate(text(node))
    word = re.sub(r"\\(.)", r"\1", text(node))
    return os.path.expanduser(word) if word == "~" or word.startswith("~/") else word


def expand_heredoc(shell: Shell, body: Node) -> Value:
    return _interpolate(shell, body, _ESCAPE_IN_A_HEREDOC, margin=0)


def _joined(pieces: list[Value]) -> Value:
    """A path that has a few possible prefixes is kept as a choice of whole paths."""
    if len(pieces) == 1:
        return pieces[0]
    if pieces and isinstance(pieces[0], Either) and all(isinstance(piece, str) for piece in pieces[1:]):
        return lift(lambda prefix: concat(prefix, *pieces[1:]), pieces[0])
    return concat(*pieces)


def _interpolate(shell: Shell, node: Node, escape: re.Pattern[str], *, margin: int) -> Value:
    """Literal text between expansions. `margin` is the length of the quotes around it."""
    data = node.text or b""
    pieces: list[Value] = []

    def add_literal(start: int, end: int) -> None:
        if end > start:
            pieces.append(escape.sub(r"\1", data[start:end].decode(errors="replace")))

    position = margin
    for child in node.named_children:
        if child.type in (*_EXPANSIONS, "arithmetic_expansion"):
            end = child.end_byte - node.start_byte
            length = len((child.text or b"").lstrip())  # the grammar counts blanks before it as part of it
            add_literal(position, end - length)
            pieces.append(expand(shell, child))
            position = end
    add_literal(position, len(data) - margin)
    return _joined(pieces)


def _substitute(shell: Shell, node: Node) -> Value:
    """`$(...)`, `$(<file)` and `<(...)`."""
    flow = shell.flow
    if text(node).startswith(">"):  # `>(tee log)` may pass on what it gets
        flow.divert()
        return UNKNOWN
    buffer = flow.buffer()
    with shell.subshell(), flow.redirected(stdout=buffer):
        shell.errexit = False
        if redirect := node.child_by_field_name("redirect"):
            flow.write(read_input(flow, [expand(shell, redirect.named_children[-1])]))
        else:
            shell.block(statements_in(node))
    return values.chomp(flow.paths.variables.pop(buffer, UNKNOWN))


def _parameter(shell: Shell, node: Node) -> Value:
    found = _PARAMETER.fullmatch(text(node).strip())
    if not found:
        return UNKNOWN
    operator, rest = found["operator"].removeprefix(":"), found["rest"]
    value = shell.variable(found["name"], optional=bool(operator and rest))
    if operator in ("-", "="):
        return _or_default(shell, node, value)
    if operator == "%/*" and not rest and isinstance(value, str):
        return os.path.dirname(value)
    is_as_it_was = operator == "?" or not (operator or rest)
    return value if is_as_it_was else made_from(value)


def _or_default(shell: Shell, node: Node, value: Value) -> Value:
    """The user may have set an unknown variable, but not in `${INPUT:-$(cat)}`."""
    if value is not UNKNOWN and value != "":
        return value
    default = concat(*(expand(shell, child) for child in node.named_children[1:]))
    return default if value == "" or values.fields(default) else UNKNOWN


def split(shell: Shell, node: Node, *, must_stay_whole: bool = False) -> list[Value]:
    """The words that a node becomes. If it `must_stay_whole`, a path that can split is a fault."""
    value = expand(shell, node)
    if isinstance(value, tuple):
        return list(value[: values.MOST_OPTIONS + 1])
    word = node.children[0] if node.type == "command_name" else node
    first = word.children[0] if word.type == "concatenation" else word
    if first.type not in _EXPANSIONS:
        return [value]
    start = values.parts(value)[0]
    if _may_hold_a_space(shell, start):
        is_a_command_line = isinstance(start, str) and " -" in start  # which is meant to split
        if must_stay_whole and not is_a_command_line:
            _report_unquoted(shell, text(node), text(first))
        return [value]
    if isinstance(value, str) and word is first:
        return list(value.split(maxsplit=values.MOST_OPTIONS))
    return [value]


def _may_hold_a_space(shell: Shell, start: Value) -> bool:
    """The project or plugin can be anywhere, and so can a file that the event names."""
    if isinstance(start, Field):
        return start.name in values.PATHS
    environment = shell.flow.given.environment
    roots = tuple(
        environment[name] for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT") if name in environment
    )
    return isinstance(start, str) and start.startswith(roots)


def _report_unquoted(shell: Shell, word: str, expansion: str) -> None:
    """In quotes, a rest such as `/*.sh` or `/{a,b}` would mean something else, so it stays outside."""
    rest = word.removeprefix(expansion)
    if '"' in expansion:
        swap = None
    elif re.fullmatch(r"[\w./-]*", rest):
        swap = word, f'"{word}"'
    else:
        swap = word, f'"{expansion}"{rest}'
    cause = f"`{word}` is not quoted, so it splits when the path has a space"
    shell.flow.report(UNQUOTED_PATH, cause, certain=not shell.flow.after_a_failure, swap=swap)
