"""One shell process: its options, arguments and functions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest

from tree_sitter import Node

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import MOST_DEPTH, Flow
from hookproof.check.analysis.shell.dialect import check_dialect, parse_shell
from hookproof.check.analysis.starting import INHERITED_ERREXIT
from hookproof.check.facts.values import UNKNOWN, Value
from hookproof.util.lazy_pattern import lazy_pattern

Follow = Callable[["Shell", Node, Sequence[Node]], None]
_ASSIGNED = lazy_pattern(r"\b(\w+)\s*(?:\+\+|--|[-+*/%|&^]?=(?!=))|(?:\+\+|--)\s*(\w+)")


def statements_in(node: Node) -> list[Node]:
    return [child for child in node.children if child.is_named or child.type == "&"]


class Shell:
    def __init__(self, flow: Flow, code: Code, argv: list[Value], follow: Follow, *, is_bash: bool) -> None:
        self.flow = flow
        self.code = code  # that is being followed now
        self.argv = argv
        self.is_bash = is_bash
        self.errexit = flow.paths.variables.pop(INHERITED_ERREXIT, None) is not None
        self.pipefail = False
        self.tested = False  # the status is looked at, so `set -e` does not apply
        self.functions: dict[str, tuple[Code, Node]] = {}
        self.called: set[Node] = set()  # the definitions of the functions that some path calls
        self.codes: list[Code] = []  # the script, and what it has sourced
        self.traps: dict[str, str] = {}  # the code for each signal
        self.shadowed: list[dict[str, Value]] = []  # for each call under way, what its `local`s hide
        self._follow = follow  # passed in, since statements hold words and words hold statements

    def run(self) -> None:
        self.codes.append(self.code)
        root = parse_shell(self.code.data)
        check_dialect(self.flow, self.code, root, is_bash=self.is_bash)
        self.block(statements_in(root))

    def statement(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        if self.flow.alive:
            self.flow.step(self.code.of(node))
            self._follow(self, node, redirects)

    def block(self, nodes: Sequence[Node]) -> None:
        for node, following in zip_longest(nodes, nodes[1:]):
            if following and following.type == "&":
                with self.subshell():
                    self.test(node, lenient=True)
                self.flow.settle(True)
            elif node.is_named and node.type != "comment":
                self.statement(node)

    def test(self, node: Node, redirects: Sequence[Node] = (), *, lenient: bool = False) -> None:
        with self.testing(lenient=lenient):
            self.statement(node, redirects)

    @contextmanager
    def testing(self, *, lenient: bool) -> Iterator[None]:
        """The status is looked at. `lenient` if the hook has an answer to a failure."""
        before = self.tested, self.flow.lenient
        self.tested = True
        self.flow.lenient |= lenient
        yield
        self.tested, self.flow.lenient = before

    @contextmanager
    def subshell(self) -> Iterator[None]:
        options = self.errexit, self.pipefail
        with self.flow.process():
            yield
        self.errexit, self.pipefail = options

    def call_function(self, name: str, arguments: list[Value]) -> None:
        code, definition = self.functions[name]
        self.called.add(definition)
        if body := definition.child_by_field_name("body"):
            redirects = definition.children_by_field_name("redirect")
            self._enter(code, [self.argv[0], *arguments], lambda: self.statement(body, redirects))

    def source(self, code: Code) -> None:
        self._enter(code, self.argv, self.run)

    def _enter(self, code: Code, argv: list[Value], follow: Callable[[], None]) -> None:
        flow = self.flow
        if flow.depth > MOST_DEPTH:
            flow.facts.partial = True
            return
        outer = self.code, self.argv
        self.code, self.argv = code, argv
        self.shadowed.append({})
        flow.depth += 1
        with flow.catching("return"):
            follow()
        flow.depth -= 1
        flow.paths.variables.update(self.shadowed.pop().items())
        self.code, self.argv = outer

    def variable(self, name: str, *, optional: bool = False) -> Value:
        """`optional` if the script allows for it to be unset, as `${name:-default}` does."""
        if name in ("@", "*"):
            return tuple(self.argv[1:])
        if name.isdigit():
            if int(name) < len(self.argv):
                return self.argv[int(name)]
            if not self.shadowed and not optional:
                self.flow.facts.unset.setdefault(name, self.flow.place)
            return ""
        if name in ("?", "PIPESTATUS"):
            self.flow.look_at_the_status()
        if name == "BASH_SOURCE":
            return str(self.code.file) if self.code.file else UNKNOWN
        return self.flow.load(name) if optional else self.flow.environment(name)

    def calculate(self, arithmetic: str) -> Value:
        """Neither the result nor what it assigns is known."""
        for before, after in _ASSIGNED.findall(arithmetic):
            self.flow.store(before or after, UNKNOWN)
        return UNKNOWN
