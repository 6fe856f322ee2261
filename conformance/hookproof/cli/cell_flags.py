"""The flags that choose cells and say how they are used, shared by every command that runs hooks."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, get_args

import click

from hookproof.backends.backend import Cell, Mode
from hookproof.cli.choices import LISTS, MOST_WORKERS, ChoiceError, choose_cells, choose_options
from hookproof.engine.options import Options


def _list_flag(name: str, help_text: str) -> Any:
    return click.option(f"--{name}", metavar=LISTS[name][1], multiple=True, help=help_text)


_SANDBOX_FLAGS = [
    click.option("--allow-network", is_flag=True, help="Let hooks connect."),
    click.option(
        "--allow-write",
        multiple=True,
        metavar="PATH",
        help="Let hooks change what is below PATH. Repeatable.",
    ),
    click.option("--no-sandbox", is_flag=True, help="Run hooks as you, on a copy."),
]
_FLAGS = [
    _list_flag("shell", "Which shell is /bin/sh for the hooks."),
    _list_flag("mode", "Run Python plainly, or with -O, which drops asserts."),
    _list_flag("python", "Which Python is python3 for the hooks."),
    click.option("--containers", is_flag=True, help="Run hooks in Docker containers, or not at all."),
    click.option("--image", metavar="NAME", help="Build the containers on this image. Implies --containers."),
    *_SANDBOX_FLAGS,
    click.option(
        "-j",
        "--jobs",
        "workers",
        type=click.IntRange(1, MOST_WORKERS),
        metavar="N",
        help="How many to run at once.",
    ),
    click.option(
        "--timeout", type=float, metavar="SECONDS", help="Take a hook to have hung after this long."
    ),
]
_CASE_FLAGS = [
    click.option(
        "--claude",
        metavar="PATH|VERSION",
        help="Drive the cases through this Claude Code: a path, a version, latest or bundled.",
    ),
    click.option(
        "--execute", is_flag=True, help="With --claude and --containers: let tool calls really run."
    ),
    click.option("-x", "--exit-first", is_flag=True, help="Stop at the first failure."),
    click.option("--keep", is_flag=True, help="Leave the trees of failed cases to look at."),
]


def sandbox_flags(command: Callable[..., int]) -> Callable[..., int]:
    """For a command that does not choose its cells. `choose_options` reads them."""
    for flag in reversed(_SANDBOX_FLAGS):
        flag(command)
    return command


def require_one_cell(command: str, cells: list[Cell], options: Options) -> None:
    """Of the two shells that containers have by default, the first is taken."""
    if len({(cell.mode, cell.python) for cell in cells}) > 1 or (len(cells) > 1 and not options.containers):
        raise click.UsageError(f"{command} uses one cell; `hookproof test` takes several")


def cell_flags(
    default_modes: Sequence[Mode] = get_args(Mode), *, runs_cases: bool = True
) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Add the flags to a command, which gets them as `cells: list[Cell]` and `options: Options`."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @wraps(command)
        def with_cells(**given: Any) -> int:
            try:
                options = choose_options(given)
                cells = choose_cells(given, options, default_modes)
            except ChoiceError as error:
                raise click.UsageError(str(error)) from None
            others = {
                name: given[name] for name in given.keys() - LISTS.keys() - {*Options.__struct_fields__}
            }
            return command(cells=cells, options=options, **others)

        for flag in reversed(_FLAGS + _CASE_FLAGS if runs_cases else _FLAGS):
            flag(with_cells)
        return with_cells

    return decorate
