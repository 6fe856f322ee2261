"""What grep finds in the event, and the patterns that do not mean what they seem to."""

import re

from msgspec import Struct

from hookproof.check.analysis.event_use import compare
from hookproof.check.analysis.flow import Flow
from hookproof.check.analysis.shell.arguments import is_flag, read_input
from hookproof.check.facts import values
from hookproof.check.facts.values import UNSURE, Value, concat, made_from
from hookproof.check.rules.inputs import NEVER_TRUE
from hookproof.check.rules.portability import UNPORTABLE_FLAG
from hookproof.util.lazy_pattern import lazy_pattern

_LETTER_OF = {
    "regexp": "e",
    "file": "f",
    "max-count": "m",
    "context": "C",
    "recursive": "r",
    "count": "c",
    "extended-regexp": "E",
    "fixed-strings": "F",
    "perl-regexp": "P",
    "quiet": "q",
    "silent": "q",
    "ignore-case": "i",
    "invert-match": "v",
    "version": "V",
    "help": "V",
}
_AFTER_A_LETTER_WITH_A_VALUE = lazy_pattern("(?<=[efmABC])")
_PERL_ONLY = lazy_pattern(r"(?<!\\)\(\?[!=<]")
_PERL_AND_MACOS = lazy_pattern(r"(?<!\\)\\d|(?<!\\)\(\?[:i]")
# Operators of extended expressions. A `|` next to a blank or before a shell is meant as a pipe.
_EXTENDED = lazy_pattern(
    r"(?<=[\w$])\|(?=[\w^]|\\\.)(?!((ba|da|z)?sh|sudo|python3?|tee|xargs)\b)|((?<=\\[sSw])|(?<=:\]\]))\+"
)


class _GrepCall(Struct):
    letters: str = ""  # its options
    patterns: list[Value] = []  # or with `f`, the files that hold them
    files: list[Value] = []

    def has(self, letters: str) -> bool:
        """Any of these options."""
        return any(letter in self.letters for letter in letters)


def grep(flow: Flow, words: list[Value]) -> None:
    call = _parse(words)
    if words and not call.patterns and not call.has("V"):
        flow.report(NEVER_TRUE, f"grep takes `{words[-1]}` for an option", advice="Put `--` before it.")
    if call.has("mABCrR") or not call.patterns:
        flow.write(made_from(*words))
        flow.settle(UNSURE)
        return
    subject = read_input(flow, call.files)

    def matched() -> None:
        if not call.has("q"):
            reaches_the_host = isinstance(flow.streams.stdout, str)
            flow.write(concat(made_from(subject), " \n" if reaches_the_host else ""))
        flow.settle(True)

    def missed() -> None:
        flow.write("0" if call.has("c") else "")
        flow.settle(False)
        if flow.ordinary:
            flow.searches[flow.place] = "grep"

    flow.branch(flow.split(_finds(flow, call, subject)), matched, missed)


def check_regex(flow: Flow, pattern: Value, *, is_basic: bool = False) -> None:
    for literal in values.strings(pattern):
        if found := _PERL_ONLY.search(literal):
            cause = f"POSIX regular expressions have no `{found[0]}`, as in `{literal}`"
            flow.report(NEVER_TRUE, cause, advice="Test the two parts one after the other.")
        elif found := _PERL_AND_MACOS.search(literal):
            cause = f"On Linux, POSIX regular expressions have no `{found[0]}`, as in `{literal}`"
            flow.report(
                UNPORTABLE_FLAG, cause, certain=False, advice="Use `[0-9]`, a plain group, or `grep -i`."
            )
        elif is_basic and "\\|" not in literal and (found := _EXTENDED.search(literal)):
            flow.report(NEVER_TRUE, f"Without -E, grep takes the `{found[0]}` in `{literal}` literally")


def _finds(flow: Flow, call: _GrepCall, subject: Value) -> Value:
    pattern = read_input(flow, call.patterns) if call.has("f") else values.any_of(call.patterns)
    if not call.has("fPF"):
        check_regex(flow, pattern, is_basic=not call.has("E") and bool(values.fields(subject)))
    found = compare(flow, values.chomp(subject), "contains" if call.has("F") else "regex", pattern)
    if call.has("v") or (call.has("i") and found is False):
        return UNSURE
    # `grep '"file_path"'` on the raw event picks out a member, which an ordinary event may have.
    picks_a_member = subject == values.EVENT_TEXT and re.search(r'"\w+\\?"', str(pattern))
    return UNSURE if picks_a_member else found


def _parse(words: list[Value]) -> _GrepCall:
    call, rest = _GrepCall(), iter(words)
    for word in rest:
        if word == "--":
            call.files += rest
        elif is_flag(word):
            letters, *attached = _AFTER_A_LETTER_WITH_A_VALUE.split(_as_short_flags(str(word)), maxsplit=1)
            call.letters += letters
            value = (attached[0] or next(rest, "")) if attached else None
            if letters.endswith(("e", "f")):
                call.patterns.append(value)
        else:
            call.files.append(word)
    if not call.patterns:
        call.patterns, call.files = call.files[:1], call.files[1:]
    return call


def _as_short_flags(flag: str) -> str:
    if not flag.startswith("--"):
        return flag[1:]
    name, _, value = flag[2:].partition("=")
    return _LETTER_OF[name] + value if name in _LETTER_OF else ""
