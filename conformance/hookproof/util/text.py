"""Making text from hooks and users safe to show."""

import sys

from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.masking import masked, safe_cut

# Controls, bidirectional overrides, undecodable bytes, and the two characters that XML forbids.
_UNPRINTABLE = lazy_pattern("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Mask secrets, and spell out what a terminal would obey, or what XML and UTF-8 cannot hold."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1].replace("\\udc", "\\x"), masked(text))


def clip(text: str, limit: int = 2000) -> str:
    """The start of the true text. A secret stays whole or goes whole, so it can still be masked."""
    return text if len(text) <= limit else text[: safe_cut(text, limit)] + "…"


def announce(news: str) -> None:
    """On stderr, so that it is part of no report."""
    print(f"hookproof: {printable(news)}", file=sys.stderr, flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: list[str], shown: int = 3) -> str:
    """The first few."""
    listed = ", ".join(names[:shown])
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown:,} more"


def one_line(text: str) -> str:
    """Printable, and unable to add a line of its own to a report."""
    return printable(text).replace("\n", "\\n")
