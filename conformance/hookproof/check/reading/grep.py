"""What grep finds in the event, and the patterns that do not mean what they seem to."""

import re

from hookproof.check.reading import values
from hookproof.check.reading.flow import Flow
from hookproof.check.reading.utilities import read_input
from hookproof.check.reading.values import UNSURE, Value, concat, made_from

_VALUED = "efmABC"
_LONG = "e=regexp f=file m=max-count C=context r=recursive c=count E=extended-regexp F=fixed-strings"
_LONG += " P=perl-regexp q=quiet q=silent i=ignore-case v=invert-match V=version V=help"
_LETTERS = {option[2:]: option[0] for option in _LONG.split()}
# Operators of extended expressions. A `|` next to a blank or before a shell is meant as a pipe.
_EXTENDED = re.compile(
    r"(?<=[\w$])\|(?=[\w^]|\\\.)(?!((ba|da|z)?sh|sudo|python3?|tee|xargs)\b)|((?<=\\[sSw])|(?<=:\]\]))\+"
)


def _arguments(words: list[Value]) -> tuple[str, list[Value], list[Value]]:
    """The options as letters, the patterns (or their files) and the files to search."""
    letters, patterns, operands, rest = "", list[Value](), list[Value](), iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif isinstance(word, str) and word.startswith("-") and word != "-":
            name, _, value = word[2:].partition("=")
            flags = _LETTERS.get(name, "") + value * (name in _LETTERS) if word[1] == "-" else word[1:]
            flags, *given = re.split(f"(?<=[{_VALUED}])", flags, maxsplit=1)
            letters += flags
            taken = [one or next(rest, "") for one in given]
            patterns += taken if flags.endswith(("e", "f")) else []
        else:
            operands.append(word)
    return (letters, patterns, operands) if patterns else (letters, operands[:1], operands[1:])


def check_regex(flow: Flow, pattern: Value, *, is_basic: bool = False) -> None:
    for literal in values.strings(pattern):
        if found := re.search(r"(?<!\\)\\d|(?<!\\)\(\?[:!=i<]", literal):
            cause = f"POSIX regular expressions have no `{found[0]}`, as in `{literal}`"
            flow.fault("unportable-flag", cause)
        elif is_basic and "\\|" not in literal and (found := _EXTENDED.search(literal)):
            flow.fault("never-true", f"Without -E, grep takes the `{found[0]}` in `{literal}` literally")


def grep(flow: Flow, words: list[Value]) -> None:
    letters, patterns, files = _arguments(words)
    if not patterns and words and "V" not in letters:
        flow.fault("never-true", f"grep takes `{words[-1]}` for an option", advice="Put `--` before it.")
    if set(letters) & set("mABCrR") or not patterns:
        flow.write(made_from(*words))
        return flow.settle(UNSURE)
    subject, pattern = read_input(flow, files), values.any_of(patterns)
    if "f" in letters:
        pattern = read_input(flow, patterns)
    elif not set(letters) & set("PF"):
        check_regex(flow, pattern, is_basic="E" not in letters and bool(values.fields(subject)))
    found = flow.compare(values.chomp(subject), "contains" if "F" in letters else "regex", pattern)
    if subject == values.EVENT_TEXT or "v" in letters or ("i" in letters and found is False):
        found = UNSURE if re.search(r'"\w+\\?"', str(pattern)) or "v" in letters or found is False else found

    def matched() -> None:
        if "q" not in letters:
            flow.write(concat(made_from(subject), " \n" if isinstance(flow.streams.stdout, str) else ""))
        flow.settle(True)

    def missed() -> None:
        flow.write("0" if "c" in letters else "")
        flow.settle(False)
        if flow.ordinary:
            flow.searches[flow.place] = "grep"

    return flow.branch(flow.split(found), matched, missed)
