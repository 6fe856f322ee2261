"""Where a folder is shown at another path, `../sibling` should still lead where it did."""

from __future__ import annotations

import contextlib
import os

_MOST = 200


def link_neighbours(folder: str, place: str) -> None:
    parent = os.path.dirname(folder)
    with contextlib.suppress(OSError):
        for name in sorted(os.listdir(parent))[:_MOST]:
            with contextlib.suppress(FileExistsError):
                os.symlink(f"{parent}/{name}", f"{os.path.dirname(place)}/{name}")
