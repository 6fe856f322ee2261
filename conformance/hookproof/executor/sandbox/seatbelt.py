"""macOS: start a program through `sandbox-exec`, with a profile made for its workspace."""

from __future__ import annotations

from hookproof.executor import places
from hookproof.executor.sandbox.bounds import Bounds

_PROGRAM = "/usr/bin/sandbox-exec"


def command(bounds: Bounds, argv: list[str]) -> list[str]:
    """Paths go in as parameters, so that no name can be read as a rule. The last rule that fits wins."""
    parameters: list[str] = []

    def below(path: str) -> str:
        parameters.append(f"-DPATH{len(parameters)}={path}")
        return f'(subpath (param "PATH{len(parameters) - 1}"))'

    rules = ["(version 1)", "(allow default)", "(deny appleevent-send lsopen job-creation)"]
    rules += ["(deny signal)", "(allow signal (target same-sandbox))"]
    rules += ["(deny file-write*)", '(allow file-write* (subpath "/dev/fd") (literal "/dev/dtracehelper"))']
    paths = [(path, "allow") for path in bounds.writable] + [(path, "deny") for path in bounds.protected]
    for path, action in sorted(paths, key=lambda rule: (len(rule[0]), rule[1] == "allow")):
        rules.append(f"({action} file-write* {below(path)})")
    if not places.terms["allow_network"]:
        rules.append("(deny network*)")
        for folder in bounds.place.folders:
            rules.append(f"(allow network-bind network-inbound (local unix-socket {below(folder)}))")
            rules.append(f"(allow network-outbound (remote unix-socket {below(folder)}))")
        for port in sorted(bounds.place.ports):
            rules.append(f'(allow network-outbound (remote ip "localhost:{port}"))')
    return [_PROGRAM, *parameters, "-p", "\n".join(rules), "--", *argv]
