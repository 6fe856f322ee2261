"""Say what the sandbox kept from a hook, and how to allow it."""

import os
import shlex
from collections.abc import Iterable

from hookproof.executor.messages import Refusal

_SHOWN = 3
_VERBS = {
    "write": "write to",
    "connect": "connect to",
    "resolve": "look up",
    "listen": "listen on",
    "signal": "send a signal to",
}


def describe(refusals: Iterable[Refusal]) -> str:
    """Such as: the sandbox did not let it write to /srv/log (--allow-write /srv allows that)."""
    flags = {f"{_VERBS[one['action']]} {one['target']}": _flag(one) for one in refusals}
    wishes = list(flags)[:_SHOWN]
    if len(flags) > _SHOWN:
        wishes.append(f"do {len(flags) - _SHOWN} more such things")
    allowing = " ".join(list(dict.fromkeys(flags.values()))[:_SHOWN])
    return f"the sandbox did not let it {' or '.join(wishes)} ({allowing} allows that)"


def _flag(refusal: Refusal) -> str:
    if refusal["action"] == "signal":
        return "--no-sandbox"
    if refusal["action"] != "write":
        return "--allow-network"
    folder = os.path.dirname(refusal["target"])
    is_too_wide = folder in ("/", "/dev")
    return f"--allow-write {shlex.quote(refusal['target'] if is_too_wide else folder)}"
