"""The backend that the flags ask for."""

from hookproof.backends.backend import Backend, Request
from hookproof.backends.local.sandbox import open_sandbox, open_unconfined


def open_backend(request: Request) -> Backend:
    if request.flags.containers:
        from hookproof.backends.docker.docker_backend import DockerBackend

        return DockerBackend(request)
    if request.flags.no_sandbox:
        return open_unconfined(request)
    return open_sandbox(request)
