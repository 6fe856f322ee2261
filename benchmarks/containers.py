"""What `--containers` adds, once the image is built."""

from collections.abc import Iterator
from pathlib import Path

from inputs import SET_38, TWO_SUITES, hookproof
from timing import Row

_ONE_CASE = [*TWO_SUITES, "-k", "formatter/hard-link"]
_SIZES = {
    "One case": _ONE_CASE,
    "The formatter's core tests": [*SET_38, "--shell", "dash"],
    "The formatter and gate suites": TWO_SUITES,
}


def rows(folder: Path) -> Iterator[Row]:
    hookproof(*_ONE_CASE, "--containers").seconds()  # builds the image
    for name, arguments in _SIZES.items():
        contained = hookproof(*arguments, "--containers")
        yield Row(f"{name} in a container", contained, "in the sandbox", hookproof(*arguments), "1.5 s more")
