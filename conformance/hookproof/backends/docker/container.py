"""A cell's container: no network, no privileges, nothing to write to but memory."""

import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import cast

import docker
from docker.errors import APIError, DockerException
from docker.types import LogConfig, Mount

from hookproof.backends.backend import P, R
from hookproof.backends.docker.channel import Channel
from hookproof.backends.docker.connection import LABEL, connect, explained
from hookproof.backends.docker.sharing import read_only_mounts, within_reach
from hookproof.executor import process
from hookproof.executor.messages import EXECUTOR_ENV, RUN_FOLDER, Terms
from hookproof.util.errors import HookproofError
from hookproof.util.paths import PACKAGE

MEMORY = "8g"
SCRATCH = "6g"  # for /tmp, out of that memory
PROCESSES = 4096  # threads count too
_USER, _OTHER_GROUP = "4242", "4343"
_LIBRARY = "/hookproof/lib"
_SERVE = f"""import sys
if sys.version_info < (3, 9):
    sys.exit("its python3 is %d.%d, and 3.9 or later is needed" % sys.version_info[:2])
sys.path.insert(0, "{_LIBRARY}")
from hookproof.executor.container_main import main
main()"""
_ABANDONED_AFTER = 600  # seconds


class Container:
    def __init__(self, image: str, shared: list[Path], is_shared: bool) -> None:
        self._places = {path: f"/hookproof/shared/{number}/{path.name}" for number, path in enumerate(shared)}
        name = f"hookproof-{os.urandom(6).hex()}"
        with ExitStack() as cleanup:
            engine = cleanup.enter_context(connect())
            executor = within_reach(PACKAGE / "executor", cleanup)
            mounts = read_only_mounts({executor: f"{_LIBRARY}/hookproof/executor", **self._places}, cleanup)
            cleanup.callback(_remove, engine, name)
            with explained("start a container"):
                _remove_abandoned(engine)
                _create(engine, name, image, mounts, _terms(is_shared))
                stream = engine.attach_socket(name, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1))
                self._channel = cleanup.enter_context(closing(Channel(stream)))
                engine.start(name)
            self._cleanup = cleanup.pop_all()

    @property
    def is_alive(self) -> bool:
        return self._channel.is_open

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return cast(R, self._channel.call(function, args, kwargs))

    def path(self, shared: Path) -> str:
        nearest = next(path for path in (shared, *shared.parents) if path in self._places)
        return str(self._places[nearest] / shared.relative_to(nearest))

    def interrupt(self) -> None:
        with suppress(HookproofError):  # a dead container has nothing left to stop
            self.call(process.interrupt)

    def close(self) -> None:
        self._cleanup.close()


def _terms(is_shared: bool) -> Terms:
    name = f"{RUN_FOLDER}{os.urandom(5).hex()}"
    return Terms(
        mechanism="container",
        folder=f"/tmp/{name}",
        second_disk=f"/dev/shm/{name}-other",
        is_shared=is_shared,
        allow_network=False,
        allow_write=[],
        landlock_abi=None,
    )


def _create(engine: docker.APIClient, name: str, image: str, mounts: list[Mount], terms: Terms) -> None:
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
        entrypoint=["python3", "-IS", "-c", _SERVE, json.dumps(terms)],
        environment={"TMPDIR": "/tmp", **EXECUTOR_ENV},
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
