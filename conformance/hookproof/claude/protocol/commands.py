"""The simple commands in a Bash command line, as far as Claude Code makes them out for an `if`."""

import re
import shlex
from functools import lru_cache

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser

from hookproof.util.syntax_nodes import descendants, text

_BASH = Language(tree_sitter_bash.language())
_LONGEST = 10_000
_WRAPPERS = (
    *("timeout", "time", "nice", "nohup", "stdbuf", "command", "builtin"),
    *("env", "xargs", "sudo", "doas", "exec", "watch"),
)
_WRAPPER_ARGUMENT = re.compile(r"-(?![vV]$).*|[\d.]+[smhd]?|\w+=.*")
_TAKE_A_VALUE = ("-u", "-g")
_OPAQUE = (
    *("function_definition", "case_statement", "compound_statement", "process_substitution"),
    *("brace_expression", "ansi_c_string", "array", "expansion"),
)
_KNOWN_VARIABLE = "$HOME"


class CommandLine(Struct):
    commands: list[str] = []  # each without quotes, assignments or redirections, with and without wrappers
    has_unknown_words: bool = False  # the commands' names are known, but not all their arguments
    is_opaque: bool = False  # not even the names are


def parse_bash(command: str) -> Node:
    return Parser(_BASH).parse(command.encode(errors="replace")).root_node


@lru_cache(maxsize=64)
def read_command(command: str) -> CommandLine:
    found = CommandLine(is_opaque=len(command) > _LONGEST)
    if found.is_opaque:
        return found
    for node in descendants(parse_bash(command)):
        found.is_opaque |= _is_opaque(node)
        found.has_unknown_words |= _is_an_unknown_word(node)
        if node.type == "command":
            parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            found.commands += _unwrapped([unquoted(text(part)) for part in parts])
        elif node.type in ("declaration_command", "unset_command", "test_command"):
            found.commands.append(text(node))
    return found


def _is_opaque(node: Node) -> bool:
    if node.type == "command_name":
        return "$" in text(node) or "`" in text(node)
    if node.type == "heredoc_start":
        return not re.search(r"""['"\\]""", text(node))
    if node.type == "concatenation":
        return bool(re.search(r"\{[^{}]*,[^{}]*\}", text(node)))
    if node.type in ("string", "file_redirect"):
        return any(map(_is_an_unknown_variable, node.children))
    if node.is_error:  # Claude Code reads past an open quote
        return not re.search("['\"]", text(node))
    return node.type in _OPAQUE


def _is_an_unknown_variable(node: Node) -> bool:
    return node.type == "simple_expansion" and text(node) != _KNOWN_VARIABLE


def _is_an_unknown_word(node: Node) -> bool:
    if node.type != "command_substitution" or node.parent is None:
        return _is_an_unknown_variable(node)
    if node.parent.type == "string":
        return node.parent.named_child_count == 1 and not text(node).startswith("$(cat <<")
    return node.parent.type != "variable_assignment"


def unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def _unwrapped(words: list[str]) -> list[str]:
    start = 0
    while start < len(words) and words[start] in _WRAPPERS:
        start += 1
        while start < len(words) and _WRAPPER_ARGUMENT.fullmatch(words[start]):
            start += 2 if words[start] in _TAKE_A_VALUE else 1
    return [" ".join(words), " ".join(words[start:])]
