"""Hashes that say whether two suites are the same, and if not, which cases and clauses differ."""

import codecs
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from hookproof.evidence.bag import digest
from hookproof.suites.suite import Suite


class Fingerprint(Struct, frozen=True):
    sha256: str  # of all its files
    parts: dict[str, str]  # by `case ID` and `clause ID`


class Changes(Struct, frozen=True):
    """Parts by name, such as `case gate/write`."""

    added: list[str]
    changed: list[str]
    removed: list[str]

    def __len__(self) -> int:
        return len(self.added) + len(self.changed) + len(self.removed)


def suite_sha256(suite: Suite) -> str:
    """The same for a checkout with Windows line ends or byte order marks."""
    hashes = {}
    for name, data in suite.files.items():
        plain = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        hashes[name] = digest(plain)
    return _hash(hashes)


def fingerprint(suite: Suite) -> Fingerprint:
    """A case is hashed as it runs, so a change to a default or a named outcome shows in each that uses it."""
    sets: dict[str, list[str]] = {}
    for name in sorted(suite.manifest.sets):
        for case in suite.cases([name]):
            sets.setdefault(case.id, []).append(name)

    parts = {}
    for clause in suite.spec:
        claim = [clause.claim] if clause.claim else []
        parts[f"clause {clause.id}"] = _hash([clause.level, clause.review_only, clause.text, *claim])
    for case in suite.cases():
        parts[f"case {case.id}"] = _hash([_without_defaults(case), sets.get(case.id, [])])
    return Fingerprint(suite_sha256(suite), parts)


def changes(old: Fingerprint, new: Fingerprint) -> Changes:
    in_both = [name for name in new.parts if name in old.parts]
    return Changes(
        added=[name for name in new.parts if name not in old.parts],
        changed=[name for name in in_both if old.parts[name] != new.parts[name]],
        removed=[name for name in old.parts if name not in new.parts],
    )


def _hash(value: object) -> str:
    # TOML has dates, which JSON lacks.
    return digest(json.dumps(value, sort_keys=True, default=repr).encode())


def _without_defaults(value: object) -> object:
    """Plain data. A key that a later hookproof adds to cases must not change the hashes of earlier ones."""
    if isinstance(value, Struct):
        given = msgspec.structs.asdict(value)
        defaults = _defaults(type(value))
        return {key: _without_defaults(given[key]) for key in given if given[key] != defaults[key]}
    if isinstance(value, dict):
        return {key: _without_defaults(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_defaults(item) for item in value]
    return value


@cache
def _defaults(kind: type[Struct]) -> Mapping[str, Any]:
    defaults = {}
    for field in msgspec.structs.fields(kind):
        has_factory = field.default_factory is not msgspec.NODEFAULT
        defaults[field.name] = field.default_factory() if has_factory else field.default
    return defaults
