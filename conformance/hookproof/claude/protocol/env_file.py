"""What bash makes of the text that a handler has written to CLAUDE_ENV_FILE."""

import re
import shutil
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from hookproof.claude.protocol.commands import parse_bash, unquoted
from hookproof.util import syntax_nodes

_MAY_FOLLOW = re.compile(r"\s*(;?\s*$|#|&& |\|\| |; |;export |\d?>\S*null)|\s+([A-Za-z_]\w*=|\\$)")


class Assignment(Struct, frozen=True):
    line: str
    name: str
    value: str  # without its quotes; nothing is expanded
    is_exported: bool
    is_cut_short: bool  # at a space or an operator that was meant to be part of the value


def unparsed_line(text: str) -> str | None:
    """Where the file stops being shell code. Every later Bash call then fails."""
    if not parse_bash(text + "\n").has_error:
        return None
    lines = [line for line in text.splitlines() if line.strip()]
    return next((line for line in lines if parse_bash(line + "\n").has_error), lines[-1])


def assignments(text: str) -> Iterator[Assignment]:
    """The plain ones, at the top level of the file."""
    statements = parse_bash(text + "\n").named_children
    exports_all = any(syntax_nodes.text(one) in ("set -a", "set -o allexport") for one in statements)
    exported = {syntax_nodes.text(word) for one in statements if _exports(one) for word in one.named_children}
    lines = text.split("\n")
    for statement in statements:
        while statement.type in ("list", "pipeline", "redirected_statement") and statement.named_children:
            statement = statement.named_children[0]
        for part in _parts(statement):
            if part.type == "variable_assignment":
                name = syntax_nodes.text(part.child_by_field_name("name"))
                line = lines[part.start_point[0]]
                is_exported = exports_all or _exports(statement) or name in exported
                yield Assignment(line, name, _value(part), is_exported, _is_cut_short(part, text))


def _parts(statement: Node) -> list[Node]:
    if statement.type == "command":  # `A=one two` runs `two`, but `LC_ALL=C sort` is meant so
        program = syntax_nodes.text(statement.child_by_field_name("name"))
        return [] if shutil.which(program) else statement.named_children
    is_several = statement.type in ("declaration_command", "variable_assignments")
    return statement.named_children if is_several else [statement]


def _exports(statement: Node) -> bool:
    return syntax_nodes.text(statement).startswith(("export ", "declare -x ", "typeset -x "))


def _value(assignment: Node) -> str:
    return unquoted(syntax_nodes.text(assignment.child_by_field_name("value")))


def _is_cut_short(assignment: Node, text: str) -> bool:
    """Whether more follows on its line that is no other assignment, comment or command."""
    rest = text.encode(errors="replace")[assignment.end_byte :].decode(errors="replace").partition("\n")[0]
    return not _MAY_FOLLOW.match(rest)
