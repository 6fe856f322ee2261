"""Leave out of a hook's output and file names what differs from one launch to the next."""

from hookproof.util.lazy_pattern import lazy_pattern

_NUMBER = lazy_pattern(r"[0-9a-f-]*\d[0-9a-f-]*")
_ID_OR_TIME = lazy_pattern(r"<session>|[0-9a-f]{8}[0-9a-f-]*|\d+([-:./_T]\d+)+|\d{4,}")


def without_numbers(text: str) -> str:
    """Counts go too."""
    return _NUMBER.sub("", text)


def without_ids_and_times(text: str, instead: str = "") -> str:
    return _ID_OR_TIME.sub(instead, text)
