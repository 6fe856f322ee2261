"""What `add` and `remove` have in common."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from hookproof.install.installation import FileChange, Installation
from hookproof.project.secrets import hide_secrets
from hookproof.suites.suite import hook_suites
from hookproof.util.errors import HookproofError
from hookproof.util.files import locked
from hookproof.util.masking import masked

local_flag = click.option("--local", is_flag=True, help="Use .claude/settings.local.json.")
dry_run_flag = click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")


@contextmanager
def open_installation(name: str, path: Path, local: bool) -> Iterator[Installation]:
    """No other hookproof changes the project until this is left."""
    suites = {suite.name: suite for suite in hook_suites()}
    if name not in suites:
        raise HookproofError(f"no hook is named {name}; there are {', '.join(suites)}")
    with locked(path):
        hide_secrets(path, in_subfolders=False)
        yield Installation(suites[name], path, local)


def carry_out(installation: Installation, changes: Sequence[FileChange], dry_run: bool) -> None:
    if not dry_run:
        installation.apply(changes)
    lines = [change.diff if dry_run else str(change) for change in changes] or ["Nothing to change"]
    click.echo(masked("\n".join([*lines, *installation.notes])))
