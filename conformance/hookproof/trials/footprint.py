"""What the trace of a launch shows that a hook used, besides its own code and its event."""

import os
import re

from hookproof.trials import hints
from hookproof.trials.reaction import Reaction
from hookproof.trials.target import files_named_by

RUNS_OR_PARSES = re.compile(r"jq|yq|python[\d.]*|node|bun|deno|tsx|ts-node|ruby|perl|php|uv")
# Every script uses these, so they say nothing about a hook.
_UTILITIES = {
    *("sh", "bash", "dash", "env", "cat", "grep", "sed", "awk", "tr", "cut", "head", "tail", "wc", "sort"),
    *("uniq", "basename", "dirname", "date", "mkdir", "mktemp", "realpath", "readlink", "xargs", "ls"),
    *("find", "test", "printf", "echo", "true", "false", "uname", "sleep", "timeout", "tee", "touch"),
}
_A_RUNTIME_READS = (
    "package.json",
    "tsconfig.json",
    "pyproject.toml",
    "bunfig.toml",
    ".env",
    ".python-version",
)


def programs_of(seen: Reaction) -> set[str]:
    """Less its own scripts, shells and everyday utilities."""
    started = {os.path.basename(argv[0]) for argv in seen.started}
    return started - _UTILITIES - {script.name for script in seen.target.scripts}


def runs_a_tool(seen: Reaction) -> bool:
    """Such as git, npm or uv, whose answer and pace depend on the project and on the machine."""
    return any(name == "uv" or not RUNS_OR_PARSES.fullmatch(name) for name in programs_of(seen))


def looks_around(seen: Reaction) -> bool:
    """Whether its answer may depend on files, on git or on a tool. So it may, if there is no trace."""
    if seen.run.trace is None or seen.missing or runs_a_tool(seen):
        return True
    target = seen.target
    if hints.looks_at_the_project(target.source):  # perhaps on a branch that this launch did not take
        return True
    own = [target.place_of(file) for file in files_named_by(target.handler, target.project.folder)]
    read = seen.paths("read")
    for path in seen.paths("read", "found", "missed"):
        is_on_the_way = any(f"{script}/".startswith(f"{path}/") for script in own)
        is_listed = path in read and path not in (*own, *map(os.path.dirname, own))
        if (is_on_the_way and not is_listed) or not path.startswith(("<root>/", "<home>/", "<tmp>/")):
            continue
        name = os.path.basename(path)
        if name in target.source or (path in read and name not in _A_RUNTIME_READS):
            return True
    return False
