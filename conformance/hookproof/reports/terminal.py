"""Colour and progress."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hookproof.util.text import announce

_FIRST_TICK, _TICK_IN_PLACE, _TICK_IN_A_LOG = 3.0, 0.5, 10.0  # seconds
_COLOUR_CODES = {"red": 31, "green": 32, "yellow": 33}
_CLEAR_LINE = "\x1b[K"


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    codes = [_COLOUR_CODES[colour]] if colour else []
    if bold:
        codes.append(1)
    if dim:
        codes.append(2)
    return "".join(f"\x1b[{code}m" for code in codes) + f"{text}\x1b[0m"


@contextmanager
def progress(total: int, label: str = "cases") -> Iterator[Callable[[], None]]:
    """A bar on stderr. Short runs are over before one could be read."""
    if total < 200 or not sys.stderr.isatty() or os.environ.get("NO_COLOR"):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (BarColumn(), MofNCompleteColumn(), label, TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


@contextmanager
def ticking(state: object) -> Iterator[None]:
    """Show the state on stderr while a long job runs: in place on a terminal, else a line now and then."""
    in_place = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    is_over = threading.Event()

    def tick() -> None:
        pause = _FIRST_TICK
        while not is_over.wait(pause):
            if in_place:
                print(f"{_CLEAR_LINE}hookproof: {state}", end="\r", file=sys.stderr, flush=True)
            else:
                announce(str(state))
            pause = _TICK_IN_PLACE if in_place else _TICK_IN_A_LOG
        if in_place:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        is_over.set()
        ticker.join()
