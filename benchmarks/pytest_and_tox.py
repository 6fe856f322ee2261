"""The same cases through pytest and tox, beside the command."""

import sys
from collections.abc import Iterator
from pathlib import Path

from inputs import REPOSITORY, SET_38, TWO_SUITES, hookproof
from timing import Command, Row

# Without the plugins that hookproof's own tests need, which a user's pytest would not load.
_PYTEST = ["pytest", "-q", "--disable-plugin-autoload", "-p", "hookproof", "--hookproof-mode=normal"]
_TWO_SUITES = ["--hookproof-suite=formatter", "--hookproof-suite=gate", "--hookproof-shell=dash"]


def rows(folder: Path) -> Iterator[Row]:
    few, many = hookproof(*SET_38), hookproof(*TWO_SUITES)
    plain = Command([*_PYTEST, "--hookproof-set=38"], cwd=folder)
    yield Row("`pytest` on the formatter's core tests", plain, "the command", few, 1.3)
    plain = Command([*_PYTEST, *_TWO_SUITES], cwd=folder)
    yield Row("`pytest` on the formatter and gate suites", plain, "the command", many, 1.3)
    spread = Command([*plain.argv, "-p", "xdist", "-n", "auto"], cwd=folder)
    yield Row("The same with xdist's `-n auto`", spread, "the command", many)

    tox = ["tox", "-e", "py{}{}-dash-normal".format(*sys.version_info), "--", "-k"]
    Command([*tox, "formatter/hard-link"], cwd=REPOSITORY).seconds()  # makes the environment and the image
    command = hookproof(
        "conform", "--suite", "formatter", "--containers", "--shell", "dash", "--mode", "normal"
    )
    through_tox = Command([*tox, "formatter/"], cwd=REPOSITORY)
    yield Row("`tox` on the formatter suite, in a container", through_tox, "the command", command)
