"""Tell what hooks have left in a workspace that a later hook could find, with no walk through the tree."""

from __future__ import annotations

import os
from typing import TypedDict

from hookproof.executor import places


class Leavings(TypedDict):
    has_changed: bool  # in any other way than this
    appended: list[str]  # files that were there, and were opened only to add to them
    has_read_a_log: bool  # or asked about one


def look_out_for(base: str, log_names: list[str]) -> None:
    """From now on. It makes launches slower, though far less than a trace does."""
    places.of(base).log_names = set(log_names)


def take(base: str) -> Leavings:
    """Since the last time. A file that was made and removed again counts for nothing."""
    place = places.of(base)
    journal, place.journal = place.journal, places.Journal()
    is_unwatched = "/" in place.touched
    has_a_server = place.has_a_server or bool(place.sockets)  # which remembers without a file
    has_made = any(map(os.path.lexists, journal.made))
    return Leavings(
        has_changed=is_unwatched or has_a_server or has_made or bool(journal.changed),
        appended=sorted(journal.appended),
        has_read_a_log=journal.has_read_a_log,
    )
