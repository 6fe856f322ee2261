"""The flags that choose cells and say how they are used, shared by every command that runs hooks."""

import os
import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, get_args

import click

from hookproof.backends.backend import Mode
from hookproof.cells import Options, cells_for


class Several(click.ParamType[list[str]]):
    """A comma-separated list of words that match a pattern."""

    def __init__(self, pattern: str, example: str) -> None:
        self.pattern, self.name = pattern, example

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[str]:
        words = [word.strip() for word in value.split(",")]
        for word in words:
            if not re.fullmatch(self.pattern, word):
                self.fail(f"{word!r} is not like {self.name}", param, ctx)
        return words


_FLAGS = [
    click.option("--shell", type=Several("dash|bash", "dash,bash"), multiple=True, help="What /bin/sh is."),
    click.option(
        "--mode", type=Several("normal|optimized", "normal,optimized"), multiple=True, help="With -O or not."
    ),
    click.option(
        "--python", type=Several(r"3\.\d+(\.\d+)?", "3.10,3.14"), multiple=True, help="What python3 is."
    ),
    click.option("--containers", is_flag=True, help="Run each cell in a container. Never falls back."),
    click.option("--image", metavar="NAME", help="Build the containers on this image. Implies --containers."),
    click.option("--allow-network", is_flag=True, help="Let hooks connect."),
    click.option(
        "--allow-write",
        type=click.Path(exists=True, resolve_path=True),
        multiple=True,
        metavar="PATH",
        help="Let hooks change what is below PATH. Repeatable.",
    ),
    click.option("--no-sandbox", is_flag=True, help="Run hooks as you, on a copy."),
    click.option(
        "--claude",
        metavar="PATH|VERSION",
        help="Drive the cases through this Claude Code: a path, a version, latest or bundled.",
    ),
    click.option(
        "--execute", is_flag=True, help="With --claude and --containers: let tool calls really run."
    ),
    click.option("-j", "--jobs", "workers", type=click.IntRange(1, 256), metavar="N", help="Workers."),
    click.option(
        "--timeout", type=click.FloatRange(0.01, 3600), metavar="SECONDS", help="When a hook has hung."
    ),
    click.option("-x", "--exit-first", is_flag=True, help="Stop at the first failure."),
    click.option("--keep", is_flag=True, help="Leave the trees of failed cases to look at."),
]


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min((cores or 1) + 1, 16)  # one more, because each also spends time waiting


def cell_flags(
    default_modes: Sequence[Mode] = get_args(Mode),
) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Add the flags to a command, which gets them as `cells: list[Cell]` and `options: Options`."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @wraps(command)
        def with_cells(**given: Any) -> int:
            shells, modes, pythons = (
                list(dict.fromkeys(word for words in given.pop(flag) for word in words))
                for flag in ("shell", "mode", "python")
            )
            given["workers"] = given["workers"] or default_workers()
            given["containers"] |= given["image"] is not None
            options = Options(
                **{name: given.pop(name) for name in Options.__struct_fields__ if name in given}
            )
            if options.execute and not (options.containers and options.claude):
                raise click.UsageError("--execute needs both --claude and --containers")
            if options.containers and (options.allow_network or options.allow_write or options.no_sandbox):
                raise click.UsageError(
                    "nothing loosens a container: leave out --containers, or the sandbox's flag"
                )
            cells = cells_for(shells, modes or default_modes, pythons, options.containers)
            return command(cells=cells, options=options, **given)

        for flag in reversed(_FLAGS):
            flag(with_cells)
        return with_cells

    return decorate
