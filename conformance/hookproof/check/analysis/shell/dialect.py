"""Parse shell code, and tell what does not parse, or what only bash runs."""

import codecs
import re
import shlex
from collections import Counter
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hookproof.check.analysis.code import Code, first_error
from hookproof.check.analysis.flow import Flow
from hookproof.check.finding import Edit
from hookproof.check.rules.startup import BASHISM, LINE_ENDINGS, SYNTAX_ERROR
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.syntax_nodes import ancestors, descendants, text

# At these, dash stops with exit 2. It goes on after the other features of bash.
_BASH_SYNTAX = {
    "herestring_redirect": "`<<<`",
    "array": "an array",
    "subscript": "an array",
    "process_substitution": "`<(...)`",
    "function": "`function`",
    "c_style_for_statement": "`for ((...))`",
    "expansion": "this substitution",
}
_BASH_SUBSTITUTION = lazy_pattern(r"\$\{(\w+(/|\^|,|:[\d ])|!)")
_BASH_BUILTINS = ("source", "shopt", "mapfile", "readarray", "let")
_KNOWS_ITS_SHELL = lazy_pattern(rb'BASH_VERSION|\bexec .*bash.* "?\$\{?0')
_TRIES_PIPEFAIL = lazy_pattern(rb"\( *set -o pipefail[^)\n]*\)")  # in a subshell, which may fail

_PAIRS = (("if", "fi"), ("do", "done"), ("case", "esac"))
# Escapes, comments, strings and here-documents, any of which may hold an `if` of awk or of English.
_NO_CODE = lazy_pattern(
    r"""\\.|(?<!\S)#[^\n]*|'[^']*+'|"(?:[^"\\]|\\.)*+"|(?<!<)<<-? *['"]?(\w+).*?(?:^\s*\1$|\Z)""", re.S | re.M
)
_KEYWORD = lazy_pattern(r"(?:^|[;&|({]|\b(?:then|else|do)\b)[ \t]*(?=(if|fi|do|done|case|esac)\b)", re.M)


@cache
def parse_shell(data: bytes) -> Node:
    clean = data.replace(b"\r\n", b"\n").removeprefix(codecs.BOM_UTF8)
    return Parser(Language(tree_sitter_bash.language())).parse(clean + b"\n").root_node


def check_dialect(flow: Flow, code: Code, root: Node, *, is_bash: bool) -> None:
    if code.file and b"\r\n" in code.data and not _has_a_finding(flow, code):
        cause = "The shell takes each CR for part of a word"
        flow.report(LINE_ENDINGS, cause, place=code.at(1), edit=Edit("unix"))
    if not is_bash and not _KNOWS_ITS_SHELL.search(code.data):
        _report_the_first_bashism(flow, code, root)
    if root.has_error:
        flow.facts.partial = True
        broken = first_error(root)
        if broken and (cause := _unclosed_keyword(root) or _unclosed_quote(root, broken)):
            flow.report(SYNTAX_ERROR, cause, exit_code=2, place=code.of(broken))


def _has_a_finding(flow: Flow, code: Code) -> bool:
    return any(finding.file == str(code.file) for finding in flow.facts.findings)


def _report_the_first_bashism(flow: Flow, code: Code, root: Node) -> None:
    for node in descendants(root):
        if feature := _bash_feature(node, code):
            cause = f"This runs under sh, and dash does not have {feature}"
            exit_code = 2 if node.type in _BASH_SYNTAX else None
            may_be_harmless = node.type == "&>"  # dash runs the command in the background
            flow.report(BASHISM, cause, certain=not may_be_harmless, exit_code=exit_code, place=code.of(node))
            return


def _bash_feature(node: Node, code: Code) -> str | None:
    match node.type:
        case "expansion" if not _BASH_SUBSTITUTION.match(text(node)):
            return None
        case kind if kind in _BASH_SYNTAX:
            return _BASH_SYNTAX[kind]
        case "[[" | "declare" | "&>":
            return f"`{node.type}`"
        case "==" if not _is_in_arithmetic(node):
            return "`==`"
        case "command_name" if text(node) in _BASH_BUILTINS:
            return f"`{text(node)}`"
        case "word" if text(node) == "pipefail" and not _TRIES_PIPEFAIL.search(code.data):
            return "`pipefail`"
    return None


def _is_in_arithmetic(node: Node) -> bool:
    return any(outer.type == "arithmetic_expansion" for outer in ancestors(node))


def _unclosed_keyword(root: Node) -> str:
    """The grammar also trips over valid code, so the text and the tree must agree that one is missing."""
    bare = _NO_CODE.sub("_", text(root))
    by_position = {found.start(1): found[1] for found in _KEYWORD.finditer(bare)}
    written = Counter(by_position.values())
    parsed = Counter(node.type for node in descendants(root) if not node.is_missing)
    for opening, closing in _PAIRS:
        if written[opening] > written[closing] and parsed[opening] > parsed[closing]:
            return f"An `{opening}` has no `{closing}`"
    if len(re.findall(r"\b(?:el)?if\b", bare)) > bare.count("then") and parsed["if"] > parsed["then"]:
        return "An `if` has no `then`"
    return ""


def _unclosed_quote(root: Node, broken: Node) -> str:
    code = "\n".join(line for line in text(root).split("\n") if not line.lstrip().startswith("#"))
    unescaped = re.sub(r"\\.", "", code)
    has_an_odd_quote = any(unescaped.count(quote) % 2 and quote in text(broken) for quote in "\"'")
    if not has_an_odd_quote or "<<" in code:  # a here-document may hold any quotes
        return ""
    try:
        shlex.split(code, comments=True)
    except ValueError:
        return "A quote is never closed"
    return ""
