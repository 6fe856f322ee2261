"""`[`, `[[` and `case`. The grammar's precedence is unreliable here, so tests are read as a row of words."""

from collections.abc import Iterator

from tree_sitter import Node

from hookproof.check.analysis import disk
from hookproof.check.analysis.event_use import compare
from hookproof.check.analysis.shell.expansion import expand, split
from hookproof.check.analysis.shell.grep import check_regex
from hookproof.check.analysis.shell.shell import Shell
from hookproof.check.facts import logic, values
from hookproof.check.facts.values import UNSURE, Encoded, Field, Value, concat
from hookproof.check.rules.inputs import NEVER_TRUE
from hookproof.util.syntax_nodes import text

Word = list[Node]  # that touch each other
_NESTING = ("binary_expression", "unary_expression", "parenthesized_expression")
_QUOTED = ("string", "raw_string")
_TEXT_FIELDS = {"tool_name", *values.PATHS, *values.FREE_TEXT}


def words_of(nodes: list[Node]) -> list[Word]:
    words: list[Word] = []
    for node in nodes:
        previous = words[-1][-1] if words else None
        if previous and previous.end_byte == node.start_byte and previous.is_named and node.is_named:
            words[-1].append(node)
        else:
            words.append([node])
    return words


def bracket(shell: Shell, node: Node) -> Value:
    opening, *tokens, _ = _tokens(node)
    return condition(shell, words_of(tokens), is_double=opening.type == "[[")


def _tokens(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.type in _NESTING:
            yield from _tokens(child)
        else:
            yield child


def _spelling(word: Word) -> str:
    return "".join(map(text, word))


def condition(shell: Shell, words: list[Word], *, is_double: bool) -> Value:
    """`is_double` is for `[[`, in which words do not split and the right side is a glob."""
    spelt = list(map(_spelling, words))
    if "(" in spelt:
        bare = [word for word in words if _spelling(word) not in ("(", ")")]
        condition(shell, bare, is_double=is_double)
        return UNSURE
    for operators, combine in ((("||", "-o"), logic.some), (("&&", "-a"), logic.every)):
        if any(operator in spelt for operator in operators):
            return combine([condition(shell, one, is_double=is_double) for one in _between(operators, words)])
    if spelt[:1] == ["!"]:
        return logic.negate(condition(shell, words[1:], is_double=is_double))
    if not is_double:
        for first, *_ in words:
            runs_a_command = "$(" in text(first) or "`" in text(first)  # which must be followed only once
            if not runs_a_command:
                split(shell, first, must_stay_whole=True)
    return _single_test(shell, words, spelt, is_double=is_double)


def _between(operators: tuple[str, str], words: list[Word]) -> list[list[Word]]:
    groups: list[list[Word]] = [[]]
    for word in words:
        if _spelling(word) in operators:
            groups.append([])
        else:
            groups[-1].append(word)
    return [group for group in groups if group]


def _single_test(shell: Shell, words: list[Word], spelt: list[str], *, is_double: bool) -> Value:
    match spelt:
        case [_] | ["-n", _]:
            return logic.truth(_value(shell, words[-1]))
        case ["-z", _]:
            return logic.negate(_value(shell, words[1]))
        case ["-e" | "-f" | "-x" | "-r" | "-d" | "-s", _]:
            return disk.probe(shell.flow, _value(shell, words[1]))
        case ["-t", _]:
            return False
        case [_, "=" | "==" | "!=" as operator, _]:
            result = fits(shell, _value(shell, words[0]), words[2], globs=is_double)
            return logic.negate(result) if operator == "!=" else result
        case [_, "=~", _]:
            return _matches_regex(shell, _value(shell, words[0]), words[2])
        case [_, "-eq" | "-ne" | "-gt" as operator, "0"]:
            number = _value(shell, words[0])
            is_zero = compare(shell.flow, number, "equal", "0")
            if values.fields(number):  # a count of something in the event
                return UNSURE
            return is_zero if operator == "-eq" else logic.negate(is_zero)
    for word in words:
        _value(shell, word)
    return UNSURE


def _value(shell: Shell, word: Word) -> Value:
    return expand(shell, word[0]) if len(word) == 1 else concat(*(expand(shell, node) for node in word))


def _matches_regex(shell: Shell, subject: Value, word: Word) -> Value:
    first = word[0]
    is_plain = first.type == "regex" and "$" not in text(first)[:-1]
    literal = text(first) if is_plain else _value(shell, word)
    if len(word) == 1 and first.type in _QUOTED and isinstance(literal, str):
        if values.fields(subject) and any(sign in literal for sign in ("\\", ".*", "|", "^", "]+")):
            shell.flow.report(NEVER_TRUE, f"In quotes, `{literal}` is plain text and no regular expression")
        return compare(shell.flow, subject, "contains", literal)
    check_regex(shell.flow, literal)
    return compare(shell.flow, subject, "regex", literal)


def fits(shell: Shell, subject: Value, word: Word, *, globs: bool = True) -> Value:
    literal = _value(shell, word)
    is_a_glob = globs and any(map(_has_a_wildcard, word))
    if is_a_glob and literal == "*":
        return True
    if subject == values.STOP_HOOK_ACTIVE and literal in ("True", "TRUE", "1", "yes"):
        cause = f"jq prints `true` or `false`, never `{literal}`"
        shell.flow.report(NEVER_TRUE, cause, certain=literal == "True")
    if isinstance(literal, str) and _is_text_in_json_quotes(subject) and _cannot_match_quotes(literal):
        shell.flow.report(NEVER_TRUE, f"Without -r, jq prints quotes, so `{literal}` never matches")
    return compare(shell.flow, values.chomp(subject), "glob" if is_a_glob else "equal", literal)


def _has_a_wildcard(node: Node) -> bool:
    pieces = node.children if node.type == "concatenation" else [node]
    return any(sign in text(piece) for piece in pieces if piece.type not in _QUOTED for sign in "*?[")


def _is_text_in_json_quotes(subject: Value) -> bool:
    """As `jq .tool_name` prints it."""
    return (
        isinstance(subject, Encoded)
        and isinstance(subject.value, Field)
        and subject.value.name in _TEXT_FIELDS
    )


def _cannot_match_quotes(literal: str) -> bool:
    is_open_at_both_ends = literal.startswith("*") and literal.endswith("*")
    return literal not in ("", "null") and '"' not in literal and not is_open_at_both_ends
