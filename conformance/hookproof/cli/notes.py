"""Tell the user which hooks a command takes in."""

import sys

from hookproof.check import scope
from hookproof.check.layout import Folder
from hookproof.util.text import printable


def print_notes(folder: Folder, on_the_real_cli: bool = False) -> None:
    """On stderr, so that they go with every format."""
    for note in scope.notes(folder, on_the_real_cli):
        print(printable(f"note: {note}"), file=sys.stderr)
