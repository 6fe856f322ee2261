"""Find the simple commands in a Bash command line, so that one of them can be spelled otherwise."""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from tree_sitter import Node

from hookproof.claude.protocol.commands import parse_bash


class Command(Struct, frozen=True):
    """A program and its arguments, and the rest of the line around them."""

    before: str
    words: list[str]  # as written, with their quotes
    after: str

    def spelled(self, *words: str) -> str:
        """The whole line, with these words in place of its own."""
        return self.before + " ".join(words) + self.after

    @property
    def is_alone(self) -> bool:
        return not (self.before + self.after).strip()


@lru_cache(maxsize=256)
def commands_in(line: str) -> list[Command]:
    """In the order of the line, without those inside substitutions. None, if it is not valid Bash."""
    root = parse_bash(line)
    return [] if root.has_error else list(_commands(line.encode(errors="replace"), root))


def _commands(line: bytes, node: Node) -> Iterator[Command]:
    if node.type != "command":
        for child in node.children:
            yield from _commands(line, child)
        return
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    words = [line[part.start_byte : part.end_byte].decode() for part in parts]
    if words:
        yield Command(line[: parts[0].start_byte].decode(), words, line[parts[-1].end_byte :].decode())


def can_be_continued(line: str) -> bool:
    """Whether `&& more` would be a second command, and not part of a comment or a here-document."""
    return len(commands_in(f"{line} && true")) == len(commands_in(line)) + 1 > 1


def is_a_flag(word: str) -> bool:
    return bool(re.match(r"--?[A-Za-z0-9]", word))


def quoted(text: str) -> str:
    """As one word that the shell leaves as it is. In double quotes, as agents prefer, where they do."""
    if re.search(r'["$`\\!]', text):
        return shlex.quote(text)
    return f'"{text}"'
