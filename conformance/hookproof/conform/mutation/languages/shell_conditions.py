"""The conditions of shell code: after `if`, and before `&&` and `||`."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from hookproof.conform.mutation import forcing
from hookproof.conform.mutation.breaks import Break, Stretch
from hookproof.conform.mutation.forcing import Condition
from hookproof.conform.mutation.givens import Givens
from hookproof.conform.mutation.languages.syntax_trees import field_text, stretch
from hookproof.util.syntax_nodes import parts

SAYS = ("echo", "printf", "log", "debug", "warn")
_COMMANDS = ("false", "true")
_IN_BRACKETS = ("1 -eq 0", "1 -eq 1")
_ENDS_A_CONDITION = re.compile(
    r"(exit|return|continue|break|true)\b|:|\{|\w+=(?!.?\$\()|(echo|printf)\b[^|]*$"
)
_NOT_A_DECISION = re.compile(
    r"\b(command -v|which|type|hash|cd|source|mkdir) |^\. |BASH_SOURCE|DEBUG|VERBOSE"
)
_REMARK = re.compile(r"(echo|printf) [^|;&\n]*>& ?2|(log|debug|source|\.) .*|true|:")
_EMPTINESS = re.compile(r"""(?:\[+ |test )?(?:(-n|-z|!) +)?("?\$\S+)(?: \]+)?""")
_COMPARISON = re.compile(r"""(?:\[+ |test )?(\S+) +(!=|==?|=~) +(\S+)(?: \]+)?""")


class _Link(NamedTuple):
    """One command of a list."""

    operator: str  # before it
    node: Node
    code: Stretch  # with its redirections


def program_of(statement: Node) -> str:
    """The first that it starts."""
    while statement.type in ("pipeline", "redirected_statement"):
        statement = parts(statement)[0]
    return os.path.basename(field_text(statement, "name"))


def _is_a_list(node: Node) -> bool:
    return node.type == "list" or (node.type == "redirected_statement" and parts(node)[0].type == "list")


def _is_a_statement_of_lists(node: Node) -> bool:
    """A whole list, and neither the test of a loop nor the `value || default` of a substitution."""
    if not _is_a_list(node) or not node.parent or _is_a_list(node.parent):
        return False
    return node.parent.type not in ("while_statement", "command_substitution")


def _only_talks(statements: list[Stretch]) -> bool:
    return all(_REMARK.fullmatch(one.text) for one in statements)


class ShellConditions:
    def __init__(self, code: bytes, givens: Givens) -> None:
        self._whole, self._givens = Stretch(0, code), givens

    def is_a_test(self, statement: Node) -> bool:
        """Whether it stands before a `then`, or is the pattern of a case."""
        if statement.parent and statement.parent.type == "case_item":
            return statement in statement.parent.children_by_field_name("value")
        following = statement.next_sibling
        while following and following.type in (";", "comment"):
            following = following.next_sibling
        return following is not None and following.type == "then"

    def breaks(self, node: Node) -> Iterator[Break]:
        if node.type == "binary_expression" and (operator := node.child_by_field_name("operator")):
            yield from forcing.moved_limit(stretch(operator), field_text(node, "right"))
        elif node.parent and node.parent.type in ("if_statement", "elif_clause") and self.is_a_test(node):
            if not _only_talks([stretch(one) for one in parts(node.parent) if one != node]):
                yield from self._forced(self._links(node))
        elif _is_a_statement_of_lists(node):
            yield from self._of_list(self._links(node))

    def _links(self, node: Node, operator: str = "") -> list[_Link]:
        if not _is_a_list(node):
            return [_Link(operator, node, stretch(node))]
        if node.type == "list":
            left, right = parts(node)
            return self._links(left, operator) + self._links(right, node.children[1].type)
        # The parser gives the last command's redirections to the whole list.
        *links, last = self._links(parts(node)[0], operator)
        return [*links, last._replace(code=self._whole.part(last.code.start, node.end_byte))]

    def _of_list(self, links: list[_Link]) -> Iterator[Break]:
        """The commands before the first that acts are its condition."""
        acts = [bool(_ENDS_A_CONDITION.match(link.code.text)) for link in links]
        if True in acts:
            length = acts.index(True)
        elif links[-1].node.type == "test_command":  # the answer of a function
            length = len(links)
        else:
            length = len(links) - 1
        branch = [link.code for link in links[length:]]
        if length and not (branch and _only_talks(branch)):
            yield from self._forced(links[:length])

    def _forced(self, links: list[_Link]) -> Iterator[Break]:
        condition = self._condition(links[0].node, links[0].code)
        for link in links[1:]:
            code = self._whole.part(links[0].code.start, link.code.end)
            operands = [condition, self._condition(link.node, link.code)]
            condition = Condition(code, _COMMANDS, forcing.OPERATORS.get(link.operator, "and"), operands)
        yield from forcing.forced(condition)

    def _condition(self, node: Node, code: Stretch) -> Condition:
        if node.type == "negated_command":
            inner = parts(node)[0]
            return Condition(code, _COMMANDS, "not", [self._condition(inner, stretch(inner))])
        if (
            code.data.startswith(b"[[")
            and parts(node)
            and field_text(parts(node)[0], "operator") in ("&&", "||")
        ):
            return self._in_brackets(parts(node)[0])
        if _NOT_A_DECISION.search(code.text):
            return Condition(code, _COMMANDS, is_fixed=True)
        return Condition(code, _COMMANDS, given=self._given(code.text))

    def _in_brackets(self, node: Node) -> Condition:
        code = stretch(node)
        if node.type == "binary_expression" and (
            operator := forcing.OPERATORS.get(field_text(node, "operator"))
        ):
            return Condition(code, _IN_BRACKETS, operator, [self._in_brackets(one) for one in parts(node)])
        return Condition(code, _IN_BRACKETS, given=self._given(code.text))

    def _given(self, test: str) -> bool | None:
        if (found := _EMPTINESS.fullmatch(test)) and self._givens.is_a_field(found[2]):
            return found[1] not in ("-z", "!")
        if re.match(r"\w+=", test) and self._givens.is_a_field(test):
            return True
        if not (found := _COMPARISON.fullmatch(test)):
            return None
        is_equal = self._givens.equals(found[3])
        if found[3].strip("\"'") in ("", "null") and self._givens.is_a_field(found[1]):
            is_equal = False
        return forcing.negated(is_equal) if found[2] == "!=" else is_equal
