"""A long script has hundreds of strings, and most are keys, names and messages. Pick out the others."""

import re

from hookproof.trials.stimuli.knowledge import common_calls, known_programs

_MOST_COMMANDS = 6
_MOST_PROMPTS = 4
_A_SLASH_COMMAND = re.compile(r" ?/[a-z][\w:-]*( .*)?")
_MOST_KINDS_OF_FILE = 4
_MOST_FOLDERS = 2
_A_FOLDER = re.compile(r"[\w./-]*\w/")


def commands_among(words: list[str]) -> list[str]:
    """A program's name alone, such as `test` or `env`, is as likely to be a key."""
    lines = [word for word in words if len(word.split()) > 1]
    return [line for line in lines if line.split()[0] in known_programs()][:_MOST_COMMANDS]


def paths_among(words: list[str]) -> list[str]:
    """Not the whole names of files, which are mostly those of its own state."""
    suffixes = {f"{stem}.{suffix}" for suffix in common_calls().suffixes.split() for stem in ("", "a")}
    kinds = [word for word in words if word in suffixes]
    folders = list(filter(_A_FOLDER.fullmatch, words))
    return [*kinds[:_MOST_KINDS_OF_FILE], *folders[:_MOST_FOLDERS]]


def prompts_among(words: list[str]) -> list[str]:
    return list(filter(_A_SLASH_COMMAND.fullmatch, words))[:_MOST_PROMPTS]
