"""Writing a bundle, and verifying it."""

from collections.abc import Iterator
from pathlib import Path

from inputs import SET_38, TWO_SUITES, hookproof
from timing import Command, Row

_BY_HAND = "python3 -m zipfile -e e.zip bag && cd bag && sha256sum --quiet -c manifest-sha256.txt"


def rows(folder: Path) -> Iterator[Row]:
    bundle, hashes = folder / "e.zip", Command(["/bin/sh", "-c", _BY_HAND], cwd=folder)
    yield Row(
        "The formatter's core tests with `--evidence`",
        hookproof(*SET_38, "--evidence", bundle),
        "without",
        hookproof(*SET_38),
    )
    yield Row("`verify` on their bundle", hookproof("verify", bundle), "unzip and `sha256sum`", hashes)
    hookproof(*TWO_SUITES, "--evidence", bundle).seconds()
    name = "`verify` on the formatter and gate suites"
    yield Row(name, hookproof("verify", bundle), "unzip and `sha256sum`", hashes)
