"""Follow one command handler, as Claude Code would start it."""

import os
import re
import shlex

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import Flow, TooLongError
from hookproof.check.analysis.starting import INTERPRETERS, start
from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.facts.values import Value
from hookproof.check.rules.control import NOT_FOLLOWED
from hookproof.check.rules.locations import EXEC_FORM
from hookproof.check.rules.portability import TOOL_FORMS

_SHELL_OPERATORS = {"|", "&&", "||", ">", ">>", "2>&1"}


def follow_handler(given: Given, argv: list[str]) -> Facts:
    flow = Flow(given, _read_code)
    try:
        if given.handler.args is None:
            _shell_form(flow, argv[-1])
        else:
            _exec_form(flow, argv)
        flow.finish()
    except (TooLongError, RecursionError, MemoryError, OSError):  # what was seen until then still holds
        flow.facts.partial = True
        flow.facts.endings = []
        message = "The code has too many paths, so `check` followed it only as far as here."
        flow.facts.findings.append(given.finding(NOT_FOLLOWED, flow.place, message, certain=False))
    return flow.facts


def _shell_form(flow: Flow, command: str) -> None:
    with flow.process():
        _read_code(flow, "sh", Code(command.encode(errors="replace"), flow.place), ["sh"])
        flow.leave()


def _exec_form(flow: Flow, argv: list[str]) -> None:
    has_several_words = re.search(r"\s", argv[0].replace(str(flow.given.root), ""))
    if has_several_words and not os.path.exists(argv[0]):
        flow.report(EXEC_FORM, "With `args`, all of `command` is taken for a program's name", exit_code=127)
    elif operators := _SHELL_OPERATORS.intersection(argv):
        flow.report(EXEC_FORM, f"With `args` there is no shell, so `{min(operators)}` is a plain argument")
    else:
        start(flow, list(argv))
        if os.path.basename(argv[0]) in TOOL_FORMS:
            from hookproof.check.analysis.shell.platforms import check_platforms

            check_platforms(
                flow, [Code(shlex.join(argv).encode(errors="replace"), flow.place)], (), is_bash=False
            )


def _read_code(flow: Flow, interpreter: str, code: Code, argv: list[Value]) -> None:
    """A language's reader is imported when a hook needs it."""
    language = INTERPRETERS[interpreter].language
    if language == "shell":
        from hookproof.check.analysis.shell.constructs import read_shell

        read_shell(flow, code, argv, is_bash=interpreter == "bash")
    else:
        from hookproof.check.analysis.script.statements import read_program

        read_program(flow, code, argv, interpreter)
