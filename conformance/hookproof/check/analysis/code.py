"""A piece of code, and the nodes of its syntax tree."""

from pathlib import Path

from msgspec import Struct
from tree_sitter import Node

from hookproof.check.facts.effects import Location
from hookproof.util.syntax_nodes import descendants


class Code(Struct, frozen=True):
    """In a file of its own, or inside a command."""

    data: bytes
    started_at: Location
    file: Path | None = None

    def at(self, line: int) -> Location:
        return Location(self.file, line) if self.file else self.started_at

    def of(self, node: Node) -> Location:
        return self.at(node.start_point[0] + 1)


def first_error(root: Node) -> Node | None:
    return next((node for node in descendants(root) if node.is_error or node.is_missing), None)
