"""A cell's container: no network, no privileges, nothing to write to but memory."""

import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import cast

import docker
from docker.errors import APIError, DockerException
from docker.types import LogConfig, Mount

from hookproof.cells import Cell
from hookproof.executor import export, tree
from hookproof.executor.messages import Entry
from hookproof.machines.channel import Channel
from hookproof.machines.engine import LABEL, connect, explained
from hookproof.machines.images import cell_image
from hookproof.machines.machine import P, R
from hookproof.machines.mounts import read_only_mounts
from hookproof.paths import PACKAGE

MEMORY = "8g"
SCRATCH = "6g"  # for /tmp, out of that memory
PROCESSES = 4096  # threads count too
_USER, _OTHER_GROUP = "4242", "4343"
_LIBRARY = "/hookproof/lib"
_SERVE = f"""import sys
if sys.version_info < (3, 9):
    sys.exit("its python3 is %d.%d, and 3.9 or later is needed" % sys.version_info[:2])
sys.path.insert(0, "{_LIBRARY}")
from hookproof.executor.serve import main
main()"""
_ABANDONED_AFTER = 600  # seconds


class Container:
    def __init__(self, channel: Channel, places: dict[Path, str]) -> None:
        self._channel, self._places = channel, places

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return cast(R, self._channel.call(function, args, kwargs))

    def path(self, shared: Path) -> str:
        nearest = next(path for path in (shared, *shared.parents) if path in self._places)
        return str(self._places[nearest] / shared.relative_to(nearest))

    def keep(self, folder: str) -> str:
        """Copy a folder out, since it goes with the container. Returns where the copy is."""
        copy = os.path.realpath(tempfile.mkdtemp(prefix="hookproof-kept-"))
        entries = {}
        for name, mode, text in sorted(self.call(export.describe, folder)):
            if stat.S_ISLNK(mode):
                entries[f"{copy}/{name}"] = Entry(kind="link", target=text.replace(folder, copy))
            elif stat.S_ISDIR(mode):
                entries[f"{copy}/{name}"] = Entry(kind="folder")
            elif stat.S_ISREG(mode):
                entries[f"{copy}/{name}"] = Entry(content=[(text, 1)], mode=mode & 0o777)
        tree.write(copy, entries)
        return copy


@contextmanager
def open_container(cell: Cell, image: str | None, shared: list[Path]) -> Iterator[Container]:
    tag = cell_image(cell, image)
    places = {path: f"/hookproof/shared/{number}/{path.name}" for number, path in enumerate(shared)}
    with ExitStack() as cleanup:
        engine = cleanup.enter_context(connect())
        mounts = read_only_mounts({PACKAGE / "executor": f"{_LIBRARY}/hookproof/executor", **places}, cleanup)
        name = f"hookproof-{os.urandom(6).hex()}"
        cleanup.callback(_remove, engine, name)
        with explained("start a container"):
            _remove_abandoned(engine)
            _create(engine, name, tag, mounts)
            stream = engine.attach_socket(name, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1))
            channel = cleanup.enter_context(closing(Channel(stream)))
            engine.start(name)
        yield Container(channel, places)


def _create(engine: docker.APIClient, name: str, image: str, mounts: list[Mount]) -> None:
    # However hookproof ends, stdin closes. That ends the executor, and the engine removes the container.
    confinement = engine.create_host_config(
        auto_remove=True,
        cap_drop=["ALL"],
        group_add=[_OTHER_GROUP],
        init=False,  # the executor reaps, and as process 1 no hook can kill it
        log_config=LogConfig(type="none"),
        mem_limit=MEMORY,
        memswap_limit=MEMORY,
        mounts=mounts,
        network_mode="none",
        pids_limit=PROCESSES,
        read_only=True,
        security_opt=["no-new-privileges"],
        tmpfs={"/tmp": f"exec,mode=1777,size={SCRATCH}"},
    )
    engine.create_container(
        image,
        name=name,
        entrypoint=["python3", "-IS", "-c", _SERVE],
        environment={"TMPDIR": "/tmp", "LC_ALL": "C.UTF-8"},
        healthcheck={"test": ["NONE"]},
        host_config=confinement,
        hostname="localhost",
        labels={LABEL: str(os.getpid())},
        stdin_open=True,
        use_config_proxy=False,  # a proxy's address may hold a password
        user=f"{_USER}:{_USER}",
        working_dir="/",
    )


def _remove(engine: docker.APIClient, name: str) -> None:
    with suppress(DockerException, OSError):  # gone already, or the engine is
        try:
            engine.remove_container(name, v=True, force=True)
        except APIError:  # the engine is at it
            engine.wait(name, timeout=30, condition="removed")


def _remove_abandoned(engine: docker.APIClient) -> None:
    """A run that is killed between creating a container and starting it cannot remove it."""
    for found in engine.containers(all=True, filters={"label": LABEL, "status": "created"}):
        if found["Created"] < time.time() - _ABANDONED_AFTER:
            _remove(engine, found["Id"])
