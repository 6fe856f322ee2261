"""Seccomp filters: stop chosen system calls, to refuse them or to have a watcher decide."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import functools
import os
import struct
from typing import NamedTuple

from hookproof.executor.sandbox import kernel

# The number of each call on x86-64, and on 64-bit Arm, which lacks the older ones.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "stat": (4, None),
    "lstat": (6, None),
    "newfstatat": (262, 79),
    "statx": (332, 291),
    "access": (21, None),
    "faccessat": (269, 48),
    "faccessat2": (439, 439),
    "execve": (59, 221),
    "creat": (85, None),
    "truncate": (76, 45),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "link": (86, None),
    "linkat": (265, 37),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "rmdir": (84, None),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "socket": (41, 198),
    "connect": (42, 203),
    "bind": (49, 200),
    "listen": (50, 201),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "kill": (62, 129),
    "io_uring_setup": (425, 425),
    "seccomp": (317, 277),
}
# Each processor's column above, and the kernel's name for it.
_PROCESSORS = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

ASK = 0x7FC00000  # the watcher
_ALLOW, _FAIL = 0x7FFF0000, 0x50000
_LOAD, _RETURN, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT = 0x20, 0x06, 0x15, 0x35, 0x45
_NUMBER_AT, _PROCESSOR_AT, _ARGUMENTS_AT = 0, 4, 16
_OTHER_CONVENTION = 0x40000000  # x32
_SET_FILTER = 1
_KEEP_SPECULATION, _NEW_LISTENER, _WAIT_UNDISTURBED = 4, 8, 32
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_WAKE_ON_THIS_PROCESSOR = 1
_GO_ON = 1
_LONGEST_PATH = 4096
_NOTICE = struct.Struct("QIIiIQ6Q")


class Trap(NamedTuple):
    """What happens on a call. With an argument, only if that has one of the bits. A call's first counts."""

    call: str
    action: int
    argument: int | None = None
    bits: int = 0xFFFFFFFF
    unless: bool = False  # only if it has none of them


class SystemCall(NamedTuple):
    """A system call that waits for the watcher."""

    id: int
    pid: int
    name: str
    arguments: tuple[int, ...]

    def integer(self, position: int) -> int:
        value: int = struct.unpack("i4x", struct.pack("Q", self.arguments[position]))[0]
        return value

    def text(self, address: int) -> str:
        return os.fsdecode(self.read(address, _LONGEST_PATH).partition(b"\0")[0]) if address else ""

    def read(self, address: int, size: int) -> bytes:
        memory = os.open(f"{self.pid}/mem", os.O_RDONLY, dir_fd=_processes())
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)


@functools.cache
def _processes() -> int:
    """A path from here is quicker to follow than one from the root, which in a container may be FUSE."""
    return os.open("/proc", os.O_RDONLY | os.O_DIRECTORY)


def failing(number: int) -> int:
    return _FAIL | number


def install(traps: tuple[Trap, ...]) -> int | None:
    """Filter the calling thread and all that it starts. If a trap asks, gives the descriptor to listen on."""
    code = _compiled(traps)
    program = struct.pack("HP", len(code) // 8, kernel.address_of(code))
    seccomp = _numbers()["seccomp"]
    if all(trap.action != ASK for trap in traps):
        kernel.syscall(seccomp, _SET_FILTER, _KEEP_SPECULATION, program)
        return None
    flags = _KEEP_SPECULATION | _NEW_LISTENER
    with contextlib.suppress(OSError):  # before Linux 5.19
        return kernel.syscall(seccomp, _SET_FILTER, flags | _WAIT_UNDISTURBED, program)
    return kernel.syscall(seccomp, _SET_FILTER, flags, program)


def hand_over_directly(listener: int) -> None:
    """The caller and the watcher take turns, so neither need wait for another processor to wake up."""
    with contextlib.suppress(OSError):  # before Linux 6.6
        fcntl.ioctl(listener, _SET_FLAGS, _WAKE_ON_THIS_PROCESSOR)


def receive(listener: int) -> SystemCall:
    notice = bytearray(_NOTICE.size)
    fcntl.ioctl(listener, _RECEIVE, notice)
    identity, pid, _, number, _, _, *arguments = _NOTICE.unpack(notice)
    return SystemCall(identity, pid, _names()[number], tuple(arguments))


def answer(listener: int, call: SystemCall, error: int | None) -> None:
    """Let the call go on, or have it fail."""
    reply = struct.pack("QqiI", call.id, 0, -(error or 0), _GO_ON if error is None else 0)
    fcntl.ioctl(listener, _SEND, bytearray(reply))


def _processor() -> tuple[int, int]:
    name = os.uname().machine
    if name not in _PROCESSORS:
        raise OSError(errno.ENOSYS, f"no seccomp filter is written for {name}")
    return _PROCESSORS[name]


@functools.cache
def _numbers() -> dict[str, int]:
    column = _processor()[0]
    return {name: number for name, numbers in _NUMBERS.items() if (number := numbers[column]) is not None}


@functools.cache
def _names() -> dict[int, str]:
    return {number: name for name, number in _numbers().items()}


@functools.cache
def _compiled(traps: tuple[Trap, ...]) -> bytes:
    """Each instruction is an operation, the jumps if it holds and if not, and an operand."""
    unknown = (_RETURN, 0, 0, failing(errno.ENOSYS))  # other conventions number their calls differently
    code = [(_LOAD, 0, 0, _PROCESSOR_AT), (_IF_EQUAL, 1, 0, _processor()[1]), unknown]
    code += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _OTHER_CONVENTION), unknown]
    for trap in traps:
        if trap.call not in _numbers():
            continue
        body = [(_RETURN, 0, 0, trap.action)]
        if trap.argument is not None:
            jumps = (1, 0) if trap.unless else (0, 1)
            test = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * trap.argument), (_IF_ANY_BIT, *jumps, trap.bits)]
            body = [*test, *body, (_RETURN, 0, 0, _ALLOW)]
        code += [(_IF_EQUAL, 0, len(body), _numbers()[trap.call]), *body]
    code.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code)
