"""Start a process, confined as the executor's terms say."""

from __future__ import annotations

import errno
import functools
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from hookproof.executor import places, strays
from hookproof.executor.messages import ExecutorError
from hookproof.executor.sandbox import kernel, landlock, seatbelt, seccomp, watcher
from hookproof.executor.sandbox.bounds import Bounds
from hookproof.executor.sandbox.seccomp import Trap
from hookproof.executor.sandbox.tracing import Tracer

T = TypeVar("T")


class Spawned(NamedTuple):
    process: subprocess.Popen[bytes]
    watch: watcher.Watch | None


def confined(base: str, argv: list[str], is_traced: bool = False, **options: Any) -> Spawned:
    mechanism = places.terms["mechanism"]
    if mechanism in ("none", "seatbelt") or places.terms["allow_network"] or not can_watch():
        places.touch(base)  # nobody sees what it writes, or which socket files it makes
    if mechanism == "seatbelt":
        argv = seatbelt.command(Bounds(base), [options.pop("executable", argv[0]), *argv[1:]])
    if mechanism in ("none", "seatbelt") or (mechanism == "container" and not can_watch()):
        return Spawned(subprocess.Popen(argv, **options), None)
    bounds, is_watched = Bounds(base), can_watch()
    tracer = Tracer(bounds, options["env"].get("PATH", "")) if is_traced else None
    stops_looks = is_traced or bool(bounds.place.log_names)
    if stops_looks and sys.version_info < (3, 11, 5):
        options["preexec_fn"] = int  # no vfork, during which these hold the lock that the watcher needs

    def restrict_and_start() -> Spawned:
        try:
            listener = _restrict(bounds, watcher.traps(stops_looks) if is_watched else None)
        except OSError as error:
            raise ExecutorError(f"cannot confine the launch: {error.strerror}") from None
        if listener is None:
            return Spawned(subprocess.Popen(argv, **options), None)
        watch = watcher.Watch(bounds, [], tracer)
        watcher.watch(listener, watch)
        return Spawned(subprocess.Popen(argv, **options), watch)

    return _in_a_thread(restrict_and_start)


@functools.cache
def can_watch() -> bool:
    """A watcher needs /proc, and a process can have only one."""

    def attempt() -> None:
        kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
        listener = seccomp.install(watcher.traps())
        assert listener is not None
        os.close(listener)

    if not strays.can_find():
        return False
    try:
        _in_a_thread(attempt)
    except OSError:
        return False
    watcher.begin()  # now, since a thread that a restricted thread starts is restricted too
    return True


def _restrict(bounds: Bounds, for_the_watcher: tuple[Trap, ...] | None) -> int | None:
    terms = places.terms
    kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
    version = 0 if terms["mechanism"] == "container" else landlock.abi(terms["landlock_abi"])
    if version >= landlock.OLDEST_ABI:
        landlock.restrict(version, bounds.writable, keep_signals_in=not bounds.has_own_system)
    elif not bounds.has_own_system:
        raise OSError(errno.ENOSYS, "this kernel has no Landlock, or one from before Linux 5.19")
    return seccomp.install(for_the_watcher or _blind_traps(bounds, version))


def _blind_traps(bounds: Bounds, version: int) -> tuple[Trap, ...]:
    """With nobody to look at an address or a path, the whole call has to go."""
    refuse = seccomp.failing(errno.EACCES)
    traps = [Trap("io_uring_setup", seccomp.failing(errno.ENOSYS))]
    if not bounds.has_own_system and version < landlock.TRUNCATION_ABI:
        traps.append(Trap("truncate", refuse))
    if not places.terms["allow_network"]:
        # Its own network leaves only socket files to refuse. The internet's families have even numbers.
        families = socket.AF_UNIX if bounds.has_own_system else 0xFF
        traps.append(Trap("socket", refuse, argument=0, bits=families))
    return tuple(traps)


def _in_a_thread(work: Callable[[], T]) -> T:
    """Landlock and seccomp bind a thread for good, so each use gets a new one."""
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    if errors:
        raise errors[0]
    return results[0]
