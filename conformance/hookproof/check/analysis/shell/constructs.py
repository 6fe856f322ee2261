"""Follow shell code: one function for each kind of statement."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from tree_sitter import Node

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import Flow
from hookproof.check.analysis.shell import brackets
from hookproof.check.analysis.shell.builtins import run_command
from hookproof.check.analysis.shell.expansion import expand, split
from hookproof.check.analysis.shell.platforms import check_platforms
from hookproof.check.analysis.shell.redirects import REDIRECTS, pipe, redirect
from hookproof.check.analysis.shell.shell import Follow, Shell, statements_in
from hookproof.check.analysis.threads import Paths, meet
from hookproof.check.facts import logic, values
from hookproof.check.facts.effects import Exit
from hookproof.check.facts.routes import is_rare
from hookproof.check.facts.values import UNKNOWN, UNSURE, Value
from hookproof.util.syntax_nodes import parts, text


def read_shell(flow: Flow, code: Code, argv: list[Value], *, is_bash: bool) -> None:
    shell = Shell(flow, code, argv, _statement, is_bash=is_bash)
    shell.run()
    check_platforms(flow, shell.codes, shell.called, is_bash=is_bash)


def _statement(shell: Shell, node: Node, outer_redirects: Sequence[Node]) -> None:
    redirects = [*(child for child in node.children if child.type in REDIRECTS), *outer_redirects]
    if node.type in _CHAINS:
        _CHAINS[node.type](shell, node, redirects)
        return
    stages: list[Callable[[], None]] = [partial(_with_redirects, shell, node, redirects)]
    # The grammar hangs what follows `<<END` on its line, a pipe or a `&& command`, on the here-document.
    for heredoc in (one for one in redirects if one.type == "heredoc_redirect"):
        for pipeline in (child for child in heredoc.children if child.type == "pipeline"):
            stages += (partial(shell.statement, stage) for stage in pipeline.named_children)
    pipe(shell, stages)
    for one in redirects:
        if right := one.child_by_field_name("right"):
            shell.statement(right)
    if node.type in ("command", "variable_assignment"):
        _apply_errexit(shell)


def _with_redirects(shell: Shell, node: Node, redirects: Sequence[Node]) -> None:
    before = shell.flow.streams
    for one in redirects:
        redirect(shell, one)
    _CONSTRUCTS.get(node.type, _sequence)(shell, node)
    if redirects and text(node) != "exec":  # whose redirections last
        shell.flow.streams = before


def _apply_errexit(shell: Shell) -> None:
    """Under `set -e`, the paths on which the command has failed end here."""
    flow = shell.flow
    if not shell.errexit or shell.tested:
        return
    failed = {stance: thread for stance, thread in flow.paths.threads.items() if stance.has_failed}
    if not failed:
        return
    is_a_search = flow.place in flow.searches and not all(is_rare(one.route) for one in failed.values())
    if is_a_search and "exit" not in shell.traps.get("ERR", ""):
        # The paths go on as their author meant, so that later faults are found too.
        flow.facts.tripwires[flow.place] = flow.searches[flow.place]
    elif len(failed) < len(flow.paths.threads):
        going_on = flow.paths
        flow.paths = Paths(going_on.take_failed(), dict(going_on.variables))
        flow.leave()
        flow.paths = going_on
    elif any(isinstance(stance.status, Exit) for stance in failed):
        flow.leave()


# Chains of statements. The grammar puts the redirections of the last one outside the chain.


def _redirected(shell: Shell, node: Node, redirects: Sequence[Node]) -> None:
    if body := node.child_by_field_name("body"):
        shell.statement(body, redirects)


def _pipeline(shell: Shell, node: Node, redirects: Sequence[Node], fed_by: Sequence[Node] = ()) -> None:
    """The grammar may take `a | b | c && d` for `a | (b | c && d)`. Then `a` is handed down as `fed_by`."""
    if node.type == "pipeline":
        *feeding, last = parts(node)
        _pipeline(shell, last, redirects, [*fed_by, *feeding])
    elif node.type == "list":
        _and_or(shell, node, redirects, fed_by)
    else:
        _run_stages(shell, list(fed_by), partial(shell.statement, node, redirects))


def _run_stages(shell: Shell, feeding: list[Node], last: Callable[[], None]) -> None:
    is_negated = bool(feeding) and feeding[0].type == "negated_command"  # the `!` is the whole pipeline's
    if is_negated:
        feeding[0] = feeding[0].named_children[0]
    pipe(shell, [*(partial(shell.statement, stage) for stage in feeding), last])
    if is_negated:
        _negate_status(shell.flow)
    else:
        _apply_errexit(shell)


def _and_or(shell: Shell, node: Node, redirects: Sequence[Node], fed_by: Sequence[Node] = ()) -> None:
    flow, is_or = shell.flow, node.children[1].type != "&&"
    with shell.testing(lenient=is_or):
        if fed_by:
            _pipeline(shell, node.children[0], (), fed_by)
        else:
            shell.statement(node.children[0])
    succeeded, failed = flow.split_on_status()
    halves = (failed, succeeded) if is_or else (succeeded, failed)
    flow.branch(halves, partial(shell.statement, node.children[-1], redirects))


def _negated(shell: Shell, node: Node, redirects: Sequence[Node]) -> None:
    shell.test(node.named_children[0], redirects)
    _negate_status(shell.flow)


def _negate_status(flow: Flow) -> None:
    flow.branch(flow.split_on_status(), partial(flow.settle, False), partial(flow.settle, True))


# Single statements


def _sequence(shell: Shell, node: Node) -> None:
    shell.block(statements_in(node))


def _subshell(shell: Shell, node: Node) -> None:
    with shell.subshell():
        _sequence(shell, node)


def _braces_or_arithmetic(shell: Shell, node: Node) -> None:
    flow = shell.flow
    if node.children[0].type != "((":
        _sequence(shell, node)
        return
    counter = re.match(r"\(\(\s*(\w+)\s*\+\+", text(node))  # `((n++))` fails when n was 0
    if counter and shell.errexit and not shell.tested and flow.load(counter[1]) == "0":
        flow.facts.tripwires[flow.place] = f"(({counter[1]}++))"
    shell.calculate(text(node))
    flow.settle(UNSURE)


def _function(shell: Shell, node: Node) -> None:
    shell.functions[text(node.child_by_field_name("name"))] = shell.code, node


def _bracket(shell: Shell, node: Node) -> None:
    shell.flow.settle(logic.truth(brackets.bracket(shell, node)))


def _assignment(shell: Shell, node: Node) -> None:
    flow = shell.flow
    name = text(node.child_by_field_name("name")).partition("[")[0]
    flow.settle(True)
    value = expand(shell, node.child_by_field_name("value"))
    if node.children[0].type == "subscript":
        value = UNKNOWN
    elif node.children[1].type == "+=":
        value = values.add(flow.load(name), value)
    flow.store(name, value)


def _declaration(shell: Shell, node: Node) -> None:
    for child in node.named_children:
        if shell.shadowed and node.children[0].type == "local":
            name = text(child).partition("=")[0]
            shell.shadowed[-1].setdefault(name, shell.flow.load(name))
        if child.type == "variable_assignment":
            _assignment(shell, child)
    shell.flow.settle(True)


def _if(shell: Shell, node: Node) -> None:
    later = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
    _clauses(shell, [node, *later])


def _clauses(shell: Shell, clauses: list[Node]) -> None:
    """Of an `if`, from the first that has not been tried."""
    flow = shell.flow
    if not clauses:
        flow.settle(True)
        return
    clause, *later = clauses
    own = [child for child in clause.children if child not in later]
    if clause.type == "else_clause":
        shell.block(own)
        return
    then = next((index for index, child in enumerate(own) if child.type == "then"), 0)
    for child in own[:then]:
        if child.is_named:
            shell.test(child, lenient=True)
    flow.branch(flow.split_on_status(), partial(shell.block, own[then:]), partial(_clauses, shell, later))


def _case(shell: Shell, node: Node) -> None:
    flow = shell.flow
    subject = expand(shell, node.child_by_field_name("value"))
    ends = []
    for item in (child for child in node.children if child.type == "case_item"):
        patterns = item.children_by_field_name("value")
        flow.place = shell.code.of(item)
        tests = [brackets.fits(shell, subject, word) for word in brackets.words_of(patterns)]
        flow.paths, unmatched = flow.split(logic.some(tests))
        shell.block([child for child in statements_in(item) if child not in patterns])
        ends.append(flow.paths)
        flow.paths = unmatched
    flow.settle(True)
    flow.paths = meet([*ends, flow.paths])


def _for(shell: Shell, node: Node) -> None:
    """The body is followed once, with the variable as any of the items."""
    items = [word for child in node.children_by_field_name("value") for word in split(shell, child)]
    item = values.any_of(UNKNOWN if "*" in str(one) and "/" in str(one) else one for one in items)
    tries_several_places = len(items) > 1 and any("/" in one for one in values.strings(item))
    shell.flow.store(text(node.child_by_field_name("variable")), UNKNOWN if tries_several_places else item)
    is_entered = bool(items) and all(isinstance(one, str) for one in items)
    _loop(shell, node, True if is_entered else UNSURE)


def _while(shell: Shell, node: Node) -> None:
    for child in node.children_by_field_name("condition"):
        if child.is_named:
            shell.test(child)
    _loop(shell, node)


def _loop(shell: Shell, node: Node, is_entered: Value = UNSURE) -> None:
    flow = shell.flow
    with flow.catching("break"):
        flow.branch(flow.split(is_entered), partial(shell.block, node.children_by_field_name("body")))


def _command(shell: Shell, node: Node) -> None:
    flow = shell.flow
    for child in node.children:
        if child.type == "variable_assignment":
            _assignment(shell, child)
    place = flow.place
    name, arguments = text(node.child_by_field_name("name")), node.children_by_field_name("argument")
    keeps_the_status = [text(one).strip('"') for one in arguments] in ([], ["$?"])
    if name == "test":
        flow.settle(logic.truth(brackets.condition(shell, brackets.words_of(arguments), is_double=False)))
    elif name == "exit" and keeps_the_status:
        flow.leave()
    elif name == "return" and keeps_the_status:
        flow.jump("return")
    else:
        joins_its_words = name in ("echo", "printf", ":", "eval")
        words: list[Value] = []
        for child in (*node.children_by_field_name("name"), *arguments):
            words += split(shell, child, must_stay_whole=not joins_its_words)
        flow.place = place
        flow.settle(True)
        if words:
            run_command(shell, words)


_CHAINS: dict[str, Follow] = {
    "redirected_statement": _redirected,
    "pipeline": _pipeline,
    "list": _and_or,
    "negated_command": _negated,
}
_CONSTRUCTS: dict[str, Callable[[Shell, Node], None]] = {
    "subshell": _subshell,
    "compound_statement": _braces_or_arithmetic,
    "function_definition": _function,
    "test_command": _bracket,
    "variable_assignment": _assignment,
    "declaration_command": _declaration,
    "if_statement": _if,
    "case_statement": _case,
    "for_statement": _for,
    "while_statement": _while,
    "c_style_for_statement": _loop,
    "command": _command,
}
