"""The connection to the Docker engine."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

import docker
from docker.errors import APIError, DockerException
from requests import RequestException

from hookproof.util.errors import HookproofError

LABEL = "hookproof"
_PATIENCE = 600  # seconds; a busy engine is slow to answer while it unpacks an image


def connect() -> docker.APIClient:
    try:
        return docker.from_env(timeout=_PATIENCE).api
    except (DockerException, OSError) as error:
        cause = _first_cause(error)
        is_refused = cause == os.strerror(errno.EACCES)
        remedy = "Ask for access to its socket" if is_refused else "Start one"
        raise HookproofError(
            f"containers need a Docker engine, and none answers ({cause}). "
            f"{remedy}, or point DOCKER_HOST at another."
        ) from None


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn what the engine refuses into an error for the user."""
    try:
        yield
    except APIError as error:
        raise HookproofError(f"Docker cannot {doing}: {error.explanation or error}") from None
    except (DockerException, RequestException) as error:
        raise HookproofError(f"Docker cannot {doing}: {_first_cause(error)}") from None


def _first_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)
