"""`--containers` from the command line: ports, images, and what is left when a run ends badly."""

import http.server
import io
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from conftest import COMMAND

from hookproof.backends.backend import Cell
from hookproof.backends.docker import channel, sharing
from hookproof.backends.docker.container import Container
from hookproof.backends.docker.images import cell_image, default_base
from hookproof.executor import tree
from hookproof.util.errors import HookproofError

ONE_CELL = ("--containers", "--shell", "dash", "--mode", "normal")


def containers_of(engine, run):
    return engine.api.containers(all=True, filters={"label": f"hookproof={run.pid}"})


def until(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


@pytest.fixture
def start(engine):
    cell_image(Cell("dash"), None)
    runs = []

    def start_conform(*arguments):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        runs.append(subprocess.Popen([COMMAND, "conform", *ONE_CELL, *arguments], **streams))
        return runs[-1]

    yield start_conform
    for run in runs:
        run.kill()
        run.communicate()


@pytest.fixture
def hanging(start, engine, write):
    """A run whose hook is asleep in its container."""
    run = start(write({"hook.sh": "sleep 600"}) / "hook.sh", "--set", "24", "--timeout", "600")
    (found,) = until(lambda: [one for one in containers_of(engine, run) if one["State"] == "running"])
    until(lambda: "sleep 600" in str(engine.api.top(found["Id"])))
    return run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "terminated"])
def test_an_interrupted_run_removes_its_container(hanging, engine, number):
    hanging.send_signal(number)
    assert hanging.wait(120) == 130
    assert containers_of(engine, hanging) == []


def test_the_container_of_a_killed_run_removes_itself(hanging, engine):
    hanging.kill()
    until(lambda: not containers_of(engine, hanging))


def test_a_container_that_dies_is_an_error_and_no_verdict(hanging, engine):
    engine.api.kill(containers_of(engine, hanging)[0]["Id"])
    stdout, stderr = hanging.communicate(timeout=120)
    assert (hanging.returncode, stdout) == (2, "")
    assert stderr == "hookproof: the container stopped: killed, or out of memory\n"


def test_a_failing_run_removes_its_container_and_keeps_the_tree(start, engine, write):
    hook = write({"hook.sh": "echo seen > left-behind; ln -s /etc link; exit 7"}) / "hook.sh"
    run = start(hook, "--set", "24", "-x", "-j1", "--keep", "--format", "jsonl")
    stdout, _ = run.communicate(timeout=300)
    assert run.returncode == 1
    assert containers_of(engine, run) == []
    kept = Path(json.loads(stdout.splitlines()[0])["kept"])
    try:
        assert (kept / "left-behind").read_text() == "seen\n"
        assert os.readlink(kept / "link") == "/etc"
    finally:
        shutil.rmtree(re.match(r".*/hookproof-kept-\w+", str(kept))[0])


def test_without_an_engine_nothing_runs(hookproof, tmp_path):
    ran = hookproof("conform", "--containers", env={"DOCKER_HOST": f"unix://{tmp_path}/nothing"})
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "need a Docker engine" in ran.stderr


@pytest.fixture
def empty_registry():
    class Nothing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Nothing) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_image_that_cannot_be_had_is_explained(hookproof, engine, empty_registry):
    ran = hookproof("conform", "--image", f"{empty_registry}/mine")
    assert ran.returncode == 2
    assert "/mine is not here, and cannot be pulled" in ran.stderr

    without_tools = {"HOOKPROOF_BASE": f"{empty_registry}/python:{{python}}", "PATH": ""}
    ran = hookproof("conform", "--containers", "--python", "3.99", env=without_tools)
    assert ran.returncode == 2
    assert f"pulling {empty_registry}/python:3.99" in ran.stderr
    assert "None could be made: that needs apt-get" in ran.stderr


def test_an_official_base_gets_the_node_and_npm_of_a_made_one(engine, empty_registry, monkeypatch, capfd):
    """Nothing is pulled: images with the layout of the two official ones stand in for them."""
    python = "{}.{}".format(*sys.version_info)
    made, label = default_base(engine.api, python), f"hookproof-test-{os.getpid()}"

    def stand_in(name, commands):
        recipe = f"FROM {made}\nLABEL {label}=1\nRUN cd /usr/local && rm bin/node bin/np? && {commands}"
        engine.images.build(fileobj=io.BytesIO(recipe.encode()), tag=f"{empty_registry}/{name}", rm=True)

    def versions(image):
        command = ["sh", "-c", "node --version; npm --version; npx --version"]
        return engine.containers.run(image, command, remove=True, network_disabled=True).decode().split()

    monkeypatch.setenv("HOOKPROOF_BASE", f"{empty_registry}/python:{{python}}-slim")
    try:
        stand_in(f"python:{python}-slim", "true")
        assert default_base(engine.api, python) == f"{empty_registry}/python:{python}-slim"
        assert "node:22-slim cannot be pulled" in capfd.readouterr().err

        npm = "lib/node_modules/npm/bin"
        stand_in(
            "node:22-slim",
            f"mkdir -p {npm} && printf '#!/bin/sh\\nexec /opt/node/bin/node \"$@\"' > bin/node && "
            f"printf '#!/usr/bin/env node\\nrequire(\"/opt/node/{npm}/npm-cli.js\")' > {npm}/npm-cli.js && "
            f"cp {npm}/npm-cli.js {npm}/npx-cli.js && chmod +x bin/node {npm}/*",
        )
        found = versions(default_base(engine.api, python))
        assert (found, found[0][:4]) == (versions(made), "v22.")
    finally:
        engine.images.prune({"label": label, "dangling": False})


def test_an_image_without_a_shell_is_explained(hookproof, engine):
    name = f"hookproof-test-{os.getpid()}"
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as empty:
        empty.addfile(tarfile.TarInfo(name))
    engine.api.import_image_from_data(archive.getvalue(), repository=name, changes=[f"LABEL {name}=1"])
    try:
        ran = hookproof("conform", "--image", name)
    finally:
        engine.images.prune({"label": name, "dangling": False})  # with the steps of the failed build
    assert ran.returncode == 2
    assert "/bin/sh" in ran.stderr


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"not JSON\n", "no answer"),
        (b'[7, "returned", null]\n', "no answer"),
        (b"[" * 900 + b"\n", "no answer"),
        (b"x" * 2000, "no answer"),
        (b'[0, "returned", 5]\n', r"answer to read\(\) is wrong"),
    ],
)
def test_answers_are_not_trusted(monkeypatch, sent, cause):
    def answer():
        theirs.recv(1000)
        theirs.sendall(struct.pack(">BxxxL", 1, len(sent)) + sent)

    monkeypatch.setattr(channel, "ANSWER_LIMIT", 1000)
    ours, theirs = socket.socketpair()
    threading.Thread(target=answer).start()
    with ours, theirs, pytest.raises(HookproofError, match=cause):
        channel.Channel(ours).call(tree.read, ("/file",), {})


def test_an_executor_that_the_engine_cannot_reach_is_mounted_as_a_copy(engine, monkeypatch):
    """As on a Mac, with hookproof below /opt/homebrew."""
    monkeypatch.setattr(sharing, "MOUNTABLE", ("/Users",))
    with closing(Container(cell_image(Cell("dash"), None), [], is_shared=True)) as container:
        assert container.call(tree.read, "/etc/passwd").startswith("root:")
        (found,) = engine.containers.list(filters={"label": f"hookproof={os.getpid()}"})
        (source,) = [Path(mount["Source"]) for mount in found.attrs["Mounts"]]
        assert source.is_relative_to(tempfile.gettempdir())
    assert not source.exists()


def test_a_private_project_may_hold_the_temporary_folder(hookproof, engine, write):
    hook = '{"type": "command", "command": "cat > /dev/null"}'
    settings = f'{{"hooks": {{"Stop": [{{"hooks": [{hook}]}}]}}}}'
    project = write({".claude/settings.json": settings, "tmp/.keep": ""})
    project.chmod(0o700)
    ran = hookproof("fire", project, "--event", "Stop", *ONE_CELL, env={"TMPDIR": str(project / "tmp")})
    assert ran.returncode == 0, ran.stderr
    assert os.listdir(project / "tmp") == [".keep"]
