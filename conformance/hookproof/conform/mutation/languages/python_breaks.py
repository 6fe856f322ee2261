"""Where Python code can be broken."""

import ast
import codecs
import re
import warnings
from collections.abc import Iterator
from itertools import accumulate
from typing import TypeGuard

from hookproof.conform.mutation import alternatives, forcing, verdicts
from hookproof.conform.mutation.breaks import Break, Splice, Stretch, changed, dropped
from hookproof.conform.mutation.forcing import Condition
from hookproof.conform.mutation.givens import Givens

_WORDS = ("False", "True")
_EXIT = re.compile(r"(sys\.|os\._)?exit|quit|SystemExit")
_SAYS = re.compile(
    r"print|sys\.std(err|out)\..*|(.*\.)?_?(log|debug|info|warn|warning|error|exception)(_\w+)?"
)
_HOUSEKEEPING = re.compile(r"sys\.path\..*|.*\.(close|flush|reconfigure|mkdir|makedirs|sleep|basicConfig)")
_ADDS_A_LINE = re.compile(r"\w*(lines|parts|hints|notes|text)\.append")  # unlike `problems`, which decides
_SEARCH = re.compile(r"re\.(search|match|fullmatch|compile|findall|finditer|sub|split)")
_NOT_A_DECISION = re.compile(r"__name__|TYPE_CHECKING|sys\.(platform|version)|\bwhich\(|(?i:debug|verbose)")
_IMPORTS_SYS = re.compile(rb"import [\w, ]*\bsys\b")
_STRING = re.compile(rb"""([rRfFbBuU]*)('''|\"\"\"|'|")(.*)\2""", re.DOTALL)
Located = ast.expr | ast.stmt | ast.pattern


def parse(code: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code)


def errors(code: bytes) -> int:
    try:
        parse(code)
    except (SyntaxError, ValueError):
        return 1
    return 0


def breaks(code: bytes, givens: Givens) -> Iterator[Break]:
    if not errors(code):
        yield from _PythonCode(code, givens).breaks()


def _called(node: ast.AST | None) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _is_a_sentence(node: ast.AST) -> bool:
    return _is_text(node) and len(ast.unparse(node).split()) > 2


def _only_talks(body: list[ast.stmt]) -> bool:
    """It has nothing but remarks, which are no part of the hook's answer."""
    return all(map(_is_a_remark, body))


def _is_a_remark(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.AugAssign):
        return _is_a_sentence(statement.value)
    if not isinstance(statement, ast.Expr):
        return False
    if _ADDS_A_LINE.fullmatch(_called(statement.value)):
        return any(map(_is_a_sentence, ast.iter_child_nodes(statement.value)))
    return bool(_SAYS.fullmatch(_called(statement.value))) and not _writes_to_stdout(statement.value)


def _writes_to_stdout(call: ast.expr) -> bool:
    return _called(call) in ("print", "sys.stdout.write") and "stderr" not in ast.unparse(call)


def _is_a_test(node: ast.expr) -> bool:
    """Unlike the operands of `given or default`."""
    if isinstance(node, ast.BoolOp):
        return all(map(_is_a_test, node.values))
    is_a_predicate = re.search(r"(\b(any|all|bool|is\w+|has\w+|exists)|with|search|match)$", _called(node))
    return isinstance(node, ast.Compare | ast.UnaryOp) or bool(is_a_predicate)


def _tests_of(node: ast.AST) -> list[ast.expr]:
    """Those that decide more than what is said."""
    if isinstance(node, ast.If):
        return [] if _only_talks(node.body + node.orelse) else [node.test]
    if isinstance(node, ast.IfExp):
        is_a_plural = {ast.unparse(arm) for arm in _arms(node)} == {"''", "'s'"}
        return [] if is_a_plural or any(map(_is_a_sentence, _arms(node))) else [node.test]
    if isinstance(node, ast.comprehension):
        return node.ifs
    if isinstance(node, ast.Return | ast.Assign) and isinstance(node.value, ast.BoolOp):
        return [node.value] if _is_a_test(node.value) else []
    return []


def _goes_through(node: ast.AST) -> TypeGuard[ast.For | ast.comprehension]:
    """A loop, but for one that prints the lines of a message."""
    return isinstance(node, ast.comprehension) or (isinstance(node, ast.For) and not _only_talks(node.body))


def _arms(value: ast.expr) -> list[ast.expr]:
    return [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]


def _members(table: ast.expr) -> list[ast.expr]:
    return table.elts if isinstance(table, ast.List | ast.Tuple | ast.Set) else []


class _PythonCode:
    def __init__(self, code: bytes, givens: Givens) -> None:
        self.code, self.givens = code, givens
        self.endings = verdicts.Endings()
        self.line_starts = [0, *accumulate(map(len, code.splitlines(keepends=True)))]
        if code.startswith(codecs.BOM_UTF8):
            self.line_starts[0] = len(codecs.BOM_UTF8)
        tree = parse(code)
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self.nodes = [node for node in self.parents if not self._is_a_docstring(node)]
        self.values: dict[str, list[ast.expr]] = {}  # of each variable
        for node in self.nodes:
            for name, value in self._assignments(node):
                self.values.setdefault(name, []).append(value)
                givens.note_assignment(name, ast.unparse(value))
        for loop in filter(_goes_through, self.nodes):
            for table in list(self._meanings(loop.iter)):
                for member in _members(table):
                    self._bind(loop.target, member)

    def _bind(self, target: ast.expr, value: ast.expr) -> None:
        self.values.setdefault(ast.unparse(target), []).append(value)
        for name, member in zip(_members(target), _members(value), strict=False):
            self._bind(name, member)

    def breaks(self) -> Iterator[Break]:
        for node in self.nodes:
            self._note_endings(node)
            yield from self._of_answers(node)
            if not self._is_wording(node):
                yield from self._of_conditions(node)
                yield from self._of_tables(node)
                yield from self._of_matching(node)
                yield from self._of_actions(node)
        yield from self.endings.breaks()

    def _is_a_docstring(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Constant) and isinstance(self.parents[node], ast.Expr)

    def _stretch(self, node: Located) -> Stretch:
        return self._between(self.line_starts[node.lineno - 1] + node.col_offset, self._end(node))

    def _end(self, node: Located) -> int:
        return self.line_starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)

    def _between(self, start: int, end: int) -> Stretch:
        return Stretch(start, self.code[start:end])

    def _assignments(self, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        if isinstance(node, ast.Assign):
            yield from ((ast.unparse(target), node.value) for target in node.targets)
        elif isinstance(node, ast.AnnAssign) and node.value:
            yield ast.unparse(node.target), node.value

    def _meanings(self, node: ast.expr) -> list[ast.expr]:
        """What a variable was given, or else the expression itself."""
        return self.values.get(node.id, []) if isinstance(node, ast.Name) else [node]

    def _is_wording(self, node: ast.AST) -> bool:
        while (parent := self.parents.get(node)) and not isinstance(node, ast.stmt):
            if isinstance(parent, ast.JoinedStr | ast.Raise | ast.Assert):
                return True
            if _SAYS.fullmatch(_called(parent)) and not _called(node).startswith("json."):
                return True
            if _called(parent).startswith("json.dump"):
                return False
            node = parent
        return False

    def _note_endings(self, node: ast.AST) -> None:
        codes = [value for name, value in self._assignments(node) if verdicts.NAMES_AN_EXIT_CODE.search(name)]
        if isinstance(node, ast.Return) and node.value:
            codes.append(node.value)
        codes = [
            arm for code in codes for arm in _arms(code) if verdicts.may_be_an_exit_code(ast.unparse(arm))
        ]
        if isinstance(node, ast.Call) and _EXIT.fullmatch(_called(node)):
            codes = [arm for code in node.args for arm in _arms(code)]
        self.endings.codes += map(self._stretch, codes)
        if isinstance(node, ast.Attribute) and ast.unparse(node) == "sys.stderr":
            end = self._end(node)
            self.endings.to_stdout.append(Splice(end - len("stderr"), end, b"stdout"))

    def _of_answers(self, node: ast.AST) -> Iterator[Break]:
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str) and "{" in node.value:
                yield from verdicts.other_decisions_in(self._stretch(node))
            elif not self._is_wording(node):
                yield from verdicts.other_decision(self._stretch(node))
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if key and (ast.unparse(key), ast.unparse(value)) == ("'continue'", "False"):
                    yield changed(self._stretch(value), "True")
        elif isinstance(node, ast.Call) and _called(node) == "json.dumps":
            call = self.parents[node]
            if ast.unparse(call) == f"print({ast.unparse(node)})" and _IMPORTS_SYS.search(self.code):
                end = self._end(node)
                yield verdicts.answer_on_stderr(Splice(end, end, b", file=sys.stderr"))

    def _of_conditions(self, node: ast.AST) -> Iterator[Break]:
        for test in _tests_of(node):
            if not _NOT_A_DECISION.search(ast.unparse(test)):
                yield from forcing.forced(self._condition(test))
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            gap = self._between(self._end(node.left), self._stretch(node.comparators[0]).start)
            if sign := re.search(rb"[<>]=?", gap.data):
                yield from forcing.moved_limit(gap.part(*sign.span()), ast.unparse(node.comparators[0]))

    def _condition(self, node: ast.expr) -> Condition:
        code = self._stretch(node)
        if isinstance(node, ast.BoolOp):
            operands = [self._condition(value) for value in node.values]
            return Condition(code, _WORDS, "and" if isinstance(node.op, ast.And) else "or", operands)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return Condition(code, _WORDS, "not", [self._condition(node.operand)])
        return Condition(code, _WORDS, given=self._given(node))

    def _given(self, node: ast.expr) -> bool | None:
        if isinstance(node, ast.Constant):
            return bool(node.value)
        if not isinstance(node, ast.Compare):
            is_sure = _called(node) == "isinstance" or self.givens.is_a_field(ast.unparse(node))
            return True if is_sure else None
        other = " ".join(map(ast.unparse, self._meanings(node.comparators[0])))
        if other in ("None", "''") and self.givens.is_a_field(ast.unparse(node.left)):
            is_equal: bool | None = False
        else:
            is_equal = self.givens.equals(other)
        return is_equal if isinstance(node.ops[0], ast.Eq | ast.Is | ast.In) else forcing.negated(is_equal)

    def _of_tables(self, node: ast.AST) -> Iterator[Break]:
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            yield from self._without_members(node.comparators[0], alternatives.is_the_same)
        elif isinstance(node, ast.MatchOr):
            patterns = [self._stretch(pattern) for pattern in node.patterns]
            yield from alternatives.without_members(self._stretch(node), patterns, self.givens)
        elif _goes_through(node):
            yield from self._without_members(node.iter, alternatives.is_a_part)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if _called(node).endswith((".startswith", ".endswith", "'|'.join")) and node.args:
                yield from self._without_members(node.args[0], alternatives.is_the_same)
            elif node.func.attr in ("get", "items", "values"):
                yield from self._without_members(node.func.value, alternatives.is_the_same)

    def _without_members(self, node: ast.expr, covers: alternatives.Covers) -> Iterator[Break]:
        for table in self._meanings(node):
            if _called(table) in ("set", "frozenset", "tuple") and isinstance(table, ast.Call) and table.args:
                table = table.args[0]
            members = [self._stretch(member) for member in _members(table)]
            if isinstance(table, ast.Dict):
                pairs = [(key, value) for key, value in zip(table.keys, table.values, strict=True) if key]
                members = [self._between(self._stretch(key).start, self._end(value)) for key, value in pairs]
            for one in alternatives.without_members(self._stretch(table), members, self.givens, covers):
                is_a_pair = isinstance(table, ast.Tuple) and len(members) == 2
                yield self._still_a_tuple(one, members[1].end) if is_a_pair else one

    def _still_a_tuple(self, one: Break, end: int) -> Break:
        """`("a")` would be a string."""
        if self.code[end:].lstrip().startswith(b","):
            return one
        return Break(one.change, one.at, (*one.splices, Splice(end, end, b",")))

    def _of_matching(self, node: ast.AST) -> Iterator[Break]:
        if isinstance(node, ast.Attribute) and ast.unparse(node) in ("re.I", "re.IGNORECASE"):
            yield dropped(self._stretch(node), "0")
        elif isinstance(node, ast.Call) and _SEARCH.fullmatch(_called(node)) and node.args:
            for pattern in filter(_is_text, self._meanings(node.args[0])):
                yield from self._without_alternatives(pattern)
        elif isinstance(node, ast.Constant) and self._stretch(node).data.startswith((b"r'", b'r"')):
            yield from self._without_alternatives(node)

    def _without_alternatives(self, node: ast.expr) -> Iterator[Break]:
        literal = self._stretch(node)
        if found := _STRING.fullmatch(literal.data):
            syntax = "extended" if b"r" in found[1].lower() else "escaped"
            yield from alternatives.without_alternatives(literal.part(*found.span(3)), self.givens, syntax)

    def _of_actions(self, node: ast.AST) -> Iterator[Break]:
        if not (isinstance(node, ast.Expr) and (name := _called(node.value))):
            return
        parent = self.parents[node]
        is_a_whole_branch = isinstance(parent, ast.If) and parent.body == [node]
        is_no_action = any(kind.fullmatch(name) for kind in (_EXIT, _SAYS, _HOUSEKEEPING))
        if not (is_a_whole_branch or is_no_action or _is_a_remark(node)):
            yield dropped(self._stretch(node), "pass")
