"""What the commands that read bundles have in common."""

from pathlib import Path

import click

from hookproof.evidence.bag import DamagedError
from hookproof.evidence.bundle import Bundle, open_bundle
from hookproof.util.text import announce

signers_flag = click.option(
    "--signers",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Require BUNDLE.sig to be by someone in this OpenSSH allowed-signers file.",
)


def undamaged(path: Path, signers: Path | None = None) -> Bundle:
    try:
        return open_bundle(path, signers)
    except DamagedError as damage:
        announce(f"{path} is damaged: {damage.args[0]}")
        raise click.exceptions.Exit(1) from None
