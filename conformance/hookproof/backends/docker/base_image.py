"""Make a base image where none can be pulled: Debian's packages, with conda-forge's Node.js and Python.

Packages are only downloaded and unpacked, so this needs no privileges and installs nothing on this machine.
"""

import io
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hookproof.util.errors import HookproofError

_DEBIAN = ("?essential", "bash", "busybox", "dash", "git", "jq", "mawk", "perl", "procps")
NODE_VERSION = 22
_NODE = f"nodejs={NODE_VERSION}"
_UNUSED = re.compile(r"usr/share/(doc|info|locale|man)/|opt/\w+/(conda-meta|include|share)/|.*\.a$")
# What the packages' installation scripts would have made.
_FILES = {"etc/passwd": "root:x:0:0::/root:/bin/sh\n", "etc/group": "root:x:0:\n"}
_MERGED = ("bin", "sbin", "lib", "lib64")
_LINKS = {
    **{folder: f"usr/{folder}" for folder in _MERGED},
    "usr/bin/awk": "mawk",
    "usr/bin/which": "which.debianutils",
    **{f"usr/local/bin/{name}": f"/opt/node/bin/{name}" for name in ("node", "npm", "npx")},
    **{f"usr/local/bin/{name}": f"/opt/python/bin/{name}" for name in ("python", "python3")},
}
SYSTEM_SETTINGS = ["ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
RECIPE = (_DEBIAN, _NODE, _UNUSED.pattern, _FILES, _LINKS, SYSTEM_SETTINGS)

# This machine's sources, keys and proxies, with a state of our own in which nothing is installed yet.
_APT_SETTINGS = """
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
Dir::State "{folder}"; Dir::State::status "{folder}/status"; Dir::Cache "{folder}";
APT::Install-Recommends "false"; APT::Sandbox::User "root"; Acquire::Languages "none";
"""


@contextmanager
def system_archive() -> Iterator[str]:
    """The path of a root file system that has everything but Python."""
    with _workshop() as folder:
        with tarfile.open(folder / "root.tar", "w") as archive:
            taken = {"", *_FILES, *_LINKS}
            for package in _download_packages(folder):
                _add_package(archive, package, taken)
            _add_from_conda(archive, folder, _NODE, "opt/node")
            for name, text in _FILES.items():
                _add_text(archive, name, text)
            for name, target in _LINKS.items():
                link = tarfile.TarInfo(name)
                link.type, link.linkname = tarfile.SYMTYPE, target
                archive.addfile(link)
        yield str(folder / "root.tar")


@contextmanager
def python_context(python: str, on: str) -> Iterator[IO[bytes]]:
    """A build context that adds this Python to an image."""
    with _workshop() as folder:
        with tarfile.open(folder / "context.tar", "w") as archive:
            _add_text(archive, "Dockerfile", f"FROM {on}\nCOPY opt /opt\n")
            _add_from_conda(archive, folder, f"python={python}", "opt/python")
        with (folder / "context.tar").open("rb") as context:
            yield context


@contextmanager
def _workshop() -> Iterator[Path]:
    if missing := [tool for tool in ("apt-get", "dpkg-deb", "micromamba") if not shutil.which(tool)]:
        raise HookproofError(f"that needs {' and '.join(missing)} on the PATH")
    with tempfile.TemporaryDirectory(prefix="hookproof-base-") as folder:
        yield Path(folder)


def _download_packages(folder: Path) -> list[Path]:
    for name in ("lists", "archives"):
        (folder / name / "partial").mkdir(parents=True)
    (folder / "status").touch()
    (folder / "apt.conf").write_text(_APT_SETTINGS.format(folder=folder))
    apt = ("apt-get", "-qq", "--config-file", str(folder / "apt.conf"))
    _run(*apt, "update", check=False)  # a source that fails may be one that we do not need
    _run(*apt, "install", "--download-only", *_DEBIAN)
    return sorted(folder.glob("archives/*.deb"))


def _add_package(archive: tarfile.TarFile, package: Path, taken: set[str]) -> None:
    with tarfile.open(fileobj=io.BytesIO(_run("dpkg-deb", "--fsys-tarfile", str(package)))) as contents:
        for member in contents:
            member.name = _merged(member.name)
            if member.islnk():
                member.linkname = _merged(member.linkname)
            # A link from /bin to /usr/bin, or the other way, would now point at itself.
            circular = member.issym() and _merged(member.linkname) == member.name
            if member.name not in taken and not circular and not _UNUSED.match(member.name):
                taken.add(member.name)
                member.pax_headers = {}
                archive.addfile(member, contents.extractfile(member) if member.isreg() else None)


def _merged(name: str) -> str:
    name = name.removeprefix(".").lstrip("/")
    return f"usr/{name}" if name.partition("/")[0] in _MERGED else name


def _add_from_conda(archive: tarfile.TarFile, folder: Path, package: str, place: str) -> None:
    def as_installed(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        member.mode = 0o755 if member.mode & 0o100 else 0o644  # whatever the caller's umask is
        return None if _UNUSED.match(member.name) else member

    _run(
        *("micromamba", "create", "--quiet", "--yes", "--root-prefix", str(folder / "mamba")),
        *("--prefix", str(folder / "prefix"), "--relocate-prefix", f"/{place}"),
        *("--override-channels", "--channel", "conda-forge", package),
    )
    archive.add(folder / "prefix", place, filter=as_installed)


def _add_text(archive: tarfile.TarFile, name: str, text: str) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(text)
    archive.addfile(member, io.BytesIO(text.encode()))


def _run(*command: str, check: bool = True) -> bytes:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if check and done.returncode:
        raise HookproofError(f"{command[0]} failed: {done.stderr.decode(errors='replace').strip()[-2000:]}")
    return done.stdout
