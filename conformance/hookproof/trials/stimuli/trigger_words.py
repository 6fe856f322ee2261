"""Guess from a hook's source what it reacts to. A wrong guess costs a launch, and never makes a finding."""

import re
from collections import Counter
from collections.abc import Iterator

from hookproof.trials.stimuli.pattern_examples import examples, glob_examples
from hookproof.trials.target import Target
from hookproof.util.lazy_pattern import lazy_pattern

_COMMENT = lazy_pattern(r'^[ \t]*(?:#|//|/?\*[ *]).*|""".*?"""', re.MULTILINE)
_QUOTED = lazy_pattern(r"""'((?:[^'\\\n]|\\.){0,400})'|"((?:[^"\\\n]|\\.){0,400})\"""")
# Classes of quotes, as in patterns for secrets. They would pass for the end of the string that holds them.
_ANY_QUOTE = lazy_pattern(r"""\[(\\?["'`]){2,3}\]""")
_NO_QUOTE = lazy_pattern(r"""\[\^(\\?["'`]){2,3}(\\s)?\]""")
_HIDDEN_QUOTE = "\1"
_BARE_PATTERNS = [
    lazy_pattern(pattern, re.MULTILINE)
    for pattern in (
        r"(?:[(,:=\[!~]|&&|\|\||^)[ \t]*m?/((?:[^/\\\n]|\\.){2,400})/[a-z]*(?=\s*[.,;)\]}]|$)",  # /regex/
        r"\b(?:if|elsif|unless|when|and|or|return|qr|grep *\{)[ \t]*/((?:[^/\\\n]|\\.){2,400})/",
        r"(?:~ *|sed(?: +-\w+)* +['\"])s/((?:[^/\\\n]|\\.){2,400})/",  # what is replaced
        r"[=!]~ *m?/((?:[^/\\\n]|\\.){2,400})/[a-z]* (?:&&|\|\||\?|and|or|then|if|unless)",
        r"(?:%r|\bqr|\bm|~ *s)\{((?:[^{}\n]|\{[\d,]+\}){2,400})\}",  # Ruby and Perl
        r"(?:\bqr|~ *m)[!#]((?:[^!#\n]){2,400})[!#]",
        r"\bawk\b[^'\n]*'\s*/((?:[^/\\\n]|\\.){2,400})/",
        r"(?:raw|ompile\()`([^`\n]{2,400})`",  # JavaScript and Go
        r"=~ +(?![/$]|m\W)((?:\[(?:\[:\w+:\]|[^\]\n])+\]|[^ \\\n]|\\.){2,400})",
        r"\bgrep(?: +-\w+)* +([\w./][\w./-]{1,80})",
    )
]
_BARE_GLOBS = [
    lazy_pattern(pattern, re.MULTILINE)
    for pattern in (
        r"""(?:^|\bin |;;)[ \t]*((?:\\ |[\w*./|?~-]|"[^"\n]*"|'[^'\n]*'| \| ){2,400})\)""",  # of a `case`
        r"""[=!]= +((?:\\ |[\w*./-]|"[^"\n]*"|'[^'\n]*'){2,200}) +(?:\]|&&|\|\|)""",
    )
]
_BARE_LIST = lazy_pattern(r"\bfor \w+ in ([\w./* -]{2,400});|(?:=|%w|\bqw)[(\[]([\w./*\s-]{2,400})[)\]]")
# What a program puts into a string: $NAME, ${name}, #{name} or {name}.
_INSERTED = lazy_pattern(r"(?<!\\)(\$[A-Za-z_]\w*|[$#]?\{[A-Za-z_][^{}]*\})")
_PROTOCOL_OR_CODE = lazy_pattern(
    r"tool_?(input|name|response)|hook_?(event|specific)|permissionDecision|additionalContext|systemMessage"
    r"|CLAUDE_|\.claude/hooks|ToolUse|UserPrompt|session_id|file_path|^node:|__main__|%s|^\W*$"
    r"|\$(?!HOME)[{(]?[A-Za-z_]"
    r"|^(command|prompt|content|(new|old)_string|cwd|reason|decision|deny|allow|ask|block|true|false|null"
    r"|utf-?8|fs|path|data|end|Bash|Write|Edit|MultiEdit|Read)$",
    re.IGNORECASE,
)
_NOT_A_TRIGGER = lazy_pattern(  # those, and sentences for the reader
    _PROTOCOL_OR_CODE.pattern
    + r"|\S( [a-z]+){5}|(?-i:^[A-Z][a-z]+( [a-z]+){3})| (the|is|are|not|to|of|for|be|by|you)\b.* [a-z]+\b"
    r"|\{[a-z_][^}]*\}|(?-i:^[A-Z][a-z]+ .* .*[.!:]$)",
    re.IGNORECASE,
)
_DOCSTRING = lazy_pattern(r'^\s*""".*?"""', re.MULTILINE | re.DOTALL)
_SENTENCE = lazy_pattern(r"""["'`][A-Z][^"'`\n]* [^"'`\n]*["'`]|^\s*(import|from|use) .*""", re.MULTILINE)
_BARE_WORD = lazy_pattern(r"(?<![\w.$@-])(?:--)?[a-z][a-z0-9-]{2,}(?![\w(.\[-]| ?=[^=])")
_LANGUAGE_WORDS = lazy_pattern(
    "and|awk|break|case|cat|class|const|continue|def|done|echo|elif|else|elsif|end|esac|except|exit|for"
    "|function|grep|let|local|not|pass|pipefail|printf?|raise|read|return|sed|set|shift|sub|then|try|unless"
    "|var|while"
)


def trigger_words(target: Target) -> list[str]:
    """Texts that its patterns, string literals, data files and arguments would match, likeliest first."""
    return _texts(target, unwanted=_NOT_A_TRIGGER)


def words_and_phrases(target: Target) -> list[str]:
    """For what a tool has printed, where a hook may well look for a sentence."""
    return _texts(target, unwanted=_PROTOCOL_OR_CODE)


def _texts(target: Target, unwanted: re.Pattern[str]) -> list[str]:
    arguments = [f"'{word}'" for word in target.arguments]
    code = _COMMENT.sub("", "\n".join([target.source, *map(_as_literals, target.data), *arguments]))
    code = _ANY_QUOTE.sub(_HIDDEN_QUOTE, _NO_QUOTE.sub("[a]", code))
    texts = list(_matched_texts(code, unwanted))
    words = [re.sub(r"""["'`]""", "", text).replace(_HIDDEN_QUOTE, '"') for text in texts]
    if target.handler.event == "PostToolUse":  # a checker may look for a quote in the file
        words += [text for text in texts if _HIDDEN_QUOTE not in text]
    return [word for word in dict.fromkeys(words) if 1 < len(word) < 80 and not unwanted.search(word)]


def names_in(target: Target) -> set[str]:
    """Every word of its source and data files, also those within patterns, in lower case."""
    text = "\n".join([target.source, *target.data]).lower()
    text = re.sub(r"bin/env|process\.env|\$env\{", "", text)  # not the file .env
    unescaped = re.sub(r"\\[a-z]", " ", text)
    return set(re.findall(r"[a-z0-9]+", f"{text} {unescaped}"))


def rare_words(target: Target) -> list[str]:
    """Words that its code has only once. They name no variable, and so may name a program or a subcommand."""
    scripts = target.source.removeprefix(target.handler.name) or target.source
    code = _SENTENCE.sub("", _COMMENT.sub("", _DOCSTRING.sub("", scripts)))
    words = _BARE_WORD.findall(re.sub(r"\\[a-z]|\s# .*", " ", code))
    rare = [
        word for word, times in Counter(words).items() if times == 1 and not _LANGUAGE_WORDS.fullmatch(word)
    ]
    return [word for word in rare if not _NOT_A_TRIGGER.search(word)]


def without_text(source: str) -> str:
    """The source less its comments and quoted sentences."""
    return _QUOTED.sub(lambda found: found[0] if "$(" in found[0] else '""', _COMMENT.sub("", source))


def _matched_texts(code: str, unwanted: re.Pattern[str]) -> Iterator[str]:
    for finder in _BARE_PATTERNS:
        for pattern in finder.findall(code):
            yield from examples(pattern)
    for finder in _BARE_GLOBS:
        for globs in finder.findall(code):
            yield from glob_examples(_INSERTED.sub("", globs))
    for looped, assigned in _BARE_LIST.findall(code):
        yield from glob_examples("|".join((looped or assigned).split()))
    for literal in _literals(code, unwanted):
        yield from examples(literal)


def _as_literals(data: str) -> str:
    """A file of settings, or with a word on each line, as quoted strings."""
    lines = (line.strip().removeprefix("- ") for line in data.splitlines() if not line.startswith("#"))
    return "\n".join(line if _QUOTED.search(line) else f"'{line}'" for line in lines)


def _literals(code: str, unwanted: re.Pattern[str]) -> Iterator[str]:
    """Quoted texts, and those within them, such as the strings of a jq filter."""
    for single, double in _QUOTED.findall(code):
        text = single or double.replace('\\"', '"')
        inner = list(_literals(text, unwanted))
        yield from inner
        if _is_a_pattern_or_a_path(text):
            text = _INSERTED.sub("", text)
        elif inner:
            continue
        if not unwanted.search(text):
            yield text.replace("\\\\", "\\")


def _is_a_pattern_or_a_path(text: str) -> bool:
    """For "${START}git\\s+push" and "$root/vendor/", which say something without what is put into them."""
    is_a_pattern = re.search(r"\\[sb]|\[\[:| \+\w", text) and "$(" not in text
    return bool(is_a_pattern or re.fullmatch(r"\S*[}\w]/[\w./*-]+", text))
