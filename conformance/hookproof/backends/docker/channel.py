"""Calls to `executor.container_main` over a container's streams. Nothing that comes back is trusted."""

import itertools
import json
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, get_type_hints

import msgspec
from docker.utils.socket import STDOUT, frames_iter

from hookproof.backends import wire
from hookproof.executor.messages import ANSWER_LIMIT
from hookproof.util.errors import HookproofError

_LAST_WORDS = 2000


class Channel:
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._socket = getattr(stream, "_sock", stream)  # the SDK wraps some sockets in a read-only file
        self._socket.settimeout(None)
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[tuple[str, Any]]] = {}
        self._sending = threading.Lock()
        self._ending: str | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    def call(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        number = next(self._numbers)
        request = wire.request(number, function, args, kwargs)
        answer = self._waiting[number] = Future[tuple[str, Any]]()
        # If sending fails, the listener sees the end too, and says why.
        with self._sending, suppress(OSError):
            self._socket.sendall(request)
        outcome, value = ("ended", self._ending) if self._ending else answer.result()
        value = wire.returned(function, outcome, value)
        try:
            msgspec.convert(value, _return_type(function))
        except msgspec.ValidationError as error:
            raise HookproofError(
                f"the container's answer to {function.__name__}() is wrong: {error}"
            ) from None
        return value

    @property
    def is_open(self) -> bool:
        return self._ending is None

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._stream.close()
        self._socket.close()

    def _listen(self) -> None:
        ending = "the container sent something that is no answer"
        try:
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                words = self._deliver_answers().decode(errors="replace").strip()
                ending = "the container stopped" + (f": {words}" if words else ": killed, or out of memory")
        finally:
            self._ending = ending
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            while self._waiting:
                self._waiting.popitem()[1].set_result(("ended", ending))

    def _deliver_answers(self) -> bytes:
        """Until the streams end. Returns the last of stderr."""
        line, stderr = bytearray(), b""
        with suppress(OSError):
            for stream, data in frames_iter(self._socket, tty=False):
                if stream != STDOUT:
                    stderr = (stderr + data)[-_LAST_WORDS:]
                    continue
                *endings, rest = data.split(b"\n")
                for ending in endings:
                    number, outcome, value = json.loads(line + ending)
                    self._waiting.pop(number).set_result((outcome, value))
                    line.clear()
                line += rest
                if len(line) > ANSWER_LIMIT:
                    raise ValueError
        return stderr


@cache
def _return_type(function: Callable[..., Any]) -> Any:
    return get_type_hints(function).get("return", Any)
