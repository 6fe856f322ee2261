"""hookproof diff"""

from pathlib import Path

import click

from hookproof.cli.bundles import undamaged
from hookproof.evidence.comparing import differences
from hookproof.util.text import printable


@click.command("diff")
@click.argument("a", type=click.Path(path_type=Path))
@click.argument("b", type=click.Path(path_type=Path))
def command(a: Path, b: Path) -> int:
    """Say what changed from bundle A to bundle B: verdicts, sources, cells and cases. Exits 1 if any did.

    \b
    Example:
      hookproof diff last-release.zip evidence.zip
    """
    old = undamaged(a).verdict
    new = undamaged(b).verdict
    found = list(differences(old.run, new.run))
    if old.summary != new.summary:
        found.append(f"{old.summary} -> {new.summary}")
    click.echo(printable("\n".join(found)) or "No differences.")
    return 1 if found else 0
