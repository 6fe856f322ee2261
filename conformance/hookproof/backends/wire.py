"""Our side of `executor.calls`."""

import json
from collections.abc import Callable
from typing import Any

from hookproof.executor.messages import ExecutorError
from hookproof.util.errors import HookproofError


def request(number: int, function: Callable[..., Any], args: object, kwargs: object) -> bytes:
    return json.dumps([number, function.__module__, function.__name__, args, kwargs]).encode() + b"\n"


def returned(function: Callable[..., Any], outcome: str, value: Any) -> Any:
    if outcome == "refused":
        raise ExecutorError(str(value))
    if outcome == "crashed":
        raise HookproofError(f"{function.__name__}() failed in the executor:\n{value}")
    if outcome != "returned":
        raise HookproofError(str(value))
    return value
