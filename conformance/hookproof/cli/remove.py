"""hookproof remove"""

from pathlib import Path

import click

from hookproof.cli.installing import carry_out, dry_run_flag, local_flag, open_installation


@click.command("remove")
@click.argument("name")
@click.argument("path", default=".", type=click.Path(path_type=Path))
@local_flag
@dry_run_flag
def command(name: str, path: Path, local: bool, dry_run: bool) -> int:
    """Undo `hookproof add`.

    The script stays if you have edited it, or if other settings still name it.

    \b
    Examples:
      hookproof remove guard
      hookproof remove stop-gate --local --dry-run
    """
    with open_installation(name, path, local) as installation:
        carry_out(installation, installation.to_remove(), dry_run)
    return 0
