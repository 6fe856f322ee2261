"""Set up a cell: a scratch folder, and a PATH on which `sh` and `python3` are the cell's."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from typing import TypedDict

from hookproof.executor import places, tree
from hookproof.executor.messages import NESTED, Entry, ExecutorError


class Setup(TypedDict):
    scratch: str
    shell: str
    env: dict[str, str]


def prepare(shell: str | None, python: str | None, optimized: bool) -> Setup:
    """None stands for `/bin/sh`, and for the `python3` on the PATH."""
    path = os.pathsep.join(os.path.abspath(folder) for folder in os.get_exec_path())
    shell_path, python_path = find_program(program_for(shell or "/bin/sh")), find_program(python or "python3")
    scratch = f"{places.terms['folder']}/{os.urandom(3).hex()}"
    links = {"bin/sh": shell_path, "bin/python3": python_path}
    if shell == "ash":  # where it is /bin/sh, sed, grep and the rest are BusyBox's too
        links.update({f"bin/{tool}": shell_path for tool in _tools_of(shell_path)})
    environment = os.path.dirname(os.path.dirname(python_path))
    if os.path.exists(f"{environment}/pyvenv.cfg"):  # Python finds these beside the link, not its target
        links.update({name: f"{environment}/{name}" for name in ("pyvenv.cfg", "lib", "lib64")})
    if second_disk := places.terms["second_disk"]:  # a case can show that a rename does not reach across
        links["other-disk"] = second_disk
    entries = {f"{scratch}/{name}": Entry(kind="link", target=target) for name, target in links.items()}
    entries[f"{scratch}/bin/{NESTED}"] = Entry()
    env = {"PATH": f"{scratch}/bin{os.pathsep}{path}", "LC_ALL": "C.UTF-8", NESTED: "1"}
    if optimized:
        # `python3 -I` ignores PYTHONOPTIMIZE, so the flag is passed as well.
        wrapper = f'#!/bin/sh\nexec {shlex.quote(scratch)}/bin/python3 -O "$@"\n'
        entries[f"{scratch}/optimized/python3"] = Entry(content=[(wrapper, 1)], mode=0o755)
        env.update(PATH=f"{scratch}/optimized{os.pathsep}{env['PATH']}", PYTHONOPTIMIZE="1")
    tree.write(scratch, entries)
    return Setup(scratch=scratch, shell=shell_path, env=env)


def program_for(shell: str) -> str:
    """Not `ash`, which on Debian is a name of dash."""
    return "busybox" if shell == "ash" else shell


def _tools_of(busybox: str) -> list[str]:
    listed = subprocess.run([busybox, "--list"], capture_output=True, text=True, check=False)
    if listed.returncode != 0:
        raise ExecutorError(f"{busybox} does not list its tools: {listed.stderr.strip()}")
    return listed.stdout.split()


def is_bin_sh(shell: str) -> bool:
    return os.path.samefile(shell, "/bin/sh")


def find_program(program: str) -> str:
    found = shutil.which(program)
    if found is None:
        raise ExecutorError(f"{program} is not installed, or not on the PATH")
    return os.path.abspath(found)
