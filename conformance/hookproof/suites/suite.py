"""A suite is a folder of data: `suite.toml`, a `spec.md` of clauses, and case files."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from hookproof.cases.case import Case
from hookproof.cases.content import Table
from hookproof.cases.loader import Raw, load_cases
from hookproof.cases.toml import Document
from hookproof.util.errors import HookproofError
from hookproof.util.files import decode, read_bytes
from hookproof.util.paths import SUITES

# - `scope.link` **MUST** The sentence, which may go on
#   over indented lines.
_CLAUSE = re.compile(
    r"^- `([\w.-]+)` \*\*(MUST|SHOULD)(, review-only)?\*\* (.+(?:\n  +\S.*)*)",
    re.MULTILINE,
)


class Clause(Struct, frozen=True):
    id: str
    level: Literal["MUST", "SHOULD"]
    text: str
    review_only: bool = False


class Install(Table, frozen=True):
    """Where `hookproof add` puts a handler for the hook, and keys that the handler gets."""

    event: str
    matcher: str | None = None
    handler: dict[str, Any] = {}


class Manifest(Table, frozen=True):
    title: str
    script: str | None = None  # the reference hook; a suite without one is about the host
    install: list[Install] = []
    sets: dict[str, list[str]] = {}  # each set is these case files
    outcome: dict[str, Raw] = {}


class Suite:
    def __init__(self, name: str, files: Mapping[str, bytes]) -> None:
        self.name, self.files = name, files
        for required in ("suite.toml", "spec.md"):
            if required not in files:
                raise HookproofError(f"{name}/{required}: missing")
        document = Document(files["suite.toml"], f"{name}/suite.toml")
        self.manifest = document.convert(document.table, Manifest)
        self._loaded: dict[str, list[Case]] = {}

    @cached_property
    def spec(self) -> list[Clause]:
        return [
            Clause(
                found[1],
                "MUST" if found[2] == "MUST" else "SHOULD",
                " ".join(found[4].split()),
                bool(found[3]),
            )
            for found in _CLAUSE.finditer(decode(self.files["spec.md"], f"{self.name}/spec.md"))
        ]

    @cached_property
    def clauses(self) -> dict[str, Clause]:
        return {clause.id: clause for clause in self.spec}

    def ships(self, case: Case) -> bool:
        """Whether hookproof itself has this very case."""
        return case.id not in self._foreign_ids

    @cached_property
    def _foreign_ids(self) -> set[str]:
        shipped = shipped_suite(self.name).files if self.name in suite_names() else {}
        foreign = [name for name in self._case_files() if shipped.get(name) != self.files[name]]
        return {case.id for name in foreign for case in self._file(name)}

    def _case_files(self) -> list[str]:
        return sorted(name for name in self.files if name.endswith(".toml") and name != "suite.toml")

    def extended(self, paths: Iterable[Path]) -> "Suite":
        """This suite with more case files."""
        files = dict(self.files)
        for path in paths:
            name = f"own-{path.stem}.toml"
            if name in files:
                raise HookproofError(f"{path}: two case files have this name")
            files[name] = read_bytes(path)
            load_cases(
                files[name], str(path), self.name, self.manifest.outcome
            )  # errors name the user's path
        return Suite(self.name, files)

    def cases(self, sets: Iterable[str] = ()) -> list[Case]:
        """The cases of these sets, or all."""
        names = [name for chosen in sets for name in self._set(chosen)]
        everything = self._case_files()
        in_a_set = [name for members in self.manifest.sets.values() for name in members]
        return [case for name in dict.fromkeys(names or in_a_set + everything) for case in self._file(name)]

    def _set(self, name: str) -> list[str]:
        if name not in self.manifest.sets:
            raise HookproofError(f"the {self.name} suite has no set {name}")
        return self.manifest.sets[name]

    def _file(self, name: str) -> list[Case]:
        if name not in self.files:
            raise HookproofError(f"{self.name}/{name}: missing")
        if name not in self._loaded:
            self._loaded[name] = load_cases(
                self.files[name], f"{self.name}/{name}", self.name, self.manifest.outcome
            )
        return self._loaded[name]


def suite_names() -> list[str]:
    return sorted(manifest.parent.name for manifest in SUITES.glob("*/suite.toml"))


@cache
def shipped_suite(name: str) -> Suite:
    if name not in suite_names():
        raise HookproofError(f"no suite is named {name}; there are {', '.join(suite_names())}")
    files = [path for path in (SUITES / name).iterdir() if path.suffix in (".toml", ".md")]
    return Suite(name, {path.name: read_bytes(path) for path in sorted(files)})


def hook_suites() -> list[Suite]:
    """The suites that have a reference hook."""
    return [suite for suite in map(shipped_suite, suite_names()) if suite.manifest.script]
