"""Where JavaScript code can be broken."""

import re
from collections.abc import Iterator

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from hookproof.conform.mutation import alternatives, forcing, verdicts
from hookproof.conform.mutation.breaks import Break, Splice, Stretch, changed, dropped, replaced
from hookproof.conform.mutation.forcing import Condition
from hookproof.conform.mutation.givens import Givens
from hookproof.conform.mutation.languages.syntax_trees import error_count, field_text, sound_nodes, stretch
from hookproof.util.syntax_nodes import ancestors, parts

_WORDS = ("false", "true")
_TO_STDOUT = {
    "console.error": b"console.log",
    "console.warn": b"console.log",
    "process.stderr": b"process.stdout",
}
_TO_STDERR = {"console.log": b"console.error", "process.stdout.write": b"process.stderr.write"}
_EXIT = re.compile(r"(process\.|Deno\.)?exit")
_SAYS = re.compile(r"console\..*|process\.std(err|out)\..*|(fs\.)?writeSync|\w*Error|log|debug|warn")
_HOUSEKEEPING = re.compile(
    r"process\.stdin\..*|.*\.(on|then|catch|close(Sync)?|mkdir(Sync)?)|\(.*", re.DOTALL
)
_NOT_A_DECISION = re.compile(r"require\.main|import\.meta|process\.platform|(?i:debug|verbose)")
_LOOKS_UP = ("includes", "has", "indexOf")
_GOES_THROUGH = ("some", "every", "find", "filter", "forEach")
_PREDICATE = re.compile(r"(test|includes|has|some|every|With|\bis[A-Z]\w*)$")


def parse(code: bytes) -> Node:
    return Parser(Language(tree_sitter_javascript.language())).parse(code).root_node


def errors(code: bytes) -> int:
    return error_count(parse(code))


def breaks(code: bytes, givens: Givens) -> Iterator[Break]:
    return _JavaScriptCode(code, givens).breaks()


def _called(node: Node) -> str:
    return field_text(node, "constructor" if node.type == "new_expression" else "function")


def _arguments(node: Node) -> list[Node]:
    arguments = node.child_by_field_name("arguments")
    return parts(arguments) if arguments else []


def _bare(node: Node) -> Node:
    return _bare(parts(node)[0]) if node.type == "parenthesized_expression" else node


def _is_wording(node: Node) -> bool:
    for parent in ancestors(node):
        if parent.type in ("template_string", "throw_statement") or _SAYS.fullmatch(_called(parent)):
            return True
        if _called(parent) == "JSON.stringify" or parent.type == "statement_block":
            return False
    return False


def _only_talks(branch: Node) -> bool:
    """It has nothing but remarks, which are no part of the hook's answer."""
    statements = parts(branch) if branch.type == "statement_block" else [branch]
    return all(stretch(one).text.startswith(tuple(_TO_STDOUT)) for one in statements)


def _is_a_sentence(node: Node) -> bool:
    return node.type in ("string", "template_string") and len(stretch(node).text.split()) > 2


def _is_a_test(node: Node) -> bool:
    """Unlike the operands of `given || default`."""
    node, operator = _bare(node), field_text(_bare(node), "operator")
    if operator in ("&&", "||"):
        return all(map(_is_a_test, parts(node)))
    return operator.startswith(("!", "=", "<", ">")) or bool(_PREDICATE.search(_called(node)))


def _tests_of(node: Node) -> list[Node]:
    """Those that decide more than what is said."""
    if node.type == "if_statement":
        return [] if all(map(_only_talks, parts(node)[1:])) else parts(node)[:1]
    if node.type == "ternary_expression":
        return [] if any(map(_is_a_sentence, parts(node))) else parts(node)[:1]
    if node.type in ("return_statement", "variable_declarator", "arrow_function"):
        values = [_bare(value) for value in parts(node)[-1:] if _is_a_test(value)]
        return [value for value in values if field_text(value, "operator") in ("&&", "||")]
    return []


def _arms(value: Node) -> list[Stretch]:
    return [stretch(arm) for arm in (parts(value)[1:] if value.type == "ternary_expression" else [value])]


def _assignment(node: Node) -> tuple[str, Node] | None:
    if node.type in ("variable_declarator", "assignment_expression") and len(parts(node)) == 2:
        return stretch(parts(node)[0]).text, parts(node)[1]
    return None


class _JavaScriptCode:
    def __init__(self, code: bytes, givens: Givens) -> None:
        self.givens = givens
        self.endings = verdicts.Endings()
        self.nodes = list(sound_nodes(parse(code)))
        self.values: dict[str, list[Node]] = {}  # of each variable
        for name, value in filter(None, map(_assignment, self.nodes)):
            self.values.setdefault(name, []).append(value)
            givens.note_assignment(name, stretch(value).text)

    def breaks(self) -> Iterator[Break]:
        for node in self.nodes:
            self._note_endings(node)
            yield from self._of_answers(node)
            if not _is_wording(node):
                yield from self._of_conditions(node)
                yield from self._of_tables(node)
                yield from self._of_matching(node)
                yield from self._of_actions(node)
        yield from self.endings.breaks()

    def _meanings(self, node: Node) -> list[Node]:
        """What a variable was given, or else the expression itself."""
        return self.values.get(stretch(node).text, []) if node.type == "identifier" else [_bare(node)]

    def _note_endings(self, node: Node) -> None:
        codes = parts(node) if node.type == "return_statement" else []
        if (assigned := _assignment(node)) and verdicts.NAMES_AN_EXIT_CODE.search(assigned[0]):
            codes = [assigned[1]]
        arms = [arm for code in codes for arm in _arms(code) if verdicts.may_be_an_exit_code(arm.text)]
        if _EXIT.fullmatch(_called(node)):
            arms = [arm for code in _arguments(node) for arm in _arms(code)]
        self.endings.codes += arms
        if node.type == "member_expression" and (new := _TO_STDOUT.get(stretch(node).text)):
            self.endings.to_stdout.append(Splice(*node.byte_range, new))
        elif _called(node).endswith("writeSync") and field_text(node, "arguments").startswith("(2,"):
            self.endings.to_stdout.append(Splice(*_arguments(node)[0].byte_range, b"1"))

    def _of_answers(self, node: Node) -> Iterator[Break]:
        if node.type in ("string", "template_string"):
            yield from verdicts.other_decisions_in(stretch(node))
            if not _is_wording(node):
                yield from verdicts.other_decision(stretch(node))
        elif node.type == "pair" and field_text(node, "key").strip("\"'") == "continue":
            if parts(node)[1].type == "false":
                yield changed(stretch(parts(node)[1]), "true")
        elif _called(node) in _TO_STDERR and "JSON.stringify" in field_text(node, "arguments"):
            function = parts(node)[0]
            yield verdicts.answer_on_stderr(Splice(*function.byte_range, _TO_STDERR[_called(node)]))

    def _of_conditions(self, node: Node) -> Iterator[Break]:
        for test in _tests_of(node):
            if not _NOT_A_DECISION.search(stretch(test).text):
                yield from forcing.forced(self._condition(test))
        if node.type == "binary_expression" and (operator := node.child_by_field_name("operator")):
            yield from forcing.moved_limit(stretch(operator), field_text(node, "right"))
        elif node.type == "switch_case" and not self.givens.is_never_sent(field_text(node, "value")):
            label = stretch(parts(node)[0])
            yield replaced(label, "NaN", f"the case {label.quoted} is dropped")

    def _condition(self, node: Node) -> Condition:
        node = _bare(node)
        operator = forcing.OPERATORS.get(field_text(node, "operator"))
        if operator:
            return Condition(stretch(node), _WORDS, operator, [self._condition(one) for one in parts(node)])
        return Condition(stretch(node), _WORDS, given=self._given(node))

    def _given(self, node: Node) -> bool | None:
        operator = field_text(node, "operator")
        if table := self._table_of(node, _LOOKS_UP):
            return self.givens.equals(" ".join(stretch(one).text for one in self._meanings(table)))
        if not operator.startswith(("==", "!=")):
            return True if self.givens.is_a_field(stretch(node).text) else None
        left, right = field_text(node, "left"), field_text(node, "right")
        if left.startswith("typeof"):
            is_equal: bool | None = "undefined" not in right
        elif right in ("null", "undefined", '""', "''") and self.givens.is_a_field(left):
            is_equal = False
        else:
            is_equal = self.givens.equals(right)
        return is_equal if operator.startswith("==") else forcing.negated(is_equal)

    def _table_of(self, node: Node, methods: tuple[str, ...]) -> Node | None:
        """The object of a call to one of these methods."""
        function = node.child_by_field_name("function")
        if function and field_text(function, "property") in methods:
            return function.child_by_field_name("object")
        return None

    def _of_tables(self, node: Node) -> Iterator[Break]:
        if table := self._table_of(node, _LOOKS_UP):
            yield from self._without_members(table, alternatives.is_the_same)
        if table := self._table_of(node, _GOES_THROUGH):
            yield from self._without_members(table, alternatives.is_a_part)
        if node.type == "for_in_statement" and (table := node.child_by_field_name("right")):
            yield from self._without_members(table, alternatives.is_a_part)

    def _without_members(self, node: Node, covers: alternatives.Covers) -> Iterator[Break]:
        for table in self._meanings(node):
            if _called(table) in ("Set", "Object.entries", "Object.keys"):
                for argument in _arguments(table):
                    yield from self._without_members(argument, alternatives.is_the_same)
            elif table.type in ("array", "object"):
                members = [stretch(member) for member in parts(table)]
                yield from alternatives.without_members(stretch(table), members, self.givens, covers)

    def _of_matching(self, node: Node) -> Iterator[Break]:
        code = stretch(node)
        if node.type == "regex_pattern":
            yield from alternatives.without_alternatives(code, self.givens)
        elif node.type == "regex_flags" and "i" in code.text:
            yield replaced(code, code.text.replace("i", ""), "the flag `i` is dropped")
        elif _called(node) == "RegExp" and _arguments(node):
            for literal in self._meanings(_arguments(node)[0]):
                if literal.type == "string":
                    pattern = stretch(literal).part(1, -1)
                    yield from alternatives.without_alternatives(pattern, self.givens, "escaped")

    def _of_actions(self, node: Node) -> Iterator[Break]:
        if node.type != "expression_statement" or not (name := _called(parts(node)[0])):
            return
        block = node.parent if node.parent and parts(node.parent) == [node] else node
        is_a_whole_branch = block.parent and block.parent.type == "if_statement"
        is_no_action = any(kind.fullmatch(name) for kind in (_EXIT, _SAYS, _HOUSEKEEPING))
        adds_words = name.endswith(".push") and any(map(_is_a_sentence, _arguments(parts(node)[0])))
        if not (is_a_whole_branch or is_no_action or adds_words):
            yield dropped(stretch(node), ";")
