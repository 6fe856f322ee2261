"""Answer one call to a function of the executor.

A request is a line of JSON, `[id, module, function, args, kwargs]`, and its answer is `[id, outcome, value]`.
"""

from __future__ import annotations

import functools
import importlib
import json
from typing import Any

from hookproof.executor.messages import ANSWER_LIMIT, ExecutorError

PACKAGE = "hookproof.executor"


def answer(request: bytes) -> bytes:
    number, module, name, args, kwargs = json.loads(request)
    try:
        line = json.dumps([number, "returned", _function(module, name)(*args, **kwargs)])
        if len(line) > ANSWER_LIMIT:
            raise ExecutorError(f"the answer is larger than the limit of {ANSWER_LIMIT >> 20} MiB")
    except ExecutorError as error:
        line = json.dumps([number, "refused", str(error)])
    except BaseException:
        import traceback

        line = json.dumps([number, "crashed", traceback.format_exc()])
    return line.encode() + b"\n"


@functools.cache
def _function(module: str, name: str) -> Any:
    if module.startswith(f"{PACKAGE}.") and not name.startswith("_"):
        function = getattr(importlib.import_module(module), name, None)
        if getattr(function, "__module__", None) == module:
            return function
    raise ExecutorError(f"{module}.{name} is no function of the executor")
