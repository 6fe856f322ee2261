"""Find a sandbox that holds on this machine."""

import os
import sys
from contextlib import ExitStack
from functools import partial

from msgspec.structs import replace

from hookproof.backends.backend import Backend, Request
from hookproof.backends.local.escape_attempt import prove
from hookproof.backends.local.keeper import Keeper, UnavailableError, new_keeper
from hookproof.backends.local.local_backend import LocalBackend, landlock_limit
from hookproof.executor.messages import Mechanism
from hookproof.executor.sandbox import landlock, spawn
from hookproof.util.errors import HookproofError

_UNCONFINED = "none, so hooks run as you"


def open_unconfined(request: Request) -> Backend:
    return LocalBackend(new_keeper(), request, "none", _UNCONFINED)


def open_sandbox(request: Request) -> Backend:
    """The strongest mechanism that proves itself. Only hookproof's own hooks may do without one."""
    keeper, causes = new_keeper(), []
    with ExitStack() as cleanup:
        cleanup.callback(keeper.close)
        for mechanism in _mechanisms():
            try:
                backend = _proven(keeper, request, mechanism)
                break
            except UnavailableError as cause:
                causes.append(f"{mechanism}: {cause}")
        else:
            if not request.needs.may_run_unconfined:
                raise HookproofError(
                    f"no sandbox holds on this machine ({'; '.join(causes)}), so no hook was run. "
                    "Give --containers, or --no-sandbox to run the hooks as you, on a copy"
                )
            backend = LocalBackend(
                keeper, request, "none", "none holds here, so our own hooks run unconfined"
            )
        cleanup.pop_all()
    return backend


def _mechanisms() -> list[Mechanism]:
    return ["namespaces", "landlock"] if sys.platform == "linux" else ["seatbelt"]


def _proven(keeper: Keeper, request: Request, mechanism: Mechanism) -> LocalBackend:
    backend = LocalBackend(keeper, request, mechanism, _description(mechanism, request))
    with ExitStack() as cleanup:
        cleanup.callback(backend.close_executors)
        with backend.lease(request.cells[0]) as executor:
            prove(executor, request)
            if mechanism == "landlock" and not (
                request.flags.allow_network or executor.call(spawn.can_watch)
            ):
                backend.provides = replace(backend.provides, own_servers=False)
        cleanup.pop_all()
    # In their namespaces an ordinary user has one group, so nothing could belong to another.
    if mechanism == "namespaces" and os.geteuid() != 0 and _landlock_version() >= landlock.OLDEST_ABI:
        backend.confine_other_owners_by("landlock", partial(prove, request=request))
    return backend


def _landlock_version() -> int:
    return landlock.abi(landlock_limit())


def _description(mechanism: Mechanism, request: Request) -> str:
    name = "sandbox-exec" if mechanism == "seatbelt" else mechanism
    parts = [f"Landlock ABI {_landlock_version()}" if mechanism == "landlock" else name]
    if request.flags.allow_network:
        parts.append("with the network")
    if request.flags.allow_write:
        parts.append(f"writing to {', '.join(request.flags.allow_write)}")
    return ", ".join(parts)
