"""Break a `case`: an arm or one of its patterns is dropped, or the last arm matches everything."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from hookproof.conform.mutation import alternatives
from hookproof.conform.mutation.breaks import Break, Stretch, replaced
from hookproof.conform.mutation.givens import Givens
from hookproof.conform.mutation.languages.syntax_trees import stretch
from hookproof.util.syntax_nodes import parts


class _Arm(NamedTuple):
    head: Stretch
    patterns: list[Stretch]
    body: list[bytes]


def case_breaks(statement: Node, givens: Givens) -> Iterator[Break]:
    arms = [_arm(node) for node in parts(statement) if node.type == "case_item" and not node.has_error]
    otherwise = next((arm.body for arm in arms if arm.head.data == b"*"), [])
    arms = [arm for arm in arms if arm.head.data != b"*"]
    while arms and arms[-1].body == otherwise:  # it only spells out what would happen anyway
        arms.pop()
    for arm in arms:
        usual = givens.equals(arm.head.text)
        yield from alternatives.without_members(arm.head, arm.patterns, givens, _is_matched_by)
        if len(arm.patterns) == 1 and usual is not False and arm.head.text not in ('""', "''"):
            yield replaced(arm.head, "never-matches", f"the case {arm.head.quoted} is dropped")
        if arm is arms[-1] and usual is not True:
            yield replaced(arm.head, "*", f"the case {arm.head.quoted} matches everything")


def _arm(node: Node) -> _Arm:
    """The parser may give one pattern, such as `*"a b"*`, as several nodes."""

    def spanning(nodes: list[Node]) -> Stretch:
        return stretch(node).part(nodes[0].start_byte - node.start_byte, nodes[-1].end_byte - node.start_byte)

    closing = [child.type for child in node.children].index(")")
    head = [child for child in node.children[:closing] if child.type != "("]
    groups = groupby(head, key=lambda child: child.type == "|")
    patterns = [spanning(list(nodes)) for is_a_bar, nodes in groups if not is_a_bar]
    body = [stretch(child).data for child in parts(node) if child.start_byte > head[-1].end_byte]
    return _Arm(spanning(head), patterns, body)


def _is_matched_by(glob: str, other: str) -> bool:
    return fnmatchcase(other.replace('"', ""), glob.replace('"', ""))
