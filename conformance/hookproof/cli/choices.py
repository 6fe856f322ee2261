"""Turn what the user chose into cells and options. The commands and pytest share this."""

import os
import re
from collections.abc import Sequence
from typing import Any

from hookproof.backends.backend import SHELLS, Cell, Mode
from hookproof.engine.options import Options
from hookproof.util.errors import HookproofError

# For each list of words: what one must match, and an example.
LISTS = {
    "shell": ("|".join(SHELLS), ",".join(SHELLS)),
    "mode": ("normal|optimized", "normal,optimized"),
    "python": (r"3\.\d+(\.\d+)?", "3.10,3.14"),
}
MOST_WORKERS = 256
_SHORTEST_TIMEOUT, _LONGEST_TIMEOUT = 0.01, 3600


class ChoiceError(HookproofError):
    """The flags do not make sense."""


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min((cores or 1) + 1, 16)  # one more, because each also spends time waiting


def choose_options(given: dict[str, Any]) -> Options:
    """From those of the values that are named as its fields."""
    values = {name: given[name] for name in Options.__struct_fields__ if given.get(name) is not None}
    values["workers"] = values.get("workers") or default_workers()
    values["containers"] = bool(values.get("containers") or values.get("image"))
    values["allow_write"] = tuple(map(_existing, values.get("allow_write", ())))
    options = Options(**values)
    if options.timeout is not None and not _SHORTEST_TIMEOUT <= options.timeout <= _LONGEST_TIMEOUT:
        raise ChoiceError(f"--timeout must be from {_SHORTEST_TIMEOUT} to {_LONGEST_TIMEOUT} seconds")
    if options.execute and not (options.containers and options.claude):
        raise ChoiceError("--execute needs both --claude and --containers")
    if options.containers and options.loosens_the_sandbox:
        raise ChoiceError("nothing loosens a container: leave out --containers, or the sandbox's flag")
    return options


def choose_cells(given: dict[str, Any], options: Options, default_modes: Sequence[Mode]) -> list[Cell]:
    """Every combination. With no shell named, a machine or a user's image keeps its own."""
    shells, modes, pythons = (_words(name, given[name] or ()) for name in LISTS)
    usual_shells = ["dash", "bash"] if options.containers and not options.image else [None]
    return [
        Cell(shell, mode, python)
        for python in pythons or [None]
        for shell in shells or usual_shells
        for mode in modes or default_modes
    ]


def _words(flag: str, values: Sequence[str]) -> list[Any]:
    pattern, example = LISTS[flag]
    words = [word.strip() for value in values for word in value.split(",")]
    for word in words:
        if not re.fullmatch(pattern, word):
            raise ChoiceError(f"--{flag}: cannot take {word!r}; give one or more, as in {example}")
    return list(dict.fromkeys(words))


def _existing(path: str) -> str:
    if not os.path.exists(path):
        raise ChoiceError(f"--allow-write: {path} does not exist; name a folder above it")
    return os.path.realpath(path)
