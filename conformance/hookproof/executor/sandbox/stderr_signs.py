"""Where no watcher can be had, a refusal is known only if the hook complains of it."""

from __future__ import annotations

import os
import re

from hookproof.executor import places
from hookproof.executor.messages import Refusal
from hookproof.executor.sandbox.bounds import Bounds

# Left as text: few launches need them, and to compile them would slow the start of all.
_OF_THE_NETWORK = (
    r"(?i)resolve host|name resolution|ENOTFOUND|EAI_AGAIN|nodename nor servname|(failed|couldn't) to connect"
    r"|network is unreachable|urlopen error|connect E[A-Z]+|socket\b.*\n.*\bPermissionError|: socket: "
)
_OF_A_WRITE = r"(?i)read-only file system|permission denied|operation not permitted"
_PATH = r"""['"‘](/[^'"’]+)['"’]|(?<![\w./])(/[^\s:]+)"""
_READ = 20_000  # characters


def refusals_in(base: str, stderr: str) -> list[Refusal]:
    if places.terms["mechanism"] == "none" or not stderr:
        return []
    found = []
    if not places.terms["allow_network"] and re.search(_OF_THE_NETWORK, stderr[-_READ:]):
        found.append(Refusal(action="connect", target="the network"))
    for line in filter(re.compile(_OF_A_WRITE).search, stderr[-_READ:].splitlines()):
        for quoted, bare in re.findall(_PATH, line)[-1:]:  # the first may be the script's own
            path = os.path.realpath((quoted or bare).replace("\0", ""))
            if not Bounds(base).may_write(path):
                found.append(Refusal(action="write", target=path))
    return found
