"""`conform`, with the shipped suites and with one of a user's own."""

from collections.abc import Iterator
from pathlib import Path

from inputs import ON_THREADS, ONE_BY_ONE, SET_38, TWO_SUITES, formatter_with, hookproof, own_suite
from recording import Recording
from timing import Row

from hookproof.cli.choices import default_workers


def rows(folder: Path) -> Iterator[Row]:
    loop = Recording(TWO_SUITES, folder / "suites.json").as_loop(default_workers())
    yield Row("The formatter and gate suites", hookproof(*TWO_SUITES), ON_THREADS, loop, 1.15)

    wrong = formatter_with(folder / "wrong/format_json.py", "indent=2", "indent=2, sort_keys=True")
    failing, name = hookproof("conform", wrong, "-x", exits=1), "`-x` on a formatter that sorts keys"
    yield Row(name, failing, "the core tests, passing", hookproof(*SET_38), "under 1 s")

    usual, tenfold = own_suite(folder, 100), own_suite(folder, 1000)
    loop = Recording(usual, folder / "own.json").as_unittest()
    yield Row("Your own suite of 100 cases", hookproof(*usual), ONE_BY_ONE, loop)
    yield Row("Your own suite of 1,000 cases", hookproof(*tenfold), "100 cases", hookproof(*usual), 10)
