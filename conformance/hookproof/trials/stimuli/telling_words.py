"""A long script has hundreds of strings, and most are keys, names and messages. Pick out the others."""

import re

from hookproof.trials.stimuli.knowledge import common_calls, known_programs

_MOST_COMMANDS = 6
_MOST_PROMPTS = 4
_MOST_TOOLS = 2
_A_SLASH_COMMAND = re.compile(r" ?/[a-z][\w:-]*( .*)?")
_MOST_KINDS_OF_FILE = 4
_MOST_FOLDERS = 2
_MOST_FILES = 2
_FIRST_WORDS = 14  # those of its patterns come first
_A_FOLDER = re.compile(r"[\w./-]*\w/")


def commands_among(words: list[str]) -> list[str]:
    """A program's name alone, such as `test` or `env`, is as likely to be a key."""
    lines = [word for word in words if len(word.split()) > 1]
    return [line for line in lines if line.split()[0] in known_programs()][:_MOST_COMMANDS]


def paths_among(words: list[str]) -> list[str]:
    """Whole names of files count only among its first words. The rest are mostly those of its own state."""
    suffixes = tuple(f".{suffix}" for suffix in common_calls().suffixes.split())
    kinds = [word for word in words if word.removeprefix("a") in suffixes]
    files = [word for word in words[:_FIRST_WORDS] if word.endswith(suffixes) and word not in kinds]
    folders = list(filter(_A_FOLDER.fullmatch, words))
    return [*kinds[:_MOST_KINDS_OF_FILE], *folders[:_MOST_FOLDERS], *files[:_MOST_FILES]]


def served_tools_among(words: list[str]) -> list[str]:
    return [word for word in words if word.startswith("mcp__")][:_MOST_TOOLS]


def prompts_among(words: list[str]) -> list[str]:
    return list(filter(_A_SLASH_COMMAND.fullmatch, words))[:_MOST_PROMPTS]
