"""Print the speed tables as Markdown: each command beside its baseline, timed in turns in this one run."""

import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import conforming
import containers
import evidence
import mutating
import pytest_and_tox
import real_claude
import reference_hooks
import replays
import sandboxes
import short_commands
import testing_projects
from timing import COLUMNS, Row

Rows = Callable[[Path], Iterator[Row]]  # makes its inputs in the folder that it is given
GROUPS: dict[str, tuple[str, Rows]] = {
    "start": ("Short commands", short_commands.rows),
    "test": ("Testing a project", testing_projects.rows),
    "replay": ("Replaying sessions", replays.rows),
    "conform": ("Judging an implementation", conforming.rows),
    "sandbox": ("The sandbox", sandboxes.rows),
    "mutate": ("Mutation", mutating.rows),
    "evidence": ("Evidence", evidence.rows),
    "containers": ("Containers", containers.rows),
    "pytest": ("pytest and tox", pytest_and_tox.rows),
    "claude": ("The simulator and Claude Code", real_claude.rows),
    "hooks": ("The reference hooks", reference_hooks.rows),
}


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option(
    "--seconds", default=1.5, show_default=True, help="To spend on a row; six times that to reach 3 turns."
)
def main(groups: tuple[str, ...], seconds: float) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # `python3` is this Python for both sides, and never a version manager's slow shim.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    print(f"{machine}, Python {platform.python_version()}")
    failed = []
    for group in groups or GROUPS:
        start = time.monotonic()
        try:
            print_table(*GROUPS[group], seconds)
        except Exception as error:  # the other groups' figures are still wanted
            failed.append(group)
            print(f"\n{group}: {error}", file=sys.stderr)
        print(f"{group} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    if failed:
        raise SystemExit(f"These groups stopped early: {', '.join(failed)}")


def print_table(title: str, rows: Rows, seconds: float) -> None:
    print(f"\n### {title}\n")
    print_line(COLUMNS)
    print_line(["---"] * len(COLUMNS))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TMPDIR"] = folder
        for row in rows(Path(folder)):
            print_line(row.measure(seconds))


def print_line(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
