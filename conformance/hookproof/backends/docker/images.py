"""The image of a cell, built on first use and found again by a tag that is derived from its inputs."""

import fcntl
import hashlib
import os
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import docker
from docker.errors import DockerException, NotFound

from hookproof.backends.backend import Cell
from hookproof.backends.docker import base_image
from hookproof.backends.docker.connection import connect, explained
from hookproof.executor.cell_setup import program_for
from hookproof.util.errors import HookproofError
from hookproof.util.paths import DOCKER
from hookproof.util.text import announce

DEFAULT_BASE = "python:{python}-slim"
_NODE_IMAGE = f"node:{base_image.NODE_VERSION}-slim"
FROM_PACKAGES = "packages"  # as HOOKPROOF_BASE: do not try to pull


def cell_image(cell: Cell, image: str | None) -> str:
    """The tag of the cell's image, which exists when this returns. `image` is the user's own base."""
    python = cell.python or "{}.{}".format(*sys.version_info)
    return _image(image, None if image else python, cell.shell)


@cache
def _image(own: str | None, python: str | None, shell: str | None) -> str:
    with connect() as engine, explained("build an image"):
        name = _own_base(engine, own) if own else default_base(engine, str(python))
        # A user's image is what their hooks will meet, so it gets only what a cell cannot do without.
        arguments = {"SH": program_for(shell) if shell else ""} | ({"USUAL_TOOLS": ""} if own else {})
        recipe = [(DOCKER / file).read_text() for file in ("Dockerfile", "provide.sh")]
        tag = _tag("cell", [python, shell], _id(engine, name), arguments, recipe)
        with _turn_to_get(engine, tag) as missing:
            if missing:
                announce(f"building {tag} on {name}")
                _build(engine, tag, path=str(DOCKER), buildargs={"BASE": name, **arguments})
        return tag


def _own_base(engine: docker.APIClient, name: str) -> str:
    with _turn_to_get(engine, name) as missing:
        if missing and (refusal := _pull(engine, name)):
            raise HookproofError(f"the image {name} is not here, and cannot be pulled: {refusal}")
    return name


def default_base(engine: docker.APIClient, python: str) -> str:
    wanted = (os.environ.get("HOOKPROOF_BASE") or DEFAULT_BASE).replace("{python}", python)
    made = _tag("base", [python], base_image.RECIPE)
    if wanted != FROM_PACKAGES and _id(engine, wanted):
        return _with_node(engine, wanted, python)
    with _turn_to_get(engine, made) as missing:
        if not missing:
            return made
        refusal = "HOOKPROOF_BASE says not to" if wanted == FROM_PACKAGES else _pull(engine, wanted)
        if refusal:
            try:
                _make_base(engine, made, python)
            except HookproofError as error:
                raise HookproofError(
                    f"no image for Python {python}. None was pulled: {refusal}\nNone could be made: {error}"
                ) from None
            return made
    return _with_node(engine, wanted, python)


def _with_node(engine: docker.APIClient, base: str, python: str) -> str:
    """An official image gets the Node.js that a made one has, from the node image of the same registry."""
    official = DEFAULT_BASE.format(python=python)
    if base.rpartition("/")[2] != official:
        return base
    node = base.removesuffix(official) + _NODE_IMAGE
    recipe = "node.Dockerfile"
    tag = _tag("base", [python, "node"], _id(engine, base), node, (DOCKER / recipe).read_text())
    with _turn_to_get(engine, tag) as missing:
        if not missing:
            return tag
        if refusal := _pull(engine, node):
            announce(f"{node} cannot be pulled, so hooks get the older Node.js of {base}'s system: {refusal}")
            return base
        _build(engine, tag, path=str(DOCKER), dockerfile=recipe, buildargs={"BASE": base, "NODE": node})
    return tag


def _make_base(engine: docker.APIClient, tag: str, python: str) -> None:
    announce(f"making {tag} from conda-forge's Python {python}")
    system = _tag("system", [], base_image.RECIPE)
    with base_image.python_context(python, on=system) as context:
        if not _id(engine, system):
            announce(f"making {system} from this machine's apt sources")
            repository, version = system.split(":")
            with base_image.system_archive() as archive:
                answer = engine.import_image(archive, repository, version, changes=base_image.SYSTEM_SETTINGS)
            if not _id(engine, system):
                raise HookproofError(f"Docker cannot import {system}: {answer}")
        _build(engine, tag, fileobj=context, custom_context=True)


def _tag(kind: str, words: list[str | None], *inputs: object) -> str:
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
    return f"hookproof-{kind}:" + "-".join([*filter(None, words), digest])


def _id(engine: docker.APIClient, name: str) -> str | None:
    try:
        return str(engine.inspect_image(name)["Id"])
    except NotFound:
        return None


@contextmanager
def _turn_to_get(engine: docker.APIClient, name: str) -> Iterator[bool]:
    """Whether the image is missing. If so, no other thread or run gets one meanwhile."""
    if _id(engine, name):
        yield False
        return
    path = os.path.join(tempfile.gettempdir(), f"hookproof-images-{os.getuid()}.lock")
    lock = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            announce("waiting for another image build")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield not _id(engine, name)
    finally:
        os.close(lock)


def _pull(engine: docker.APIClient, name: str) -> str | None:
    """Why the image could not be pulled, or None if it was."""
    if _id(engine, name):  # by the run that we waited for
        return None
    announce(f"pulling {name}")
    try:
        return _failure(engine.pull(name, stream=True, decode=True))
    except DockerException as error:
        return str(getattr(error, "explanation", None) or error)


def _build(engine: docker.APIClient, tag: str, **source: Any) -> None:
    if failure := _failure(engine.build(tag=tag, rm=True, forcerm=True, decode=True, **source)):
        raise HookproofError(f"cannot build {tag}: {failure}")


def _failure(events: Iterable[dict[str, Any]]) -> str | None:
    """Follow a pull or a build to its end. A failed step is best explained by what it printed last."""
    printed: deque[str] = deque(maxlen=8)
    for event in events:
        if "error" in event:
            return "\n".join(printed) or str(event["error"])
        for line in event.get("stream", "").replace("\x1b[91m", "").replace("\x1b[0m", "").splitlines():
            if line.startswith("Step "):
                printed.clear()
            elif line.strip() and not line.startswith((" ---> ", "Removing intermediate")):
                printed.append(line)
    return None
