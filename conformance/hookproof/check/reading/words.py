"""The values of shell words."""

import codecs
import os
import re
from typing import TYPE_CHECKING

from tree_sitter import Node

from hookproof.check.reading import values
from hookproof.check.reading.launch import text
from hookproof.check.reading.values import UNKNOWN, Either, Field, Value, concat, lift, made_from

if TYPE_CHECKING:
    from hookproof.check.reading.shell import Shell

EXPANSIONS = ("simple_expansion", "expansion", "command_substitution")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}


def unescape(value: Value) -> Value:
    """As printf and `echo -e` do."""
    return concat(
        *(
            re.sub(r"\\([ntr\\])", lambda found: _ESCAPES[found[1]], part) if isinstance(part, str) else part
            for part in values.parts(value)
        )
    )


def expand(shell: "Shell", node: Node | None) -> Value:
    match node.type if node else None:
        case _ if node is None:
            return ""
        case "raw_string":
            return text(node)[1:-1]
        case "ansi_c_string":
            return unescape(text(node)[2:-1])
        case "string":
            return quoted(shell, node, 1, r'\\([$`"\\])|\\\n')
        case "concatenation" | "command_name":
            return _distribute([expand(shell, child) for child in node.children])
        case "simple_expansion":
            return shell.variable(text(node).strip()[1:])
        case "expansion":
            return _parameter(shell, node)
        case "process_substitution" if text(node).startswith(">"):
            shell.flow.divert()
            return UNKNOWN
        case "command_substitution" | "process_substitution":
            return shell.capture(node)
        case "array":
            return tuple(word for child in node.named_children for word in split(shell, child))
        case "arithmetic_expansion" | "brace_expression":
            return shell.calculate(text(node))
    word = re.sub(r"\\(.)", r"\1", text(node))
    return os.path.expanduser(word) if word == "~" or word.startswith("~/") else word


def _distribute(pieces: list[Value]) -> Value:
    """Keep a path that has a few possible prefixes as a choice of whole paths."""
    if len(pieces) > 1 and isinstance(pieces[0], Either) and all(isinstance(p, str) for p in pieces[1:]):
        return lift(lambda first: concat(first, *pieces[1:]), pieces[0])
    return pieces[0] if len(pieces) == 1 else concat(*pieces)


def quoted(shell: "Shell", node: Node, margin: int, escapes: str) -> Value:
    """A string or a here-document: literal text between its expansions."""
    data, position = node.text or b"", margin
    pieces: list[Value] = []

    def literal(end: int) -> None:
        if end > position:
            pieces.append(re.sub(escapes, r"\1", codecs.decode(data[position:end], errors="replace")))

    for child in node.named_children:
        if child.type in (*EXPANSIONS, "arithmetic_expansion"):
            literal(child.end_byte - node.start_byte - len((child.text or b"").lstrip()))
            pieces.append(expand(shell, child))
            position = child.end_byte - node.start_byte
    literal(len(data) - margin)
    return _distribute(pieces)


def _parameter(shell: "Shell", node: Node) -> Value:
    found = re.fullmatch(r"\$\{(\w+|[@*?#])(\[[@*0]\])?(:?[-=?+]|%/\*|)(.*)\}", text(node).strip(), re.DOTALL)
    if not found:
        return UNKNOWN
    name, _, operator, rest = found.groups()
    value = shell.variable(name, optional=bool(operator and rest))
    if operator[-1:] in ("-", "="):
        if value is UNKNOWN or value == "":
            fallback = concat(*(expand(shell, child) for child in node.named_children[1:]))
            return fallback if value == "" or values.fields(fallback) else UNKNOWN
        return value
    if operator == "%/*" and not rest and isinstance(value, str):
        return os.path.dirname(value)
    return value if operator[-1:] == "?" or not (operator or rest) else made_from(value)


def split(shell: "Shell", node: Node, *, matters: bool = False) -> list[Value]:
    """The words that a node becomes. Where it `matters`, a path that would split at a space is a fault."""
    value = expand(shell, node)
    if isinstance(value, tuple):
        return list(value[: values.MOST_OPTIONS + 1])
    inner = node.children[0] if node.type == "command_name" else node
    if not any(child.type in EXPANSIONS for child in (inner, *inner.children) if inner.type != "string"):
        return [value]
    flow, first = shell.flow, values.parts(value)[0]
    starts_bare = (inner.children[0] if inner.type == "concatenation" else inner).type in EXPANSIONS
    is_root = isinstance(first, str) and first.startswith(shell.roots) and starts_bare
    if is_root or (
        isinstance(first, Field) and first.path and first.path[-1] in values.PATHS and starts_bare
    ):
        word = text(node)
        if matters and not (isinstance(first, str) and " -" in first):
            swap = None if re.search(r"""["'*?]""", word) else (word, f'"{word}"')
            cause = f"`{word}` is not quoted, so it splits when the path has a space"
            flow.fault("unquoted-path", cause, certain=not values.has(flow.guard, "failure"), swap=swap)
        return [value]
    splits = isinstance(value, str) and inner.type in EXPANSIONS
    return list(str(value).split(maxsplit=values.MOST_OPTIONS)) if splits else [value]
