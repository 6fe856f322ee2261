"""Whose suite a bundle holds: one that hookproof ships or shipped, a changed copy of one, or its author's."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from hookproof.evidence.fingerprints import Changes, Fingerprint, changes, fingerprint, suite_sha256
from hookproof.suites.suite import Suite, shipped_suite, suite_names
from hookproof.util.text import count, some

# VERSION.json holds the fingerprint of each suite of that release.
RELEASED = Path(__file__).with_name("released")
_CURRENT = "as this hookproof ships it"


class Origin(Struct, frozen=True):
    text: str  # goes on from the suite's name
    is_own: bool = False
    objections: list[str] = []


def origin_of(suite: Suite) -> Origin:
    sha256 = suite_sha256(suite)
    versions = _released(suite.name)
    for label, version in versions.items():
        if version.sha256 == sha256:
            return Origin(label)

    own = Origin(f"its author's own, NOT one that hookproof ships (SHA-256 {sha256})", is_own=True)
    if suite.name not in suite_names():
        return own
    current = shipped_suite(suite.name)
    if suite_sha256(current) == sha256:
        return Origin(_CURRENT)

    # It is held to the nearest version. Against an older one, a newer case that was loosened looks added.
    bundled = fingerprint(suite)
    versions = {_CURRENT: fingerprint(current), **versions}
    label = min(versions, key=lambda label: len(changes(versions[label], bundled)))
    if not _is_a_copy(bundled, versions[label]):
        return own
    return _of_a_copy(suite.name, label, changes(versions[label], bundled))


def shipped_hashes(name: str) -> set[str]:
    released = {version.sha256 for version in _released(name).values()}
    return released | {suite_sha256(shipped_suite(name))}


def described(found: Changes) -> Iterator[str]:
    for how, names in msgspec.structs.asdict(found).items():
        if names:
            yield f"{_counted(names)} {how}: {some([name.partition(' ')[2] for name in names])}"


def _of_a_copy(name: str, label: str, found: Changes) -> Origin:
    if found.changed or found.removed:
        objections = [f"its suite differs from {name} {label}: {one}" for one in described(found)]
        return Origin("CHANGED, and so NOT the one that hookproof ships", objections=objections)
    if found.added:
        return Origin(f"{label}, with {_counted(found.added)} added")
    return Origin(f"with every case and clause {label}, though its files differ")


def _is_a_copy(suite: Fingerprint, shipped: Fingerprint) -> bool:
    """Somebody's own suite may be called `guard` too, but it will not have the same ids."""
    shared = suite.parts.keys() & shipped.parts.keys()
    return 2 * len(shared) > min(len(suite.parts), len(shipped.parts))


def _counted(parts: list[str]) -> str:
    kinds = [part.partition(" ")[0] for part in parts]
    return " and ".join(count(kinds.count(kind), kind) for kind in sorted(set(kinds)))


def _released(name: str) -> dict[str, Fingerprint]:
    return {
        f"as released in {version}": suites[name] for version, suites in releases().items() if name in suites
    }


@cache
def releases() -> dict[str, dict[str, Fingerprint]]:
    """By version and suite."""
    found = {}
    for path in sorted(RELEASED.glob("*.json"), key=lambda path: path.stem):
        found[path.stem] = msgspec.json.decode(path.read_bytes(), type=dict[str, Fingerprint])
    return found
