"""Where shell code can be broken, and the code that it hands to other interpreters."""

import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hookproof.conform.mutation import alternatives, verdicts
from hookproof.conform.mutation.breaks import Break, Splice, Stretch, dropped, moved, replaced
from hookproof.conform.mutation.givens import Givens
from hookproof.conform.mutation.languages import language_table
from hookproof.conform.mutation.languages.shell_cases import case_breaks
from hookproof.conform.mutation.languages.shell_conditions import SAYS, ShellConditions, program_of
from hookproof.conform.mutation.languages.syntax_trees import error_count, field_text, sound_nodes, stretch
from hookproof.util.syntax_nodes import ancestors, parts

_STRINGS = ("raw_string", "string")
_BLOCK = re.compile(r"program|compound_statement|do_group|if_statement|el(if|se)_clause|case_item")
_NO_ACTION = re.compile(
    r"[.:]|break|cd|continue|exec|exit|false|mkdir|read|return|set|shift|shopt|sleep|source|trap|true|umask|wait"
)
_KEYWORD = re.compile(r"if|then|elif|else|fi|case|esac|for|while|until|do|done|[{}]")
_TO_STDERR = re.compile(rb"1?>& ?2|1?>>? ?/dev/stderr")
_TO_A_FILE = re.compile(rb"1?>>? *(?!&|/dev/)[^ >]")
_JQ_PATTERN = re.compile(rb'\b(?:test|match)\("((?:[^"\\]|\\.)*)"')
_JSON_ANSWER = re.compile(rb"hookSpecificOutput|systemMessage|decision\\?\"? *:")


def parse(code: bytes) -> Node:
    return Parser(Language(tree_sitter_bash.language())).parse(code + b"\n").root_node


def errors(code: bytes) -> int:
    return error_count(parse(code))


def breaks(code: bytes, givens: Givens) -> Iterator[Break]:
    return _ShellCode(code, givens).breaks()


def _arguments(command: Node) -> list[Node]:
    return command.children_by_field_name("argument")


def _content(word: Node) -> Stretch:
    """Without its quotes."""
    return stretch(word).part(1, -1) if word.type in _STRINGS else stretch(word)


def _redirects(statement: Node) -> list[Node]:
    own = statement.children_by_field_name("redirect")
    return own + [inner for redirect in own for inner in _redirects(redirect)]


def _here_document(command: Node) -> Node | None:
    redirects = _redirects(command.parent) if command.parent else []
    return next((part for one in redirects for part in parts(one) if part.type == "heredoc_body"), None)


def _is_misread(statement: Node) -> bool:
    """After some constructs, such as `for name do`, the parser takes keywords for commands."""
    words = (stretch(node).text for node in sound_nodes(statement) if node.type == "word")
    return statement.has_error or any(map(_KEYWORD.fullmatch, words))


class _ShellCode:
    def __init__(self, code: bytes, givens: Givens) -> None:
        self.code, self.givens = code, givens
        self.endings = verdicts.Endings()
        self.nodes = list(sound_nodes(parse(code)))
        self.conditions = ShellConditions(code, givens)
        self.values: dict[str, list[Node]] = {}  # of each variable
        for node in self.nodes:
            value = node.child_by_field_name("value")
            if value and node.type in ("variable_assignment", "for_statement"):
                name = stretch(parts(node)[0]).text
                self.values.setdefault(name, []).extend(node.children_by_field_name("value"))
                givens.note_assignment(name, stretch(value).text)

    def breaks(self) -> Iterator[Break]:
        for node in self.nodes:
            self._note_endings(node)
            yield from self.conditions.breaks(node)
            yield from self._of_answers(node)
            yield from self._of_tables(node)
            yield from self._of_matching(node)
            yield from self._of_other_code(node)
            yield from self._of_actions(node)
        yield from self.endings.breaks()

    def _meanings(self, word: Node) -> list[Node]:
        """What a variable was given, with its arrays spelled out, or else the word itself."""
        words, names = [word], set()
        meanings = []
        for one in words:
            variable = re.fullmatch(r"\$\{?(\w+)(\[[@*]\])?\}?", _content(one).text)
            if one.type == "array":
                words += parts(one)
            elif variable is None:
                meanings.append(one)
            elif variable[1] not in names:
                names.add(variable[1])
                words += self.values.get(variable[1], [])
        return meanings

    def _note_endings(self, node: Node) -> None:
        if node.type == "command" and program_of(node) in ("exit", "return"):
            self.endings.codes += map(stretch, _arguments(node))
        elif node.type == "variable_assignment" and field_text(node, "value").isdigit():
            if verdicts.NAMES_AN_EXIT_CODE.search(field_text(node, "name")):
                self.endings.codes.append(stretch(parts(node)[1]))
        elif node.type == "file_redirect" and (found := _TO_STDERR.match(stretch(node).data)):
            self.endings.to_stdout.append(Splice(node.start_byte, node.start_byte + found.end(), b">&1"))

    def _of_answers(self, node: Node) -> Iterator[Break]:
        if node.type in (*_STRINGS, "heredoc_body"):
            yield from verdicts.other_decisions_in(stretch(node))
        if node.type == "variable_assignment":
            yield from verdicts.other_decision(stretch(parts(node)[-1]))
        if node.type != "command":
            return
        for word in _arguments(node):
            if program_of(node) not in SAYS or b"ecision" in stretch(node).data:
                yield from verdicts.other_decision(stretch(word))
        statement = node.parent if node.parent and _here_document(node) else node
        is_captured = any(one.type in ("command_substitution", "pipeline") for one in ancestors(node))
        is_printed = program_of(node) in ("echo", "printf", "cat", "jq") and not is_captured
        if is_printed and _JSON_ANSWER.search(stretch(statement).data):
            yield verdicts.answer_on_stderr(Splice(node.end_byte, node.end_byte, b" >&2"))

    def _of_tables(self, node: Node) -> Iterator[Break]:
        members = node.children_by_field_name("value")
        if node.type == "case_statement":
            yield from case_breaks(node, self.givens)
        elif node.type == "for_statement":
            yield from self._without_members(node, members)
            for name in re.findall(r"\$\{(\w+)\[@\]", " ".join(stretch(one).text for one in members)):
                for array in self.values.get(name, []):
                    yield from self._without_members(array, parts(array))

    def _without_members(self, whole: Node, members: list[Node]) -> Iterator[Break]:
        words = [stretch(member) for member in members]
        return alternatives.without_members(stretch(whole), words, self.givens, alternatives.is_a_part)

    def _of_matching(self, node: Node) -> Iterator[Break]:
        if node.type == "binary_expression" and field_text(node, "operator") == "=~":
            yield from self._without_alternatives(parts(node)[-1], "extended")
        elif node.type == "extglob_pattern" and b"(" in stretch(node).data:
            yield from self._without_alternatives(node, "extended")
        elif node.type == "command" and program_of(node) in ("grep", "egrep", "rg"):
            yield from self._of_grep(node)
        elif node.type == "command" and program_of(node) == "jq":
            for found in _JQ_PATTERN.finditer(stretch(node).data):
                pattern = stretch(node).part(*found.span(1))
                yield from alternatives.without_alternatives(pattern, self.givens, "escaped")

    def _of_grep(self, command: Node) -> Iterator[Break]:
        words = _arguments(command)
        flags = [
            stretch(word) for word in words if re.fullmatch(rb"-[a-zA-Z]+|--[a-z-]*", stretch(word).data)
        ]
        letters = "".join(flag.text for flag in flags if not flag.text.startswith("--"))
        for flag in flags:
            if "i" in flag.text and not flag.text.startswith("--"):
                yield replaced(flag, flag.text.replace("i", "").removesuffix("-"), "the flag `-i` is dropped")
        is_extended = program_of(command) != "grep" or re.search("[EP]", letters)
        patterns = [word for word in words if stretch(word) not in flags]
        for pattern in patterns[: max(1, letters.count("e"))]:
            if "F" not in letters:
                yield from self._without_alternatives(pattern, "extended" if is_extended else "basic")

    def _without_alternatives(self, word: Node, syntax: str) -> Iterator[Break]:
        for pattern in self._meanings(word):
            if not re.search(rb"\$\(|`", stretch(pattern).data) or pattern.type == "raw_string":
                yield from alternatives.without_alternatives(_content(pattern), self.givens, syntax)

    def _of_other_code(self, node: Node) -> Iterator[Break]:
        """Such as that of `python3 -c '...'`, or of a here-document."""
        if node.type != "command" or not (language := language_table.of_program(program_of(node))):
            return
        words = _arguments(node)
        index = language_table.inline_argument([stretch(word).text for word in words])
        if index is not None:
            code = _content(words[index])
        elif (document := _here_document(node)) and all(stretch(word).data == b"-" for word in words[:1]):
            code = stretch(document)
        else:
            return
        yield from moved(language_table.breaks_in(code.data, language, self.givens.sent), code.start)

    def _of_actions(self, node: Node) -> Iterator[Break]:
        if node.type not in ("command", "pipeline", "redirected_statement") or not node.parent:
            return
        if not _BLOCK.fullmatch(node.parent.type) or self.conditions.is_a_test(node):
            return
        if any(one.type == "list" for one in parts(node)) or _NO_ACTION.fullmatch(program_of(node)):
            return
        if _is_misread(node):
            return
        writes_a_file = any(_TO_A_FILE.match(stretch(one).data) for one in _redirects(node))
        if not writes_a_file and program_of(node) in (*SAYS, "cat", "jq"):
            return
        # A handler's command only starts the hook, and a whole branch is dropped by its condition.
        is_alone = len([one for one in parts(node.parent) if not self.conditions.is_a_test(one)]) == 1
        if writes_a_file or not is_alone:
            yield dropped(stretch(node), ":")
