"""Break what a hook tells Claude Code: its decision, its exit code, and the stream that has its reason."""

import re
from collections.abc import Iterator

from hookproof.conform.mutation.breaks import Break, Splice, Stretch, changed

NAMES_AN_EXIT_CODE = re.compile(r"exit|code|status|block|deny|result|^(rc|ret)$", re.IGNORECASE)
OTHER_DECISION = {"deny": "allow", "ask": "allow", "allow": "deny", "block": "approve", "approve": "block"}
_IN_JSON = re.compile(
    rb"""(?:permissionDecision|decision|behavior)\\?["']?\s*:\s*\\?["'](deny|ask|allow|block|approve)\\?["']"""
    rb"""|continue\\?["']?\s*:\s*(false)"""
)


def other_decision(literal: Stretch) -> Iterator[Break]:
    """For a string that is nothing but a decision."""
    if found := re.fullmatch(rb"""(["'`]?)(\w+)\1""", literal.data):
        word = literal.part(*found.span(2))
        if word.text in OTHER_DECISION:
            yield changed(word, OTHER_DECISION[word.text])


def other_decisions_in(json_text: Stretch) -> Iterator[Break]:
    for found in _IN_JSON.finditer(json_text.data):
        word = json_text.part(*found.span(found.lastindex or 0))
        yield changed(word, OTHER_DECISION.get(word.text, "true"))


def may_be_an_exit_code(value: str) -> bool:
    """For what a function returns or a variable is given: a number, or a constant such as EXIT_BLOCK."""
    return value.isdigit() or bool(value.isidentifier() and NAMES_AN_EXIT_CODE.search(value))


class Endings:
    """The exit codes of some code and its writes to stderr, gathered in any order."""

    def __init__(self) -> None:
        self.codes: list[Stretch] = []
        self.to_stdout: list[Splice] = []  # each sends one write to stdout instead

    def breaks(self) -> Iterator[Break]:
        """All that is said on the way to an exit is one reason. Before exit 0, nobody hears it anyway."""
        after = 0
        for code in sorted(self.codes):
            if code.data == b"2":
                yield Break("exit 2 becomes exit 1", code.start, (Splice(code.start, code.end, b"1"),))
            reason = sorted(splice for splice in self.to_stdout if after <= splice.start < code.start)
            if reason and code.data not in (b"0", b"1"):
                yield Break("the reason goes to stdout, not stderr", reason[-1].start, tuple(reason))
            after = code.start


def answer_on_stderr(splice: Splice) -> Break:
    return Break("the JSON goes to stderr, not stdout", splice.start, (splice,))
