"""The loopback server of one CLI run: its model, the mock for http handlers, and a proxy that refuses."""

from __future__ import annotations

import contextlib
import json
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any

Json = dict[str, Any]
Reply = tuple[int, str, str]  # status, content type, body


def stream(number: int, block: Json) -> Reply:
    """The server-sent events of a Messages API answer that is one `text` or `tool_use` block."""
    if block["type"] == "tool_use":
        start, stop = {**block, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    else:
        start, stop = {**block, "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": block["text"]}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    events: dict[str, Json] = {
        "message_start": {"message": {**message, "content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": start},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": stop}, "usage": usage},
        "message_stop": {},
    }
    lines = (f"event: {name}\ndata: {json.dumps({'type': name, **events[name]})}\n\n" for name in events)
    return 200, "text/event-stream", "".join(lines)


def refusal(status: int) -> Reply:
    error = {"type": "error", "error": {"type": "api_error", "message": "Refused by hookproof."}}
    return status, "application/json", json.dumps(error)


@contextlib.contextmanager
def serving(answer: Callable[[str, dict[str, str], Json], Reply]) -> Iterator[str]:
    """Give each POST's path, headers and body to `answer`, on a thread of its own. Yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            # A whole URL in place of a path asks for a proxy. So does CONNECT, which has no method here.
            for_us = self.path.startswith("/")
            status, kind, text = answer(self.path, headers, json.loads(body)) if for_us else refusal(403)
            data = text.encode()
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(data)))
            self.send_header("x-should-retry", "false")
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_: object) -> None:
            pass

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads, block_on_close, request_queue_size = True, False, 64

        def handle_error(self, *_: object) -> None:
            """A client that hung up, or sent no JSON, goes unanswered."""

    def accept() -> None:
        while not closing.is_set():
            server.handle_request()

    closing = threading.Event()
    with Server(("127.0.0.1", 0), Handler) as server:
        port = server.server_address[1]
        acceptor = threading.Thread(target=accept, daemon=True)
        acceptor.start()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            closing.set()
            socket.create_connection(("127.0.0.1", port)).close()  # wakes the acceptor, which does not poll
            acceptor.join()
