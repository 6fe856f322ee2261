"""The name that somebody meant, when what they wrote is no event, tool, key or field."""

import re
from collections.abc import Collection

# What other agents, and guesses, call Claude Code's events, tools and keys.
_OTHER_NAMES = {
    "PreToolUse": ("beforetool", "beforetooluse", "pretool", "prebash", "preedit", "precommit"),
    "PostToolUse": ("aftertool", "aftertooluse", "posttool", "postedit", "afteredit"),
    "Stop": ("onstop", "agentstop", "afteragent"),
    "SessionStart": ("start", "startup", "onstart"),
    "Bash": ("shell", "terminal", "bashtool", "runcommand", "runshellcommand"),
    "Write": ("writefile", "filewrite", "create", "createfile"),
    "Edit": ("editfile", "fileedit", "update", "strreplace", "multiedit"),
    "Read": ("readfile", "view"),
    "WebFetch": ("fetch",),
    "matcher": ("matchers", "tools", "tool"),
    "if": ("condition",),
}


def near_miss(word: str, known: Collection[str], likeness: float = 0.75) -> str | None:
    from difflib import get_close_matches

    by_letters = {_letters(name): name for name in known}
    letters = _letters(word)
    if letters in by_letters:
        return by_letters[letters]
    for name, others in _OTHER_NAMES.items():
        if letters in others and name in known:
            return name
    closest = get_close_matches(letters, by_letters, 1, likeness)
    return by_letters[closest[0]] if closest else None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
