"""Guess from a hook's source what it reacts to. A wrong guess costs a launch, and never makes a finding."""

import re
from collections.abc import Iterator

_MOST_VARIANTS = 6
_COMMENT = re.compile(r'^[ \t]*(?:#|//|/?\*[ *]).*|""".*?"""', re.MULTILINE)
_QUOTED = re.compile(r"""'((?:[^'\\\n]|\\.){2,400})'|"((?:[^"\\\n]|\\.){2,400})"|''|\"\"""")
# Classes of quotes, as in patterns for secrets. They would pass for the end of the string that holds them.
_A_QUOTE, _NO_QUOTE = re.compile(r"""\[(\\?["'`]){2,3}\]"""), re.compile(r"""\[\^(\\?["'`]){2,3}(\\s)?\]""")
_QUOTE = "\1"
_PATTERNS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"(?:[(,:=\[!~]|&&|\|\||^)[ \t]*m?/((?:[^/\\\n]|\\.){2,400})/[a-z]*(?=\s*[.,;)\]}]|$)",  # /regex/
        r"=~ +((?:[^ \\\n]|\\.){2,400})",
        r"\bgrep(?: +-\w+)* +([\w./][\w./-]{1,80})",
    )
]
_GLOBS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"""(?:^|\bin |;;)[ \t]*((?:[\w*./|\\?~-]|"[^"\n]*"|'[^'\n]*'| \| ){2,400})\)""",  # arms of a `case`
        r"""[=!]= +((?:[\w*./\\-]|"[^"$\n]*"){2,200}) +(?:\]|&&|\|\|)""",
    )
]
_LISTS = re.compile(r"\bfor \w+ in ([\w./* -]{2,400});|=\(([\w./*\s-]{2,400})\)")
# Parts of the hook protocol and of the languages, and sentences for the reader.
_NOT_A_TRIGGER = re.compile(
    r"tool_?(input|name|response)|hook_?(event|specific)|permissionDecision|additionalContext|systemMessage"
    r"|CLAUDE_|\.claude/hooks|ToolUse|UserPrompt|session_id|file_path|^node:|__main__|%s|\$[{(]?[A-Za-z_]|^\W*$"
    r"|^(command|prompt|content|(new|old)_string|cwd|reason|decision|deny|allow|ask|block|true|false|null"
    r"|utf-?8|fs|path|data|end|Bash|Write|Edit|MultiEdit|Read)$"
    r"|\S( [a-z]+){3}|\{[a-z_][^}]*\}|(?-i:^[A-Z][a-z]+ .* .*[.!:]$)",
    re.IGNORECASE,
)
_EXAMPLES = [
    (re.compile(pattern), example)
    for pattern, example in (
        (r"\(\?<?[!=][^()]*\)|\(\?[aimsx]+\)|\\[bBAZz<>]|(?<![\\\[])[$^]", ""),
        (r"\(\?(?::|P?<\w+>)", "("),
        (r"\\s|\\W|\[\[:(?:space|blank):\]\]", " "),
        (r"\\d|\[\[:digit:\]\]", "1"),
        (r"\\[wS]|(?<!\\)\[(?:\^(?:\[:\w+:\]|[^\]])+|\[:\w+:\][^\]]*)\]", "a"),
        (r"(?<!\\)\[\\?([^\]])(?:\[:\w+:\]|[^\]])*\]", r"\\\1"),
        (r"(?<!\\)\.[*+]\??", " "),
        (r"(?<!\\)[*+?]", ""),
    )
]
_REPEAT = re.compile(r"(\\?.)\{(\d{1,2})(?:,\d*)?\}")
_GROUP = re.compile(r"(?<!\\)\(((?:[^()\\]|\\.)*)\)")


def trigger_words(source: str) -> list[str]:
    """Texts that the patterns and string literals in a script would match, likeliest first."""
    code = _A_QUOTE.sub(_QUOTE, _NO_QUOTE.sub("[a]", _COMMENT.sub("", source)))
    found = [example for pattern in _PATTERNS for text in pattern.findall(code) for example in examples(text)]
    found += [word for pattern in _GLOBS for text in pattern.findall(code) for word in _unglobbed(text)]
    found += [word for lists in _LISTS.findall(code) for word in _unglobbed("|".join("".join(lists).split()))]
    found += [example for text in _literals(code) for example in examples(text)]
    cleaned = (re.sub(r"""["'`]""", "", word).replace(_QUOTE, '"') for word in found)
    return list(
        dict.fromkeys(word for word in cleaned if 1 < len(word) < 80 and not _NOT_A_TRIGGER.search(word))
    )


def as_literals(data: str) -> str:
    """A file of settings, or with a word on each line, as the quoted strings that `trigger_words` finds."""
    lines = (line.strip().removeprefix("- ") for line in data.splitlines() if not line.startswith("#"))
    return "\n".join(line if _QUOTED.search(line) else f"'{line}'" for line in lines)


def without_text(source: str) -> str:
    """The source less its comments and quoted sentences."""
    return _QUOTED.sub(lambda found: found[0] if "$(" in found[0] else '""', _COMMENT.sub("", source))


def _literals(code: str) -> Iterator[str]:
    """Quoted texts, and those within them, such as the strings of a jq filter."""
    for single, double in _QUOTED.findall(code):
        text = single or double.replace('\\"', '"')
        if inner := list(_literals(text)):
            yield from inner
        elif not _NOT_A_TRIGGER.search(text):
            yield text.replace("\\\\", "\\")


def _unglobbed(globs: str) -> list[str]:
    words = (glob.strip().strip("*") for glob in globs.split("|"))
    return [re.sub(r"[*?]+", "a", word).replace("\\", "") for word in words]


def examples(pattern: str) -> list[str]:
    """What a regular expression matches, once for each alternative. Plain text stays as it is."""
    if pattern.startswith("*"):
        return _unglobbed(pattern)
    if "\\|" in pattern and "|" not in pattern.replace("\\|", "") and not re.search(r"\\[sb]|\.\*", pattern):
        pattern = re.sub(r"\\([|()])", r"\1", pattern)  # grep's basic syntax
    for construct, example in _EXAMPLES:
        pattern = construct.sub(example, pattern)
    pattern = _REPEAT.sub(lambda found: found[1] * int(found[2]), pattern)
    return [re.sub(r"\\(.)", r"\1", text) for text in _alternatives(pattern)]


def _alternatives(pattern: str) -> list[str]:
    """The n-th variant takes the n-th choice of every group."""

    def variant(number: int) -> list[str]:
        def choose(group: re.Match[str]) -> str:
            choices = _choices(group[1])
            return choices[number % len(choices)]

        text, replaced = pattern, 1
        while replaced:
            text, replaced = _GROUP.subn(choose, text)
        return _choices(text)

    return list(dict.fromkeys(text for number in range(_MOST_VARIANTS) for text in variant(number)))


def _choices(text: str) -> list[str]:
    return re.split(r"(?<!\\)\|", text)
