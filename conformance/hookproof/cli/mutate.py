"""hookproof mutate"""

import re
import time
from functools import partial
from pathlib import Path

import click

from hookproof.backends.backend import Cell
from hookproof.backends.nesting import is_nested
from hookproof.cli.cell_flags import cell_flags
from hookproof.cli.running import keyword_flag
from hookproof.conform.mutation.campaign import FindScripts, Harvest, Lines, Selection, mutate
from hookproof.conform.mutation.hunt import Fate
from hookproof.conform.mutation.installed_scripts import installed_scripts, with_hook_cases
from hookproof.conform.planning import choose_suites, plan_suites
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.project import CASES_FOLDER
from hookproof.reports.survivors import harvest_as_json, harvest_as_text
from hookproof.util.errors import HookproofError
from hookproof.util.text import announce, count

_SECONDS_BETWEEN_NEWS = 10


def _as_lines(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[Lines]:
    chosen = []
    for value in values:
        if found := re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", value):
            chosen.append(Lines(found[1], int(found[2]), int(found[3] or found[2])))
        else:
            chosen.append(Lines(value))
    return chosen


@click.command("mutate")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option(
    "--suite",
    "names",
    metavar="SUITE",
    multiple=True,
    help="PATH implements this suite: a name, or a folder.",
)
@click.option(
    "--cases",
    "files",
    type=click.Path(path_type=Path),
    metavar="FILE",
    multiple=True,
    help=f"Use this case file: in place of {CASES_FOLDER}/*.toml, or on top of the suite. Repeatable.",
)
@keyword_flag
@click.option(
    "--only",
    metavar="FILE[:LINE[-LINE]]",
    multiple=True,
    callback=_as_lines,
    help="Break only this. Repeatable.",
)
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Try only N mutants, evenly spread.")
@cell_flags(["normal"])
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def command(
    path: Path | None,
    names: tuple[str, ...],
    files: tuple[Path, ...],
    keyword: str | None,
    only: list[Lines],
    sample: int | None,
    cells: list[Cell],
    options: Options,
    style: str,
) -> int:
    """Break hooks in small ways, and show each break that their cases do not notice.

    PATH is a project or plugin with its own cases. With --suite it is an implementation, as for `conform`.
    Your files stay as they are, and --no-sandbox is refused.

    \b
    Examples:
      hookproof mutate
      hookproof mutate --only guard.sh:12
      hookproof mutate spec_gate.sh --suite gate
    """
    if options.no_sandbox:
        raise click.UsageError("mutate refuses --no-sandbox: a break may take out a hook's own safety checks")
    if options.keep:
        raise click.UsageError("mutate goes without --keep: here a case is meant to fail")
    if is_nested():
        raise HookproofError("mutate does not run inside a hook that hookproof launched")
    if names or (path and _is_an_implementation(path)):
        plan, find_scripts = _implementation(path, names, files, keyword)
    else:
        from hookproof.project.breakable import BreakableProject

        project = BreakableProject(path or Path(), files, keyword)
        plan, find_scripts = project.plan, project.scripts
    harvest = mutate(plan, find_scripts, Selection(only, sample), cells, options, _News().tell)
    click.echo(harvest_as_json(harvest) if style == "json" else harvest_as_text(harvest), color=None)
    return _exit_code(harvest)


def _is_an_implementation(path: Path) -> bool:
    return path.is_file() or ((path / "implementation.toml").is_file() and not (path / CASES_FOLDER).is_dir())


def _implementation(
    path: Path | None, names: tuple[str, ...], files: tuple[Path, ...], keyword: str | None
) -> tuple[Plan, FindScripts]:
    implementation, suites = choose_suites(path, names, ())
    if files and len(suites) > 1:
        raise click.UsageError("--cases adds to one suite: name it with --suite")
    if files:
        suites = [suites[0].extended(files)]
    plan = with_hook_cases(plan_suites(implementation, suites, keyword=keyword))
    return plan, partial(installed_scripts, implementation)


class _News:
    """Plain lines on stderr, since a run can take minutes in a CI log as well."""

    def __init__(self) -> None:
        self._told = time.monotonic()

    def tell(self, fates: list[Fate], total: int) -> None:
        if not fates:
            announce(f"trying {count(total, 'mutant')}")
        elif time.monotonic() - self._told >= _SECONDS_BETWEEN_NEWS:
            announce(f"{len(fates):,} of {total:,} tried, {sum(fate.is_caught for fate in fates):,} caught")
        else:
            return
        self._told = time.monotonic()


def _exit_code(harvest: Harvest) -> int:
    missed = [fate for fate in harvest.fates if not fate.is_caught]
    if missed and all(fate.ending == "unjudged" for fate in missed):
        raise HookproofError(f"{count(len(missed), 'mutant')} could not be judged: {missed[0].refused}")
    return 1 if missed else 0
