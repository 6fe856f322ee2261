"""Set up a cell: a scratch folder, and a PATH on which `sh` and `python3` are the cell's."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from typing import TypedDict

from hookproof.executor import strays, tree
from hookproof.executor.messages import Entry, ExecutorError


class Setup(TypedDict):
    scratch: str
    shell: str
    env: dict[str, str]


def prepare(shell: str | None, python: str | None, optimized: bool) -> Setup:
    """None stands for `/bin/sh`, and for the `python3` on the PATH."""
    path = os.pathsep.join(os.path.abspath(folder) for folder in os.get_exec_path())
    shell_path, python_path = find_program(shell or "/bin/sh"), find_program(python or "python3")
    scratch = os.path.join(_neutral_folder(), f"hookproof-{os.urandom(5).hex()}")
    os.mkdir(scratch, 0o700)
    links = {"bin/sh": shell_path, "bin/python3": python_path}
    environment = os.path.dirname(os.path.dirname(python_path))
    if os.path.exists(f"{environment}/pyvenv.cfg"):  # Python finds these beside the link, not its target
        links.update({name: f"{environment}/{name}" for name in ("pyvenv.cfg", "lib", "lib64")})
    # Where there is a second file system, a case can show that a rename does not reach across.
    if os.access("/dev/shm", os.W_OK):
        links["other-disk"] = _other_disk(scratch)
    os.mkdir(links.get("other-disk", f"{scratch}/other-disk"), 0o700)
    entries = {f"{scratch}/{name}": Entry(kind="link", target=target) for name, target in links.items()}
    env = {"PATH": f"{scratch}/bin{os.pathsep}{path}", "LC_ALL": "C.UTF-8"}
    if optimized:
        # `python3 -I` ignores PYTHONOPTIMIZE, so the flag is passed as well.
        wrapper = f'#!/bin/sh\nexec {shlex.quote(scratch)}/bin/python3 -O "$@"\n'
        entries[f"{scratch}/optimized/python3"] = Entry(content=[(wrapper, 1)], mode=0o755)
        env.update(PATH=f"{scratch}/optimized{os.pathsep}{env['PATH']}", PYTHONOPTIMIZE="1")
    tree.write(scratch, entries)
    return Setup(scratch=scratch, shell=shell_path, env=env)


def dispose(scratch: str, keep: bool) -> None:
    strays.kill(scratch)
    tree.discard(_other_disk(scratch))
    if not keep:
        tree.discard(scratch)


def _other_disk(scratch: str) -> str:
    return f"/dev/shm/{os.path.basename(scratch)}-other"


def find_program(program: str) -> str:
    found = shutil.which(program)
    if found is None:
        raise ExecutorError(f"{program} is not installed, or not on the PATH")
    return os.path.abspath(found)


def _neutral_folder() -> str:
    """A temporary folder with no special characters, and with no project above it for a hook to find."""
    for candidate in (os.environ.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp"):
        folder = os.path.realpath(candidate)
        if (
            re.fullmatch(r"[\w./-]+", folder, re.ASCII)
            and os.access(folder, os.W_OK)
            and not _in_project(folder)
        ):
            return folder
    raise ExecutorError("no usable temporary folder: set TMPDIR to a plainly named one outside any project")


def _in_project(folder: str) -> bool:
    if any(os.path.lexists(os.path.join(folder, marker)) for marker in (".git", ".claude")):
        return True
    return folder != "/" and _in_project(os.path.dirname(folder))
