"""Decide on the system calls that reach a server, or become one."""

from __future__ import annotations

import errno
import os
import socket
import struct

from hookproof.executor.messages import Refusal
from hookproof.executor.sandbox.bounds import Bounds
from hookproof.executor.sandbox.file_calls import resolved
from hookproof.executor.sandbox.seccomp import ASK, SystemCall, Trap

TRAPS: tuple[Trap, ...] = (
    *(Trap(call, ASK) for call in ("connect", "bind", "listen", "sendmsg", "sendmmsg")),
    Trap("sendto", ASK, argument=5),  # only with an address
)
_NETLINK = 16  # questions to the kernel
_NAME_SERVER = 53
# The C library asks these about users and hosts by itself, and does without them.
_ASKED_IN_PASSING = ("/run/nscd/", "/var/run/nscd/", "/run/systemd/", "/var/lib/sss/", "/dev/log")


def decide(call: SystemCall, bounds: Bounds, refusals: list[Refusal]) -> int | None:
    """The error to fail with, or None."""
    if call.name == "listen":
        return _listen(call, bounds, refusals)
    address = _address(call)
    family = struct.unpack_from("H", address)[0] if len(address) >= 2 else socket.AF_UNSPEC
    if family in (socket.AF_UNSPEC, _NETLINK):
        return None
    if family == socket.AF_UNIX:
        return _socket_file(call, address[2:], bounds, refusals)
    if family in (socket.AF_INET, socket.AF_INET6):
        return None if call.name == "bind" else _network(call, family, address, bounds, refusals)
    return errno.EAFNOSUPPORT


def _address(call: SystemCall) -> bytes:
    if call.name in ("sendmsg", "sendmmsg"):
        place, size = struct.unpack("QI", call.read(call.arguments[1], 12))
    elif call.name == "sendto":
        place, size = call.arguments[4], call.integer(5)
    else:
        place, size = call.arguments[1], call.integer(2)
    return call.read(place, min(size, 128)) if place and size > 0 else b""


def _protocol(call: SystemCall) -> bytes:
    """Such as `TCPv6` or `UNIX-STREAM`."""
    return os.getxattr(f"/proc/{call.pid}/fd/{call.integer(0)}", "system.sockprotoname")


def _listen(call: SystemCall, bounds: Bounds, refusals: list[Refusal]) -> int | None:
    """Without a network of its own, a hook's port would be one of the user's machine."""
    if _protocol(call).startswith(b"UNIX"):
        return None
    if bounds.has_own_system:
        bounds.place.has_a_server = True
        refusals[:] = [one for one in refusals if not _is_loopback(one["target"])]  # it was waiting for this
        return None
    refusals.append(Refusal(action="listen", target="a port"))
    return errno.EACCES


def _socket_file(call: SystemCall, raw: bytes, bounds: Bounds, refusals: list[Refusal]) -> int | None:
    is_abstract = raw[:1] in (b"", b"\0")
    if is_abstract:
        name = "@" + os.fsdecode(raw.strip(b"\0"))
    else:
        name = resolved(call, os.fsdecode(raw.partition(b"\0")[0]))
    if call.name == "bind":
        return _bind(name, is_abstract, bounds, refusals)
    if name in bounds.place.sockets or not (is_abstract or os.path.exists(name)):
        return None
    if not name.startswith(_ASKED_IN_PASSING):
        refusals.append(Refusal(action="connect", target=name))
    return errno.ECONNREFUSED


def _bind(name: str, is_abstract: bool, bounds: Bounds, refusals: list[Refusal]) -> int | None:
    """A name becomes the hook's own only if it was free."""
    if not (is_abstract or bounds.may_write(name)):
        refusals.append(Refusal(action="write", target=name))
        return errno.EROFS
    if not (_is_bound(name) if is_abstract else os.path.lexists(name)):
        bounds.place.sockets.add(name)
        bounds.place.touched.add(name)
    return None


def _is_bound(abstract_name: str) -> bool:
    with open("/proc/net/unix", errors="surrogateescape") as table:
        return any(line.rstrip("@\n").endswith(f" {abstract_name}") for line in table)


def _network(
    call: SystemCall, family: int, address: bytes, bounds: Bounds, refusals: list[Refusal]
) -> int | None:
    (port,) = struct.unpack_from("!H", address, 2)
    if family == socket.AF_INET:
        target = f"{socket.inet_ntop(family, address[4:8])}:{port}"
    else:
        target = f"[{socket.inet_ntop(family, address[8:24])}]:{port}"
    if port == _NAME_SERVER:
        refusals.append(Refusal(action="resolve", target="a host name"))
        return errno.ENETUNREACH
    if not _is_loopback(target):
        refusals.append(Refusal(action="connect", target=target))
        return errno.ENETUNREACH
    if bounds.place.has_a_server or target in {f"127.0.0.1:{own}" for own in bounds.place.ports}:
        return None
    # To sort the addresses of `localhost`, the C library connects to each by UDP, and sends nothing.
    if not (call.name == "connect" and _protocol(call).startswith(b"UDP")):
        refusals.append(Refusal(action="connect", target=target))
    return errno.ECONNREFUSED


def _is_loopback(target: str) -> bool:
    return target.startswith(("127.", "0.0.0.0:", "[::1]", "[::]", "[::ffff:127."))
