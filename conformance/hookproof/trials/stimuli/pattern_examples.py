"""Short texts that a regular expression or a glob matches, in whichever dialect it is written."""

import re
from collections import deque

_MOST_EXAMPLES = 24
_DEEPEST = 20
_LONGEST_RUN = 80
_GAP = "\0"  # where any text may stand
_TOKEN = re.compile(
    r"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]"  # a class
    r"|\(\?[a-z]+\)|\((?:\?(?:[a-z]*:|<?[!=]|P?<\w+>))?"  # flags, or the start of a group
    r"|(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?"  # a quantifier
    r"|\\.|.",
    re.DOTALL,
)
_QUANTIFIER = re.compile(r"[*+?]|\{(\d+)")
_ASSERTION = re.compile(r"[$^]|\\[bBAZz<>]|\(\?[a-z]+\)")
_POSIX_CLASSES = {"space": r"\s", "blank": r"\s", "digit": r"\d", "upper": "A-Z", "xdigit": r"\dA-Fa-f"}
_ESCAPES = {"n": "\n", "t": " ", "r": ""}
_USUAL_CHARACTERS = "aA1 "


def examples(pattern: str) -> list[str]:
    """What a regular expression matches, once for each alternative. Plain text stays as it is."""
    if _is_a_glob(pattern):
        return glob_examples(pattern)
    if _is_plain_text(pattern):
        return [pattern]
    if _is_in_greps_basic_syntax(pattern):
        pattern = re.sub(r"\\([|(){}+?])", r"\1", pattern)
    tokens = deque(_TOKEN.findall(pattern))
    if sum(token.startswith("(") and not token.endswith(")") for token in tokens) != tokens.count(")"):
        return [pattern.replace("\\b", "")]  # such as `eval(`
    texts = _alternatives(tokens, depth=0)
    return list(dict.fromkeys(filled for text in texts for filled in _filled(text)))


def glob_examples(globs: str) -> list[str]:
    """For globs that are joined by `|`."""
    globs = re.sub(r"\[(\w)[^\]]*\]", r"\1", globs)  # a class stands for its first member
    texts = [re.sub(r"[*?]+", _GAP, re.sub(r"""[\\"']""", "", glob.strip())) for glob in globs.split("|")]
    return [filled for text in texts for filled in _filled(text.removeprefix(f"{_GAP}/{_GAP}/"))]


def _is_a_glob(pattern: str) -> bool:
    return pattern.startswith("*") or bool(re.fullmatch(r"[\w./*-]*(/\*|\w\*\.)[\w./*-]*", pattern))


def _is_plain_text(pattern: str) -> bool:
    """For `curl | sh`, `rm -rf *` and `exit()`, which mean something else as patterns."""
    return not re.search(r"[\\\[^$]|\.\*", pattern) and bool(re.search(r"\| | \*$|\(\)$", pattern))


def _is_in_greps_basic_syntax(pattern: str) -> bool:
    """There `\\|` parts alternatives. Elsewhere it is a pipe, as in `curl.*\\|\\s*sh`."""
    if re.search(r"(?<!\\)[|(+]", pattern):
        return False
    return bool(re.search(r"\\\{|\\\(.*\\\|.*\\\)|\\\|(?! *(\\s|\[\[:| \*|(ba)?sh))", pattern))


def _filled(text: str) -> list[str]:
    """A gap stands for a space between words, and for a name within a path."""
    text = re.sub(f"{_GAP}+", _GAP, text).strip(_GAP)
    spaced = re.sub(f" *{_GAP} *", " ", text)
    named = re.sub(f"(?<=[/.@:=-]){_GAP}|{_GAP}(?=[.@:]\\w)", "a", text)
    named = re.sub(f" *{_GAP} *", " ", named)
    return list(dict.fromkeys([named, spaced])) if " " in text else [named]


def _alternatives(tokens: deque[str], depth: int) -> list[str]:
    """Read up to the end of the group."""
    branches = [_sequence(tokens, depth)]
    while tokens and tokens.popleft() == "|":
        branches.append(_sequence(tokens, depth))
    texts = [text for branch in branches for text in branch]
    is_a_boundary = depth > 0 and "" in texts  # such as (^|;|&&)
    return [""] if is_a_boundary else texts[:_MOST_EXAMPLES]


def _sequence(tokens: deque[str], depth: int) -> list[str]:
    """The n-th text takes the n-th choice of every part, so each choice comes up once."""
    parts = []
    while tokens and tokens[0] not in ("|", ")"):
        parts.append(_part(tokens, depth))
    number = max(map(len, parts), default=1)
    return ["".join(part[index % len(part)] for part in parts) for index in range(number)]


def _part(tokens: deque[str], depth: int) -> list[str]:
    token = tokens.popleft()
    if _ASSERTION.fullmatch(token) or _QUANTIFIER.match(token):
        return [""]
    if token.startswith("(") and depth < _DEEPEST:
        choices = _alternatives(tokens, depth + 1)
        least, _ = _repeats(tokens)
        return [""] if token.endswith("!") else [choice * least for choice in choices]
    least, is_open = _repeats(tokens)
    members = _members(token)
    if is_open and least <= 1 and {"a", " "} <= set(members):
        return [_GAP]
    if is_open and members[0] == " ":
        return [" " * max(least, 1)]
    return ["." if token == "." else members[0] * least]


def _repeats(tokens: deque[str]) -> tuple[int, bool]:
    """How often the part must come, and whether it may come more often."""
    found = _QUANTIFIER.match(tokens[0]) if tokens else None
    if found is None:
        return 1, False
    token = tokens.popleft()
    if found[1]:
        return min(int(found[1]), _LONGEST_RUN), "," in token
    return int(found[0] == "+"), found[0] != "?"


def _members(token: str) -> list[str]:
    """Some characters that one token matches, the plainest first."""
    is_a_class = token == "." or re.fullmatch(r"\[.+\]|\\[sSdDwW]", token, re.DOTALL)
    if not is_a_class:
        return [_ESCAPES.get(token[1], token[1])] if len(token) == 2 else [token]
    spelled = re.sub(r"\[:(\w+):\]", lambda name: _POSIX_CLASSES.get(name[1], "a-zA-Z0-9"), token)
    spelled = spelled[0] + re.sub(r"(?<!\\)([\[&|~])", r"\\\1", spelled[1:])  # Python would warn of sets
    try:
        matcher = re.compile(spelled.replace("--", r"-\-"))
    except re.error:
        return ["a"]
    return [one for one in _USUAL_CHARACTERS + token if matcher.fullmatch(one)] or ["a"]
