"""Choose between the simulator and the real CLI, for the subjects whose events Claude Code delivers."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.proof import Host
from hookproof.util.errors import HookproofError

if TYPE_CHECKING:
    from hookproof.claude.real.binary import ClaudeBinary


def binary_for(options: Options) -> "ClaudeBinary | None":
    if options.claude is None:
        return None
    from hookproof.claude.real.binary import find_claude

    return find_claude(options.claude)


def host_for(options: Options) -> Host | None:
    binary = binary_for(options)
    return Host(binary.version, binary.sha256) if binary else None


def files_of_the_host(options: Options) -> list[Path]:
    """What a container has to see of it."""
    binary = binary_for(options)
    if binary and options.containers and sys.platform != "linux":
        raise HookproofError(f"{binary.path} is built for this machine, and cannot run in a Linux container")
    return [binary.path] if binary else []


def project_driver(cell: OpenCell) -> Driver:
    """Fires one event through a user's settings, and carries out no tool."""
    if binary := binary_for(cell.options):
        from hookproof.claude.real.real_drivers import RealProjectDriver

        return RealProjectDriver(binary, cell)
    from hookproof.claude.simulator.simulator_driver import SimulatorDriver

    return SimulatorDriver()


def session_driver(cell: OpenCell, is_shipped: bool) -> Driver:
    """Plays a whole session around the event."""
    may_run_commands = is_shipped or cell.provides.own_system
    if binary := binary_for(cell.options):
        from hookproof.claude.real.real_drivers import RealSessionDriver

        return RealSessionDriver(binary, cell, may_run_commands)
    from hookproof.claude.simulator.turn import SessionDriver

    return SessionDriver(may_run_commands)
