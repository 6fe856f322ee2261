"""Lend out throw-away copies of a user's project or plugin, one for each worker."""

import json
import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from hookproof.box import Box
from hookproof.cases.case import Case
from hookproof.errors import HookproofError
from hookproof.executor import copies
from hookproof.executor.cell import Setup
from hookproof.executor.messages import Change
from hookproof.files import read_text
from hookproof.host.documents import MANIFEST
from hookproof.plan import NewBox, StartOver

PLUGIN = "<plugin>"
PATH_KEYS = ("file_path", "notebook_path")
_LOGIN = {"USER": "user", "LOGNAME": "user", "SHELL": "/bin/bash", "TERM": "dumb"}
_HOOK_FOLDERS = (".claude/hooks", "hooks", "scripts")


class _Pool:
    """The copies in one cell. Once one would be large, the workers take turns with it."""

    def __init__(self) -> None:
        self.idle: list[str] = []
        self.turns: threading.Lock | None = None


class _CopyBox(Box):
    """Looks for changes only if the case asks about them, and without tripping the copy's wires."""

    watched = True

    def mark(self) -> None:
        if self.watched:
            with self._unnoticed():
                super().mark()

    def changes(self, also: Iterable[str] = ()) -> dict[str, Change]:
        if not self.watched:
            return {}
        with self._unnoticed():
            return super().changes(also)

    @contextmanager
    def _unnoticed(self) -> Iterator[None]:
        self.machine.call(copies.look, self.base)
        yield
        self.machine.call(copies.arm, self.base)


class Copies:
    """A plugin is copied beside an empty project: as `installed`, into a folder named after its version."""

    def __init__(self, folder: Path, installed: bool = True, is_plugin: bool | None = None) -> None:
        if not folder.is_dir():
            raise HookproofError(f"{folder}: no such folder")
        self.folder = folder.resolve()
        self.spellings = list(dict.fromkeys([str(self.folder), os.path.abspath(folder)]))
        self.is_plugin = (folder / MANIFEST).is_file() if is_plugin is None else is_plugin
        self.name = self.folder.name or "project"
        self._version = f"/{_version(folder)}" if self.is_plugin and installed else ""
        self._pools: dict[str, _Pool] = {}

    @property
    def shared(self) -> Sequence[Path]:
        return [self.folder]

    def relative(self, file: str | Path) -> str:
        return min((os.path.relpath(file, spelling) for spelling in self.spellings), key=len)

    @contextmanager
    def lend(self, new_box: NewBox, case: Case) -> Iterator[Box]:
        fresh = new_box(self.name)
        pool = self._pools.setdefault(fresh.setup["scratch"], _Pool())
        turns = pool.turns
        with turns or nullcontext():
            idle = pool.idle
            box = self._take(fresh, idle, case)
            try:
                yield box
            finally:
                self._give_back(box, pool, idle, may_be_large=turns is not None)

    def _top(self, base: str, name: str) -> str:
        return f"{base}/plugins/{name}{self._version}" if self.is_plugin else f"{base}/work/{name}"

    def _take(self, fresh: Box, idle: list[str], case: Case) -> Box:
        machine = fresh.machine
        try:
            base = idle.pop()
        except IndexError:
            base = fresh.base
            source = machine.path(self.folder)
            machine.call(copies.create, base, source, self._top(base, self.name), self.spellings)
        root = case.root or ("project" if self.is_plugin else self.name)
        box = _CopyBox(machine, self._setup(fresh.setup), base, root, fresh.timeout)
        box.watched = _asks_about_files(case)
        box.aliases["<session>"] = _new_session_id()  # hooks keep state in /tmp under this name
        top = self._top(base, case.root or self.name)
        if self.is_plugin:
            box.names = {PLUGIN: top, **box.names}
        cwds = [os.path.normpath(box.locate(step.cwd)) for step in case.steps]
        named = [*cwds, *map(box.locate, _named_files(case))]
        needed = [path.removeprefix(f"{top}/") for path in named if path.startswith(f"{top}/")]
        folders = [box.root, *(cwd for cwd in cwds if cwd.startswith(f"{base}/"))]
        machine.call(copies.take, base, top, folders, [*_HOOK_FOLDERS, *needed])
        return box

    def _setup(self, setup: Setup) -> Setup:
        env = _LOGIN | setup["env"]
        # If the project's own virtual environment is active, it would write byte code into the user's tree.
        if str(self.folder) in env["PATH"]:
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        return {**setup, "env": env}

    def _give_back(self, box: Box, pool: _Pool, idle: list[str], may_be_large: bool) -> None:
        outcome = box.machine.call(copies.give_back, box.base, may_be_large, box.kept)
        if outcome == "too-large" and pool.turns is None:
            pool.idle, pool.turns = [], threading.Lock()
        if outcome != "kept":
            idle.append(box.base)
        if outcome in ("grown", "too-large"):
            raise StartOver


def _new_session_id() -> str:
    return f"{os.urandom(4).hex()}-0000-4000-8000-{os.urandom(6).hex()}"


def _version(plugin: Path) -> str:
    with suppress(HookproofError, ValueError, RecursionError, LookupError, TypeError):
        version: str = json.loads(read_text(plugin / MANIFEST))["version"]
        if re.fullmatch(r"\w[\w.+-]{0,50}", version):
            return version
    return "1.0.0"


def _asks_about_files(case: Case) -> bool:
    return any(
        checks.files is not None or checks.other_files is not None
        for step in case.steps
        for expect in step.expect
        for checks in (expect, *expect.when)
    )


def _named_files(case: Case) -> Iterator[str]:
    for step in case.steps:
        yield from step.files
        yield from (path for key in PATH_KEYS if isinstance(path := step.input.get(key), str))
        yield from (path for expect in step.expect for path in expect.files or ())
