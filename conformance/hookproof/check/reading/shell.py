"""Follow shell code."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

import tree_sitter_bash
from msgspec.structs import replace
from tree_sitter import Language, Node, Parser

from hookproof.check.reading import builtins, conditions, dialect, machine, values
from hookproof.check.reading.facts import Exit
from hookproof.check.reading.flow import Flow, State, join
from hookproof.check.reading.launch import MOST_DEPTH, Source, text
from hookproof.check.reading.utilities import read_input
from hookproof.check.reading.values import UNKNOWN, UNSURE, Value
from hookproof.check.reading.words import expand, quoted, split

_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_KNOWS_ITS_SHELL = re.compile(rb'BASH_VERSION|\bexec .*bash.* "?\$\{?0')
_ASSIGNED = re.compile(r"\b(\w+)\s*(?:\+\+|--|[-+*/%|&^]?=(?!=))|(?:\+\+|--)\s*(\w+)")


@cache
def _parse(data: bytes) -> Node:
    return Parser(Language(tree_sitter_bash.language())).parse(data + b"\n").root_node


def _body(node: Node) -> list[Node]:
    return [child for child in node.children if child.is_named or child.type == "&"]


class Shell:
    def __init__(self, flow: Flow, language: str, argv: list[Value]) -> None:
        self.flow, self.is_bash, self.argv = flow, language == "bash", argv
        self.source = Source(b"", flow.place)
        self.functions: dict[str, tuple[Source, Node]] = {}
        self.locals: list[dict[str, Value]] = []
        self.errexit, self.pipefail = flow.state.variables.pop("-e", None) is not None, False
        self.traps: dict[str, str] = {}  # the code for each signal
        self.tested = False  # the status is looked at, so `set -e` does not apply
        places = (flow.scene.environment.get(name) for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"))
        self.roots = tuple(place for place in places if isinstance(place, str))

    def run(self, source: Source) -> None:
        flow, root = self.flow, _parse(source.data.replace(b"\r\n", b"\n").removeprefix(b"\xef\xbb\xbf"))
        if (
            source.file
            and b"\r\n" in source.data
            and not any(f.place.file == source.file for f in flow.facts.faults)
        ):
            flow.fault("line-endings", "The shell takes each CR for part of a word", place=source.at(1))
        if not self.is_bash and (found := dialect.bashism(root)) and not _KNOWS_ITS_SHELL.search(source.data):
            cause = f"This runs under sh, and dash does not have {found[1]}"
            code = 2 if found[1] in dialect.FATAL else None
            flow.fault(
                "bashism", cause, certain=found[1] != "`&>`", exit_code=code, place=source.of(found[0])
            )
        if root.has_error:
            flow.facts.partial = True
            if found := dialect.syntax_error(root):
                flow.fault("syntax-error", found[1], exit_code=2, place=source.of(found[0]))
        outer, self.source = self.source, source
        self.block(_body(root))
        self.source = outer

    def variable(self, name: str, *, optional: bool = False) -> Value:
        if name in ("@", "*"):
            return tuple(self.argv[1:])
        if name.isdigit():
            if int(name) >= len(self.argv) and not self.locals and not optional:
                self.flow.facts.unset.setdefault(name, self.flow.place)
            return self.argv[int(name)] if int(name) < len(self.argv) else ""
        if name == "BASH_SOURCE":
            return str(self.source.file) if self.source.file else UNKNOWN
        if name == "OSTYPE":
            self.flow.probed.add("uname")
        return self.flow.load(name) if optional else self.flow.environment(name)

    def capture(self, node: Node) -> Value:
        buffer = self.flow.buffer()
        with self.subshell(), self.flow.redirected(stdout=buffer):
            self.errexit = False
            if redirect := node.child_by_field_name("redirect"):
                self.flow.write(read_input(self.flow, [expand(self, redirect.named_children[-1])]))
            else:
                self.block(_body(node))
        return values.chomp(self.flow.state.variables.pop(buffer, UNKNOWN))

    @contextmanager
    def subshell(self) -> Iterator[None]:
        options = self.errexit, self.pipefail
        with self.flow.process():
            yield
        self.errexit, self.pipefail = options

    def block(self, nodes: Sequence[Node]) -> None:
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            if following and following.type == "&":
                with self.subshell():
                    self.test(node, lenient=True)
                self.flow.settle(True)
            elif node.is_named and node.type != "comment":
                self.statement(node)

    def test(self, node: Node, redirects: Sequence[Node] = (), *, lenient: bool = False) -> None:
        before = self.tested, self.flow.lenient
        self.tested, self.flow.lenient = True, lenient or self.flow.lenient
        self.statement(node, redirects)
        self.tested, self.flow.lenient = before

    def statement(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        flow = self.flow
        if not flow.alive:
            return None
        flow.step(self.source.of(node))
        redirects = [*(child for child in node.children if child.type in _REDIRECTS), *redirects]
        if node.type == "redirected_statement":
            body = node.child_by_field_name("body")
            return self.statement(body, redirects) if body else None
        if node.type in (
            "list",
            "pipeline",
            "negated_command",
        ):  # the grammar puts their last redirects outside
            getattr(self, f"_{node.type}")(node, redirects)
            return None
        follow: Callable[[Node], None] = getattr(self, f"_{node.type}", self._other)
        pipes = [c for r in redirects for c in r.children if c.type == "pipeline" and r.type == _REDIRECTS[1]]
        stages = [partial(self._redirected, partial(follow, node), redirects, text(node) == "exec")]
        self._pipe([*stages, *(partial(self.statement, stage) for p in pipes for stage in p.named_children)])
        for right in filter(None, (redirect.child_by_field_name("right") for redirect in redirects)):
            self.statement(right)
        if node.type in ("command", "variable_assignment"):
            self._errexit()
        return None

    def _errexit(self) -> None:
        flow = self.flow
        if not self.errexit or self.tested:
            return
        going = {key: thread for key, thread in flow.state.threads.items() if not _has_failed(key[2])}
        failed = {key: thread for key, thread in flow.state.threads.items() if key not in going}
        if (
            failed
            and "exit" not in self.traps.get("ERR", "")
            and flow.place in flow.searches
            and not all(values.is_rare(t.guard) for t in failed.values())
        ):
            flow.facts.tripwires[flow.place] = flow.searches[flow.place]
        elif failed and going:
            state, flow.state = flow.state, State(failed, dict(flow.state.variables))
            flow.leave()
            flow.state = State(going, state.variables, state.ruled_out)
        elif any(isinstance(key[2], Exit) for key in failed):
            flow.leave()

    def _redirected(self, action: Callable[[], None], redirects: Sequence[Node], lasts: bool) -> None:
        flow, before = self.flow, self.flow.streams
        for redirect in redirects:
            self._redirect(redirect)
        action()
        if redirects and not lasts:
            flow.streams = before

    def _redirect(self, node: Node) -> None:
        flow, parts = self.flow, {child.type: child for child in node.children}
        if node.type == "herestring_redirect":
            return self._feed(expand(self, node.named_children[-1]))
        if node.type == "heredoc_redirect":
            body = parts.get("heredoc_body")
            is_literal = re.search(r"""['"\\]""", text(parts.get("heredoc_start")))
            self._feed(quoted(self, body, 0, r"\\([$`\\])|\\\n") if body and not is_literal else text(body))
            for child in node.children:
                if child.type == "file_redirect":
                    self._redirect(child)
            return None
        target = expand(self, node.child_by_field_name("destination"))
        number = text(parts.get("file_descriptor"))
        if "<&" in parts:
            return flow.divert()
        if "<" in parts:
            if target == "/dev/null" and flow.place == flow.origin and not flow.facts.reads_stdin:
                self._feed(values.DRAINED)
            elif machine.descriptor(flow, target) != 0 and not number:
                self._feed(read_input(flow, [target]))
            return None
        copied = target if ">&" in parts else machine.descriptor(flow, target)
        if not str(copied).isdigit():
            machine.use_data(flow, target, writes=True)
        if ">&" in parts and not isinstance(target, str):
            flow.divert()
        sink = flow.streams.sink(copied)
        for descriptor in ("1", "2") if "&>" in parts or "&>>" in parts else (number or "1",):
            flow.streams = flow.streams.sending(descriptor, sink)
        return None

    def _feed(self, content: Value) -> None:
        self.flow.streams = replace(self.flow.streams, stdin=self.flow.buffer(content))

    def _pipe(self, stages: Sequence[Callable[[], None]]) -> None:
        flow, stdin, failing = self.flow, self.flow.streams.stdin, list[State]()
        if len(stages) == 1:
            return stages[0]()
        tested, self.tested = self.tested, True
        for stage in stages:
            stdout = flow.streams.stdout if stage is stages[-1] else flow.buffer()
            with self.subshell(), flow.redirected(stdin=stdin, stdout=stdout):
                stage()
            if self.pipefail and stage is not stages[-1]:
                threads = flow.state.threads
                failed = {key: threads.pop(key) for key in list(threads) if _has_failed(key[2])}
                failing.append(State(failed, dict(flow.state.variables)))
            stdin = stdout if isinstance(stdout, int) else stdin
        flow.state, self.tested = join([flow.state, *failing]), tested
        return None

    def _pipeline(self, node: Node, redirects: Sequence[Node]) -> None:
        *first, last = [child for child in node.named_children if child.type != "comment"]
        negated = bool(first) and first[0].type == "negated_command"
        first[:negated] = [first[0].named_children[0]] if negated else []
        self._pipe(
            [*(partial(self.statement, one) for one in first), partial(self.statement, last, redirects)]
        )
        self._negate() if negated else self._errexit()

    def _list(self, node: Node, redirects: Sequence[Node]) -> None:
        left, right, is_and = node.children[0], node.children[-1], node.children[1].type == "&&"
        self.test(left, lenient=not is_and)
        halves = self.flow.split(on_status=True)
        self.flow.branch(halves if is_and else halves[::-1], partial(self.statement, right, redirects))

    def _negated_command(self, node: Node, redirects: Sequence[Node]) -> None:
        self.test(node.named_children[0], redirects)
        self._negate()

    def _negate(self) -> None:
        flow = self.flow
        flow.branch(flow.split(on_status=True), partial(flow.settle, False), partial(flow.settle, True))

    def _other(self, node: Node) -> None:
        self.block(_body(node))

    def _subshell(self, node: Node) -> None:
        with self.subshell():
            self.block(_body(node))

    def _compound_statement(self, node: Node) -> None:
        if node.children[0].type != "((":
            return self.block(_body(node))
        counter = re.match(r"\(\(\s*(\w+)\s*\+\+", text(node))
        if counter and self.errexit and not self.tested and self.flow.load(counter[1]) == "0":
            self.flow.facts.tripwires[self.flow.place] = f"(({counter[1]}++))"
        self.calculate(text(node))
        return self.flow.settle(UNSURE)

    def calculate(self, arithmetic: str) -> Value:
        """Neither the result nor what it assigns is known."""
        for names in _ASSIGNED.findall(arithmetic):
            self.flow.store("".join(names), UNKNOWN)
        return UNKNOWN

    def _function_definition(self, node: Node) -> None:
        self.functions[text(node.child_by_field_name("name"))] = self.source, node

    def _test_command(self, node: Node) -> None:
        self.flow.settle(values.truth(conditions.bracket(self, node)))

    def _variable_assignment(self, node: Node) -> None:
        name = re.sub(r"\[.*", "", text(node.child_by_field_name("name")))
        self.flow.settle(True)
        value, old = expand(self, node.child_by_field_name("value")), self.flow.load(name)
        if node.children[1].type == "+=":
            value = values.add(old, value)
        self.flow.store(name, UNKNOWN if node.children[0].type == "subscript" else value)

    def _declaration_command(self, node: Node) -> None:
        for child in node.named_children:
            if self.locals and node.children[0].type == "local":
                name = text(child).partition("=")[0]
                self.locals[-1].setdefault(name, self.flow.load(name))
            if child.type == "variable_assignment":
                self._variable_assignment(child)
        self.flow.settle(True)

    def _if_statement(self, node: Node, clauses: Sequence[Node] | None = None) -> None:
        own = [child for child in node.children if child.type not in ("elif_clause", "else_clause")]
        clauses = [child for child in node.children if child not in own] if clauses is None else clauses
        then = next((index for index, child in enumerate(own) if child.type == "then"), 0)
        if node.type == "else_clause":
            return self.block(own)
        for child in own[:then]:
            if child.is_named:
                self.test(child, lenient=True)
        otherwise = (
            partial(self._if_statement, clauses[0], clauses[1:])
            if clauses
            else partial(self.flow.settle, True)
        )
        return self.flow.branch(self.flow.split(on_status=True), partial(self.block, own[then:]), otherwise)

    def _case_statement(self, node: Node) -> None:
        flow, subject, ends = self.flow, expand(self, node.child_by_field_name("value")), []
        for item in (child for child in node.children if child.type == "case_item"):
            patterns = item.children_by_field_name("value")
            flow.place = self.source.of(item)
            tests = [conditions.fits(self, subject, word) for word in conditions.words_of(patterns)]
            flow.state, rest = flow.split(values.some(tests))
            self.block([child for child in _body(item) if child not in patterns])
            ends.append(flow.state)
            flow.state = rest
        flow.settle(True)
        flow.state = join([*ends, flow.state])

    def _for_statement(self, node: Node) -> None:
        items = [word for child in node.children_by_field_name("value") for word in split(self, child)]
        item = values.any_of(UNKNOWN if "*" in str(one) and "/" in str(one) else one for one in items)
        is_path = any("/" in one for one in values.strings(item)) and len(items) > 1
        self.flow.store(text(node.child_by_field_name("variable")), UNKNOWN if is_path else item)
        self._loop(
            node, self.flow.split(bool(items and all(isinstance(one, str) for one in items)) or UNSURE)
        )

    def _while_statement(self, node: Node) -> None:
        for child in node.children_by_field_name("condition"):
            if child.is_named:
                self.test(child)
        self._loop(node, self.flow.split(UNSURE))

    def _c_style_for_statement(self, node: Node) -> None:
        self._loop(node, self.flow.split(UNSURE))

    def _loop(self, node: Node, halves: tuple[State, State]) -> None:
        with self.flow.catching("break"):
            self.flow.branch(halves, partial(self.block, node.children_by_field_name("body")))

    def _command(self, node: Node) -> None:
        for child in node.children:
            if child.type == "variable_assignment":
                self._variable_assignment(child)
        nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        name, place = text(nodes[0]) if nodes else "", self.flow.place
        if name == "test":
            result = conditions.condition(self, conditions.words_of(nodes[1:]), globs=False)
            return self.flow.settle(values.truth(result))
        if name in ("exit", "return") and [text(one).strip('"') for one in nodes[1:]] in ([], ["$?"]):
            return self.flow.leave() if name == "exit" else self.flow.jump("return")
        matters = name not in ("echo", "printf", ":", "eval")
        words = [word for child in nodes for word in split(self, child, matters=matters)]
        self.flow.place = place
        self.flow.settle(True)
        return builtins.call(self, words) if words else None

    def invoke(self, source: Source, function: Node | None, argv: list[Value]) -> None:
        """Call a function, or source a file."""
        flow, outer = self.flow, (self.source, self.argv)
        if flow.depth > MOST_DEPTH:
            flow.facts.partial = True
            return
        self.source, self.argv, flow.depth = source, argv, flow.depth + 1
        self.locals.append({})
        with flow.catching("return"):
            if function is None:
                self.run(source)
            elif body := function.child_by_field_name("body"):
                self.statement(body, function.children_by_field_name("redirect"))
        flow.state.variables.update(self.locals.pop())
        (self.source, self.argv), flow.depth = outer, flow.depth - 1


def _has_failed(status: object) -> bool:
    return status is False or (isinstance(status, Exit) and bool(status.code))
