"""Executors on this machine, confined by one mechanism or by none."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Literal

from hookproof.backends.backend import Cell, Executor, Provides, Request, fits
from hookproof.backends.local.keeper import Keeper
from hookproof.backends.pool import Pool
from hookproof.executor import cell_setup, strays
from hookproof.executor.cell_setup import Setup
from hookproof.executor.messages import Mechanism, Terms
from hookproof.util.errors import HookproofError


class LocalBackend:
    recorded_as: Literal["local", "container"] = "local"

    def __init__(self, keeper: Keeper, request: Request, mechanism: Mechanism, description: str) -> None:
        self.description = description
        self.provides = Provides(
            overlays=mechanism == "namespaces",
            refuses_network=mechanism != "none" and not request.flags.allow_network,
            process_list=strays.can_find(),
            second_disk=keeper.second_disk is not None,
        )
        self._keeper, self._request = keeper, request
        self._started: list[Executor] = []
        self._usual = self._for_other_owners = self._pool(mechanism)
        # Where all workspaces can write to one real folder, their cases would meet there.
        must_take_turns = request.flags.allow_write or (mechanism == "none" and request.needs.own_tmp)
        self._turn = threading.Lock() if must_take_turns else nullcontext()

    def _pool(self, mechanism: Mechanism, prove: Callable[[Executor], None] | None = None) -> Pool:
        terms = Terms(
            mechanism=mechanism,
            folder="",  # the keeper gives these two
            second_disk=None,
            is_shared=False,
            allow_network=self._request.flags.allow_network,
            allow_write=list(self._request.flags.allow_write),
            landlock_abi=landlock_limit(),
        )

        def start() -> Executor:
            executor = self._keeper.fork(terms)
            self._started.append(executor)
            if prove:
                prove(executor)
            return executor

        return Pool(start, most=max(self._request.flags.workers, 2))

    def confine_other_owners_by(self, mechanism: Mechanism, prove: Callable[[Executor], None]) -> None:
        self._for_other_owners = self._pool(mechanism, prove)

    @contextmanager
    def lease(self, cell: Cell, other_owners: bool = False) -> Iterator[Executor]:
        pool = self._for_other_owners if other_owners else self._usual
        with self._turn, pool.lease() as executor:
            yield executor

    def set_up(self, executor: Executor, cell: Cell) -> Setup:
        usual = sys.executable if self._request.needs.uses_our_python else None
        python = _find_python(cell.python) if cell.python else usual
        return executor.call(cell_setup.prepare, cell.shell, python, cell.mode == "optimized")

    def interrupt(self) -> None:
        for pool in {self._usual, self._for_other_owners}:
            pool.interrupt()

    def close_executors(self) -> None:
        for executor in self._started:
            executor.close()

    def close(self) -> None:
        self.close_executors()
        self._keeper.close()


def landlock_limit() -> int | None:
    """For seeing how an older kernel would do."""
    given = os.environ.get("HOOKPROOF_LANDLOCK_ABI", "")
    return int(given) if given.isdecimal() else None


@cache
def _find_python(wanted: str) -> str:
    if fits(wanted, "{}.{}.{}".format(*sys.version_info)):
        return sys.executable
    from python_discovery import get_interpreter

    found = get_interpreter(wanted)
    if found is None and (installed := _of_pyenv(wanted)):
        found = get_interpreter(installed)
    if found is None or found.executable is None:
        raise HookproofError(f"Python {wanted} is not installed here; --containers can provide it")
    return found.executable


def _of_pyenv(wanted: str) -> list[str]:
    """The newest first. Its shims on the PATH lead only to the versions that are active."""
    root = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    pythons = {}
    for python in root.glob("versions/*/bin/python3"):
        version = python.parents[1].name
        if re.fullmatch(r"\d+\.\d+\.\d+", version) and fits(wanted, version):
            pythons[int(version.rpartition(".")[2])] = str(python)
    return [pythons[patch] for patch in sorted(pythons, reverse=True)]
