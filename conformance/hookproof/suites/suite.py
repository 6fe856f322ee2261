"""A suite is a folder of data: `suite.toml`, a `spec.md` of clauses, and case files."""

import os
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
    r"^- `([\w.-]+)` \*\*(MUST|SHOULD)(?:, if it claims ([\w-]+))?(, review-only)?\*\* (.+(?:\n  +\S.*)*)",
    re.MULTILINE,
)


class Clause(Struct, frozen=True):
    id: str
    level: Literal["MUST", "SHOULD"]
    text: str
    review_only: bool = False
    claim: str = ""  # it binds only an implementation that claims this


class Spec:
    """The text of a `spec.md`, and the clauses in it."""

    def __init__(self, data: bytes, origin: str) -> None:
        self.origin = origin
        self.text = decode(data, origin)
        self.clauses: dict[str, Clause] = {}
        for name, level, claim, review_only, sentence in _CLAUSE.findall(self.text):
            self.clauses[name] = Clause(name, level, " ".join(sentence.split()), bool(review_only), claim)

    def clauses_of(self, case: Case) -> tuple[Clause, ...]:
        if unknown := set(case.clauses) - self.clauses.keys():
            raise HookproofError(f"{case.id}: {self.origin} has no clause `{min(unknown)}`")
        return tuple(self.clauses[name] for name in case.clauses)


class CaseSource(Struct, frozen=True):
    """A case file, as it was read and as it was understood."""

    origin: str
    data: bytes
    cases: list[Case]

    def line_of(self, case: Case) -> int:
        return line_of(case.id.partition("/")[2], self.data)


def line_of(name: str, data: bytes) -> int:
    """Where the case with this id stands in its file. A variant's id goes on from its case's."""
    while name:
        if found := re.search(rb"""\bid *= *["']%s["']""" % re.escape(name.encode()), data):
            return data.count(b"\n", 0, found.start()) + 1
        name = name.rpartition("/")[0]
    return 1


Check = Literal["exit", "stdout", "stderr", "ending", "new_files", "changed_files", "white_space", "in_place"]


class General(Table, frozen=True):
    """A clause that holds in every case. A failure of one of these checks is blamed on it."""

    clause: str
    checks: list[Check]
    exit: int | None = None  # only where the hook rightly exited with this


class Install(Table, frozen=True):
    """Where `hookproof add` puts a handler for the hook, and keys that the handler gets."""

    event: str
    matcher: str | None = None
    handler: dict[str, Any] = {}


class Manifest(Table, frozen=True):
    title: str
    script: str | None = None  # the reference hook, if hookproof ships one
    install: list[Install] = []
    sets: dict[str, list[str]] = {}  # each set is these case files
    outcome: dict[str, Raw] = {}
    general: tuple[General, ...] = ()


class Suite:
    def __init__(self, name: str, files: Mapping[str, bytes], folder: Path | None = None) -> None:
        """`folder` is where the user keeps it. A shipped suite has none, nor has one from a bundle."""
        self.name, self.files, self.folder = name, files, folder
        for required in ("suite.toml", "spec.md"):
            if required not in files:
                raise HookproofError(f"{self._origin(required)}: missing")
        document = Document(files["suite.toml"], self._origin("suite.toml"))
        self.manifest = document.convert(document.table, Manifest)
        for members in self.manifest.sets.values():
            if missing := [member for member in members if member not in self._case_files()]:
                raise document.error(f"a set names `{missing[0]}`, which is no case file here", missing[0])
        self._loaded: dict[str, list[Case]] = {}

    def _origin(self, file: str) -> str:
        return os.path.join(self.folder or self.name, file)

    @cached_property
    def _namesake(self) -> "Suite | None":
        """The shipped suite that this one is, or is a copy of."""
        if self.name not in suite_names():
            return None
        shipped = shipped_suite(self.name)
        ours, theirs = self.manifest, shipped.manifest
        return shipped if (ours.title, ours.script) == (theirs.title, theirs.script) else None

    @property
    def argument(self) -> str:
        """What `--suite` takes to mean this suite."""
        if self.folder is None:
            return self.portable_argument
        return str(self.folder) if "/" in str(self.folder) else f"./{self.folder}"

    @property
    def portable_argument(self) -> str:
        """The same, with no path of this machine."""
        return self.name if self._namesake else f"./{self.name}"

    @property
    def judges_the_host(self) -> bool:
        return self._namesake is not None and self.manifest.script is None and self.folder is None

    @cached_property
    def spec_file(self) -> Spec:
        return Spec(self.files["spec.md"], self._origin("spec.md"))

    @property
    def spec(self) -> list[Clause]:
        return list(self.clauses.values())

    @property
    def clauses(self) -> dict[str, Clause]:
        return self.spec_file.clauses

    @property
    def claims(self) -> list[str]:
        """The parts of the spec that an implementation may leave out."""
        return sorted({clause.claim for clause in self.spec if clause.claim})

    def ships(self, case: Case) -> bool:
        """Whether hookproof itself has this very case."""
        return case.id not in self._foreign_ids

    @cached_property
    def _foreign_ids(self) -> set[str]:
        shipped = self._namesake.files if self._namesake else {}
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
        return Suite(self.name, files, self.folder)

    def sources(self) -> list[CaseSource]:
        names = self._case_files()
        return [CaseSource(self._origin(name), self.files[name], self._file(name)) for name in names]

    def cases(self, sets: Iterable[str] = ()) -> list[Case]:
        """The cases of these sets, or all."""
        names = [name for chosen in sets for name in self._set(chosen)]
        everything = self._case_files()
        in_a_set = [name for members in self.manifest.sets.values() for name in members]
        return [case for name in dict.fromkeys(names or in_a_set + everything) for case in self._file(name)]

    def _set(self, name: str) -> list[str]:
        if name not in self.manifest.sets:
            known = ", ".join(self.manifest.sets) or "none"
            raise HookproofError(f"the {self.name} suite has no set {name}; it has {known}")
        return self.manifest.sets[name]

    def _file(self, name: str) -> list[Case]:
        if name not in self._loaded:
            self._loaded[name] = load_cases(
                self.files[name], self._origin(name), self.name, self.manifest.outcome
            )
        return self._loaded[name]


def suite_names() -> list[str]:
    return sorted(manifest.parent.name for manifest in SUITES.glob("*/suite.toml"))


@cache
def shipped_suite(name: str) -> Suite:
    if name not in suite_names():
        raise HookproofError(f"no suite is named {name}; there are {', '.join(suite_names())}")
    return Suite(name, read_suite_files(SUITES / name))


def read_suite_files(folder: Path) -> dict[str, bytes]:
    """An implementation may share the folder, and editors and macOS leave hidden files there."""
    files = {}
    for path in sorted([*folder.glob("*.toml"), *folder.glob("spec.md")]):
        if path.name != "implementation.toml" and not path.name.startswith("."):
            files[path.name] = read_bytes(path)
    return files


def hook_suites() -> list[Suite]:
    """The suites that have a reference hook."""
    return [suite for suite in map(shipped_suite, suite_names()) if suite.manifest.script]
