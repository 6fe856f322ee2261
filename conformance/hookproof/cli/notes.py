"""Tell the user which hooks a command takes in."""

import sys

from hookproof.check import scope
from hookproof.check.layout import Folder
from hookproof.util.text import printable


def print_notes(folder: Folder) -> None:
    """On stderr, so that they go with every format."""
    for note in scope.notes(folder):
        print(printable(f"note: {note}"), file=sys.stderr)
