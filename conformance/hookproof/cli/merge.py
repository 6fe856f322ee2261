"""hookproof merge"""

from pathlib import Path

import click

from hookproof import __version__
from hookproof.cli.bundles import undamaged
from hookproof.engine.runner import Run
from hookproof.evidence.bundle import make_way, write_bundle
from hookproof.evidence.contents import FORMAT
from hookproof.evidence.merging import merge
from hookproof.util.errors import HookproofError
from hookproof.util.text import count, printable


@click.command("merge")
@click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.zip",
    help="Where to write the joined bundle.",
)
@click.option(
    "--sign",
    "key",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="KEY",
    help="Sign it with this SSH key, into FILE.zip.sig.",
)
def command(bundles: tuple[Path, ...], output: Path, key: Path | None) -> int:
    """Join the bundles of cells that ran apart into the bundle that one run of them all would write.

    Like that run, it writes the bundle in any case, and exits 1 if it records a failure.

    \b
    Example:
      hookproof merge cells/*.zip -o matrix.zip
    """
    make_way(output, signed=key is not None)
    run = merge({str(path): _run_in(path) for path in bundles})
    verdict = write_bundle(run, output, key)

    lines = [
        f"Merged {count(len(run.cells), 'cell')}: {verdict.summary}",
        *verdict.problems,
        f"Evidence: {output}",
        f"SHA-256: {verdict.sha256}",
    ]
    click.echo(printable("\n".join(lines)))
    return 1 if verdict.tone == "fail" else 0


def _run_in(path: Path) -> Run:
    """The joined bundle names this hookproof as its maker, so that must be true of each part."""
    bundle = undamaged(path)
    if (bundle.maker, bundle.format) != (__version__, FORMAT):
        raise HookproofError(
            f"{path} is by hookproof {bundle.maker}, in format {bundle.format}; "
            f"this is {__version__}, which merges only its own bundles of format {FORMAT}"
        )
    return bundle.verdict.run
