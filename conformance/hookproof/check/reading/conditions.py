"""`[`, `[[` and `case`. The grammar's precedence is unreliable here, so tests are read as a row of words."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from tree_sitter import Node

from hookproof.check.reading import machine, values
from hookproof.check.reading.grep import check_regex
from hookproof.check.reading.launch import text
from hookproof.check.reading.values import UNSURE, Encoded, Field, How, Value, concat, lift
from hookproof.check.reading.words import expand, split

if TYPE_CHECKING:
    from hookproof.check.reading.shell import Shell

Word = list[Node]
_NESTING = ("binary_expression", "unary_expression", "parenthesized_expression")


def _tokens(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield from _tokens(child) if child.type in _NESTING else [child]


def words_of(nodes: list[Node]) -> list[Word]:
    words: list[Word] = []
    for node in nodes:
        if words and words[-1][-1].end_byte == node.start_byte and node.is_named and words[-1][-1].is_named:
            words[-1].append(node)
        else:
            words.append([node])
    return words


def bracket(shell: "Shell", node: Node) -> Value:
    opening, *tokens, _ = _tokens(node)
    return condition(shell, words_of(tokens), globs=opening.type == "[[")


def condition(shell: "Shell", words: list[Word], *, globs: bool) -> Value:  # noqa: C901
    spelt = ["".join(map(text, word)) for word in words]
    if "(" in spelt:
        condition(shell, [w for w, s in zip(words, spelt, strict=True) if s not in ("(", ")")], globs=globs)
        return UNSURE
    for operators, combine in ((("||", "-o"), values.some), (("&&", "-a"), values.every)):
        if set(spelt) & set(operators):
            groups = groupby(words, lambda word: text(word[0]) in operators)  # noqa: B023
            return combine([condition(shell, list(one), globs=globs) for is_op, one in groups if not is_op])
    if spelt[:1] == ["!"]:
        return values.negate(condition(shell, words[1:], globs=globs))
    if not globs:
        for word in words:
            if not any(sign in text(word[0]) for sign in ("$(", "`")):  # which must be followed only once
                split(shell, word[0], matters=True)
    match spelt:
        case [_] | ["-n", _]:
            return values.truth(_value(shell, words[-1]))
        case ["-z", _]:
            return values.negate(_value(shell, words[1]))
        case ["-e" | "-f" | "-x" | "-r" | "-d" | "-s", _]:
            return machine.probe(shell.flow, _value(shell, words[1]))
        case ["-t", _]:
            return False
        case [_, "=" | "==" | "!=" as operator, _]:
            result = fits(shell, _value(shell, words[0]), words[2], globs=globs)
            return values.negate(result) if operator == "!=" else result
        case [_, "=~", _]:
            return _regex(shell, _value(shell, words[0]), words[2])
        case [_, "-eq" | "-ne" | "-gt" as operator, "0"]:
            result = shell.flow.compare(number := _value(shell, words[0]), "equal", "0")
            is_exact = not values.fields(number)
            return UNSURE if not is_exact else result if operator == "-eq" else values.negate(result)
    for word in words:
        _value(shell, word)
    return UNSURE


def _value(shell: "Shell", word: Word) -> Value:
    return expand(shell, word[0]) if len(word) == 1 else concat(*(expand(shell, node) for node in word))


def _regex(shell: "Shell", subject: Value, word: Word) -> Value:
    pattern = text(word[0]) if word[0].type == "regex" and "$" not in text(word[0])[:-1] else None
    literal = pattern or _value(shell, word)
    if len(word) == 1 and word[0].type in ("string", "raw_string") and isinstance(literal, str):
        if values.fields(subject) and any(sign in literal for sign in ("\\", ".*", "|", "^", "]+")):
            shell.flow.fault("never-true", f"In quotes, `{literal}` is plain text and no regular expression")
        return shell.flow.compare(subject, "contains", literal)
    check_regex(shell.flow, literal)
    return shell.flow.compare(subject, "regex", literal)


def fits(shell: "Shell", subject: Value, word: Word, *, globs: bool = True) -> Value:
    literal = _value(shell, word)
    pieces = [piece for node in word for piece in (node.children if node.type == "concatenation" else [node])]
    is_glob = any(p.type not in ("string", "raw_string") and set(text(p)) & set("*?[") for p in pieces)
    how: How = "glob" if globs and is_glob else "equal"
    if how == "glob" and literal == "*":
        return True
    if subject == Field(("stop_hook_active",)) and literal in ("True", "TRUE", "1", "yes"):
        shell.flow.fault(
            "never-true", f"jq prints `true` or `false`, never `{literal}`", certain=literal == "True"
        )
    if isinstance(subject, Encoded) and isinstance(subject.value, Field) and isinstance(literal, str):
        name = subject.value.path[-1:]
        is_text = name and name[0] in {"tool_name", *values.PATHS, *values.FREE_TEXT}
        if (
            is_text
            and literal not in ("", "null")
            and '"' not in literal
            and literal[0] + literal[-1] != "**"
        ):
            shell.flow.fault("never-true", f"Without -r, jq prints quotes, so `{literal}` never matches")
    return shell.flow.compare(lift(values.chomp, subject), how, literal)
