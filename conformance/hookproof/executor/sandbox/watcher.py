"""The watcher decides on the system calls that a filter stops, and notes those that it refuses.

It reads a call's arguments before the kernel does, so it holds against mistakes, not against malice.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import select
import struct
import threading
from collections.abc import Callable
from typing import NamedTuple, NoReturn, Optional

from hookproof.executor import places, strays
from hookproof.executor.messages import Refusal
from hookproof.executor.sandbox import file_calls, seccomp, socket_calls, tracing
from hookproof.executor.sandbox.bounds import Bounds
from hookproof.executor.sandbox.seccomp import ASK, SystemCall, Trap

_MOST_REFUSALS = 20
_DESCRIPTOR = struct.Struct("i")
_UNREADABLE = (OSError, ValueError, OverflowError, struct.error)
Decide = Callable[[SystemCall, Bounds, list[Refusal]], Optional[int]]


class Watch(NamedTuple):
    """Of one launch. It fills while the launch runs."""

    bounds: Bounds
    refusals: list[Refusal]
    tracer: tracing.Tracer | None


class _Concern(NamedTuple):
    traps: tuple[Trap, ...]
    decide: Decide
    if_unreadable: int | None  # the error for a process that hides its memory


def _signal(call: SystemCall, bounds: Bounds, refusals: list[Refusal]) -> int | None:
    """A negative number is a process group, which is named after its first process, and -1 is everybody."""
    pid = abs(call.integer(0))
    is_gone = not os.path.exists(f"/proc/{pid}")
    if pid == 0 or is_gone or strays.is_descendant(pid):
        return None
    refusals.append(Refusal(action="signal", target="another process"))
    return errno.EPERM


_FILES = _Concern(file_calls.TRAPS, file_calls.decide, None)  # the kernel has the last word on these
_SOCKETS = _Concern(socket_calls.TRAPS, socket_calls.decide, errno.EACCES)
_SIGNALS = _Concern((Trap("kill", ASK, argument=1),), _signal, errno.EPERM)
_BY_CALL = {trap.call: concern for concern in (_FILES, _SOCKETS, _SIGNALS) for trap in concern.traps}
# These do the work of other calls, where a filter cannot see it. Programs manage without them.
_UNSEEN = tuple(Trap(call, seccomp.failing(errno.ENOSYS)) for call in ("openat2", "io_uring_setup"))

_watches: dict[int, Watch] = {}


def traps(is_traced: bool = False) -> tuple[Trap, ...]:
    wanted = (tracing.TRAPS if is_traced else ()) + _FILES.traps + _UNSEEN
    if not places.terms["allow_network"]:
        wanted += _SOCKETS.traps
    if places.terms["mechanism"] == "landlock":
        wanted += _SIGNALS.traps
    return wanted


def watch(listener: int, watched: Watch) -> None:
    seccomp.hand_over_directly(listener)
    _watches[listener] = watched
    os.write(begin(), _DESCRIPTOR.pack(listener))


@functools.cache
def begin() -> int:
    """Start the watcher's thread, if it is not running yet. Gives the pipe that takes new listeners to it."""
    news, for_the_watcher = os.pipe()
    threading.Thread(target=_keep_watch, args=(news,), daemon=True).start()
    return for_the_watcher


def _keep_watch(news: int) -> NoReturn:
    listeners = select.poll()  # behind an epoll, the kernel would not hand over directly
    listeners.register(news, select.POLLIN)
    while True:
        for listener, events in listeners.poll():
            if listener == news:
                (new,) = _DESCRIPTOR.unpack(os.read(news, _DESCRIPTOR.size))
                listeners.register(new, select.POLLIN)
            elif events & select.POLLIN:
                with contextlib.suppress(OSError):  # the process has gone meanwhile
                    call = seccomp.receive(listener)
                    seccomp.answer(listener, call, _decide(call, _watches[listener]))
            elif events & select.POLLHUP:  # its last process has ended
                listeners.unregister(listener)
                del _watches[listener]
                os.close(listener)


def _decide(call: SystemCall, watched: Watch) -> int | None:
    if watched.tracer:
        with contextlib.suppress(*_UNREADABLE):
            watched.tracer.note(call)
    if watched.bounds.place.log_names:
        try:
            tracing.note_a_look_at_a_log(call, watched.bounds.place)
        except _UNREADABLE:
            watched.bounds.place.journal.has_read_a_log = True
    concern, refusals = _BY_CALL.get(call.name), watched.refusals
    if concern is None or (concern is _FILES and not file_calls.may_change(call)):
        return None
    try:
        return concern.decide(call, watched.bounds, refusals)
    except _UNREADABLE:
        places.touch(watched.bounds.place.base)
        return concern.if_unreadable
    finally:
        if len(refusals) > _MOST_REFUSALS or (refusals and refusals[-1] in refusals[:-1]):
            refusals.pop()
