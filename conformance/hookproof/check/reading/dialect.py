"""Shell code that does not parse, or that only bash runs."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from hookproof.check.reading.launch import text

_PAIRS = (("if", "fi"), ("do", "done"), ("case", "esac"))
# Escapes, comments, strings and here-documents, any of which may hold an `if` of awk or of English.
_NO_CODE = re.compile(
    r"""\\.|(?<!\S)#[^\n]*|'[^']*+'|"(?:[^"\\]|\\.)*+"|(?<!<)<<-? *['"]?(\w+).*?(?:^\s*\1$|\Z)""", re.S | re.M
)
_KEYWORD = re.compile(r"(?:^|[;&|({]|\b(?:then|else|do)\b)[ \t]*(?=(if|fi|do|done|case|esac)\b)", re.M)
_NODES = {
    "[[": "`[[`",
    "herestring_redirect": "`<<<`",
    "array": "an array",
    "process_substitution": "`<(...)`",
    "function": "`function`",
    "c_style_for_statement": "`for ((...))`",
    "subscript": "an array",
}
# The constructs at which dash stops with exit 2.
FATAL = frozenset(_NODES.values()) - {"`[[`"} | {"this substitution"}


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


def bashism(root: Node) -> tuple[Node, str] | None:
    is_tried = re.search(r"\( *set -o pipefail[^)\n]*\)", text(root))  # in a subshell, which may fail
    for node in descendants(root):
        if node.type in _NODES:
            return node, _NODES[node.type]
        if node.type == "expansion" and re.match(r"\$\{(\w+(/|\^|,|:[\d ])|!)", text(node)):
            return node, "this substitution"
        if node.type == "command_name" and text(node) in ("source", "shopt", "mapfile", "readarray", "let"):
            return node, f"`{text(node)}`"
        if node.type == "==" and not any(part.type == "arithmetic_expansion" for part in _around(node)):
            return node, "`==`"
        if node.type in ("declare", "&>") or (
            node.type == "word" and text(node) == "pipefail" and not is_tried
        ):
            return node, f"`{text(node)}`"
    return None


def _around(node: Node | None) -> Iterator[Node]:
    while node := node and node.parent:
        yield node


def syntax_error(root: Node) -> tuple[Node, str] | None:
    """The grammar also trips over valid code, so only a keyword or a quote left open counts."""
    nodes = list(descendants(root))
    if not (broken := next((node for node in nodes if node.is_error or node.is_missing), None)):
        return None
    code = "\n".join(line for line in text(root).split("\n") if not line.lstrip().startswith("#"))
    bare = _NO_CODE.sub("_", text(root))
    written = Counter({found.start(1): found[1] for found in _KEYWORD.finditer(bare)}.values())
    parsed = Counter(node.type for node in nodes if not node.is_missing)
    for opening, closing in _PAIRS:
        if written[opening] > written[closing] and parsed[opening] > parsed[closing]:
            return broken, f"An `{opening}` has no `{closing}`"
    if len(re.findall(r"\b(?:el)?if\b", bare)) > bare.count("then") and parsed["if"] > parsed["then"]:
        return broken, "An `if` has no `then`"
    if "<<" not in code and any(re.sub(r"\\.", "", code).count(q) % 2 and q in text(broken) for q in "\"'"):
        import shlex

        try:
            shlex.split(code, comments=True)
        except ValueError:
            return broken, "A quote is never closed"
    return None
