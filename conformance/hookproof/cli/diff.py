"""hookproof diff"""

from pathlib import Path

import click

from hookproof.cli.report import undamaged
from hookproof.engine.results import Summary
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
    old, new = undamaged(a).run, undamaged(b).run
    found = list(differences(old, new))
    if (before := Summary.of(old.results)) != (after := Summary.of(new.results)):
        found.append(f"{before} -> {after}")
    click.echo(printable("\n".join(found)) or "No differences.")
    return 1 if found else 0
