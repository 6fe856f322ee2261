"""What kind of system a cell is on. The kernel's version is left out: a container has its host's."""

from __future__ import annotations

import os
import re

# bash and BusyBox hold their versions as text, so no launch is needed.
_VERSION = re.compile(rb"(?:@\(#\)Bash version |BusyBox v)(\d[\d.]*)")
_DEBIAN_DASH = ("/bin/dash", "/usr/bin/dash")


def describe(shell: str) -> dict[str, str]:
    return {"os": _os(), "architecture": os.uname().machine, "shell_version": _version(shell)}


def _os() -> str:
    release = _read("/etc/os-release") or _read("/usr/lib/os-release")
    values = dict(re.findall(r"""^(\w+)=["']?([\w.-]+)""", release.decode(errors="replace"), re.MULTILINE))
    words = [os.uname().sysname.lower(), values.get("ID"), values.get("VERSION_ID")]
    return " ".join(filter(None, words))


def _version(shell: str) -> str:
    program = _read(shell)
    found = _VERSION.search(program)
    if found is None and os.path.realpath(shell) in _DEBIAN_DASH:  # dash has no version but its package's
        packages = _read("/var/lib/dpkg/status")
        found = re.search(rb"\nPackage: dash\n(?:.+\n)*?Version: ([\w.:+~-]+)", packages)
    if found is None:
        import hashlib

        return f"sha256:{hashlib.sha256(program).hexdigest()[:12]}"
    return found[1].decode()


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
