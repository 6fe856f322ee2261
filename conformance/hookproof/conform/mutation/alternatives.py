"""Drop one alternative of a regular expression, or one member of a list."""

import re
from collections.abc import Callable, Iterator

from hookproof.conform.mutation.breaks import Break, Splice, Stretch
from hookproof.conform.mutation.givens import Givens

# Whether the first alternative matches all that the second does.
Covers = Callable[[str, str], bool]

_CLASS = rb"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\$\{[^}]*\}"
_GROUP = rb"(?P<open>\((?:\?(?:P?<\w+>|<?[=!]|[a-z]*:))?)|(?P<close>\))|(?P<bar>\|)"
_TOKENS = {
    "extended": re.compile(rb"\\.|%s|%s" % (_CLASS, _GROUP), re.DOTALL),
    # In a string that takes two backslashes for one.
    "escaped": re.compile(rb"\\\\\\\\|\\\\?.|%s|%s" % (_CLASS, _GROUP), re.DOTALL),
    # grep's, without -E.
    "basic": re.compile(rb"(?P<open>\\\()|(?P<close>\\\))|(?P<bar>\\\|)|\\.|%s" % _CLASS, re.DOTALL),
}
_SEPARATOR = re.compile(rb"\\?\||[ \t]+\|[ \t]*|[ \t]*,[ \t]*")
_ANCHORS = (b"^", b"$", b"")
_VERBOSE = re.compile(rb"\(\?[a-z]*x|\s#[^\n]*\n")


def is_the_same(one: str, other: str) -> bool:
    return one == other


def is_a_part(one: str, other: str) -> bool:
    """For texts that are searched for: whatever holds `.env.local` holds `.env`."""
    return one in other


def without_members(
    whole: Stretch, members: list[Stretch], givens: Givens, covers: Covers = is_the_same
) -> Iterator[Break]:
    if len(members) < 2:
        return
    texts = [re.sub(r"""^r?["'`]|["'`]$""", "", member.text) for member in members]
    for index, text in enumerate(texts):
        others = texts[:index] + texts[index + 1 :]
        if not (givens.is_never_sent(text) or any(other and covers(other, text) for other in others)):
            member = members[index]
            change = f"the alternative {member.quoted} is dropped"
            yield Break(change, member.start, (_removal(whole, members, index),))


def _removal(whole: Stretch, members: list[Stretch], index: int) -> Splice:
    """A member goes together with one separator, and comments stay."""
    member = members[index]
    if separator := _SEPARATOR.match(whole.data, member.end - whole.start):
        return Splice(member.start, whole.start + separator.end(), b"")
    if index and _SEPARATOR.fullmatch(
        whole.data, members[index - 1].end - whole.start, member.start - whole.start
    ):
        return Splice(members[index - 1].end, member.end, b"")
    return Splice(member.start, member.end, b"")


def without_alternatives(pattern: Stretch, givens: Givens, syntax: str = "extended") -> Iterator[Break]:
    if _VERBOSE.search(pattern.data):  # it has comments
        return
    for members in _alternations(pattern, syntax):
        anchors = [member.start for member in members if member.data in _ANCHORS]
        if anchors and len(members) == 2:  # `(^|/)` is a boundary, and no choice
            continue
        yield from (one for one in without_members(pattern, members, givens) if one.at not in anchors)


def _alternations(pattern: Stretch, syntax: str) -> Iterator[list[Stretch]]:
    """The alternatives of each group, and of the whole."""
    groups: list[list[Stretch]] = [[]]
    starts = [0]
    for token in _TOKENS[syntax].finditer(pattern.data):
        if token["open"]:
            groups.append([])
            starts.append(token.end())
        elif token["bar"]:
            groups[-1].append(pattern.part(starts[-1], token.start()))
            starts[-1] = token.end()
        elif token["close"]:
            if len(groups) == 1:  # only a part of a pattern, whose start is elsewhere
                return
            yield [*groups.pop(), pattern.part(starts.pop(), token.start())]
    if len(groups) == 1:
        yield [*groups[0], pattern.part(starts[0], len(pattern.data))]
