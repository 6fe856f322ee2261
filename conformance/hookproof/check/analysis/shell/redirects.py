"""Redirections and pipes."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace
from tree_sitter import Node

from hookproof.check.analysis import disk
from hookproof.check.analysis.flow import Flow
from hookproof.check.analysis.shell.arguments import read_input
from hookproof.check.analysis.shell.expansion import expand, expand_heredoc
from hookproof.check.analysis.shell.shell import Shell
from hookproof.check.analysis.threads import Paths, meet
from hookproof.check.facts.values import DRAINED, Value
from hookproof.util.syntax_nodes import text

REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


def redirect(shell: Shell, node: Node) -> None:
    parts = {child.type: child for child in node.children}
    if node.type == "herestring_redirect":
        _feed(shell.flow, expand(shell, node.named_children[-1]))
    elif node.type == "heredoc_redirect":
        body = parts.get("heredoc_body")
        is_literal = re.search(r"""['"\\]""", text(parts.get("heredoc_start")))
        _feed(shell.flow, expand_heredoc(shell, body) if body and not is_literal else text(body))
        for child in node.children:
            if child.type == "file_redirect":
                redirect(shell, child)
    else:
        target = expand(shell, node.child_by_field_name("destination"))
        number = text(parts.get("file_descriptor"))
        if "<&" in parts:
            shell.flow.divert()
        elif "<" in parts:
            _from_file(shell.flow, number, target)
        elif ">&" in parts:
            _to_descriptor(shell.flow, number or "1", target)
        else:
            is_both = "&>" in parts or "&>>" in parts
            _to_file(shell.flow, ["1", "2"] if is_both else [number or "1"], target)


def _feed(flow: Flow, content: Value) -> None:
    flow.streams = replace(flow.streams, stdin=flow.buffer(content))


def _from_file(flow: Flow, number: str, file: Value) -> None:
    if file == "/dev/null" and flow.in_the_command and not flow.facts.reads_stdin:
        _feed(flow, DRAINED)  # the script that it starts never gets the event
    elif disk.descriptor(flow, file) != 0 and not number:
        _feed(flow, read_input(flow, [file]))


def _to_descriptor(flow: Flow, number: str, target: Value) -> None:
    if not str(target).isdigit():
        disk.write_data(flow, target)
    if not isinstance(target, str):
        flow.divert()
    flow.streams = flow.streams.sending(number, flow.streams.sink(str(target)))


def _to_file(flow: Flow, numbers: list[str], file: Value) -> None:
    stream = disk.descriptor(flow, file)
    if stream is None:
        disk.write_data(flow, file)
    sink = None if stream is None else flow.streams.sink(str(stream))
    for number in numbers:
        flow.streams = flow.streams.sending(number, sink)


def pipe(shell: Shell, stages: Sequence[Callable[[], None]]) -> None:
    """Each stage is a subshell. Under `pipefail`, a path on which one fails has failed."""
    flow = shell.flow
    *feeding, last = stages
    if not feeding:
        last()
        return
    was_tested = shell.tested
    shell.tested = True
    stdin = flow.streams.stdin
    failed: list[Paths] = []
    for stage in feeding:
        buffer = flow.buffer()
        with shell.subshell(), flow.redirected(stdin=stdin, stdout=buffer):
            stage()
        if shell.pipefail:
            failed.append(Paths(flow.paths.take_failed(), dict(flow.paths.variables)))
        stdin = buffer
    with shell.subshell(), flow.redirected(stdin=stdin):
        last()
    flow.paths = meet([flow.paths, *failed])
    shell.tested = was_tested
