"""What shell and JavaScript have in common: tree-sitter's nodes."""

from collections.abc import Iterator

from tree_sitter import Node

from hookproof.conform.mutation.breaks import Stretch
from hookproof.util.syntax_nodes import parts


def stretch(node: Node) -> Stretch:
    return Stretch(node.start_byte, node.text or b"")


def field_text(node: Node, name: str) -> str:
    child = node.child_by_field_name(name)
    return stretch(child).text if child else ""


def sound_nodes(root: Node) -> Iterator[Node]:
    """In the order of the text, without comments and without what the parser could not read."""
    pending = [root]
    while pending:
        node = pending.pop()
        if not node.is_error:
            yield node
            pending += reversed(parts(node))


def error_count(root: Node) -> int:
    if root.is_error or root.is_missing:
        return 1
    return sum(error_count(child) for child in root.children if child.has_error or child.is_missing)
