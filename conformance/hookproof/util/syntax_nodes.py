"""Walk and read a syntax tree of tree-sitter's."""

from collections.abc import Iterator

from tree_sitter import Node


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def descendants(node: Node) -> Iterator[Node]:
    """The node and all below it, in the order of the text."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def text(node: Node | None) -> str:
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")
