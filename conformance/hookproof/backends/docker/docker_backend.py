"""Executors in containers, of an image for each shell and Python."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Literal

from hookproof.backends.backend import Cell, Executor, Provides, Request
from hookproof.backends.docker.container import Container
from hookproof.backends.docker.images import cell_image
from hookproof.backends.pool import Pool
from hookproof.executor import cell_setup
from hookproof.executor.cell_setup import Setup


class DockerBackend:
    """A cell's workspaces share one container, unless each has to be alone with its /tmp."""

    recorded_as: Literal["local", "container"] = "container"
    description = ""  # every report says that
    provides = Provides(own_system=True, refuses_network=True, process_list=True, second_disk=True)

    def __init__(self, request: Request) -> None:
        share = math.ceil(request.flags.workers / len(request.cells))
        self._is_shared = not request.needs.own_tmp
        self._starting = {cell: threading.Lock() for cell in request.cells}
        self._pools = {}
        for cell in request.cells:
            image = cell_image(cell, request.flags.image)  # built now, in the thread that Ctrl-C reaches
            # Most launches of a trial are needed only in the first cell.
            most = request.flags.workers if cell is request.cells[0] else share
            self._pools[cell] = Pool(partial(Container, image, request.needs.shared, self._is_shared), most)

    def lease(self, cell: Cell, other_owners: bool = False) -> AbstractContextManager[Executor]:
        if not self._is_shared:
            return self._pools[cell].lease()
        with self._starting[cell], self._pools[cell].lease() as shared:
            return nullcontext(shared)

    def set_up(self, executor: Executor, cell: Cell) -> Setup:
        return executor.call(cell_setup.prepare, None, None, cell.mode == "optimized")

    def interrupt(self) -> None:
        for container in self._containers():
            container.interrupt()

    def close(self) -> None:
        """Side by side, since a container takes a while to go."""
        with ThreadPoolExecutor(len(self._pools) + 1) as threads:
            list(threads.map(lambda container: container.close(), self._containers()))

    def _containers(self) -> list[Executor]:
        return [container for pool in self._pools.values() for container in pool.executors()]
