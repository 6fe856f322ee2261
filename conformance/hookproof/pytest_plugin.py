"""The pytest plugin. Every pytest run imports this, so the rest waits in `testing` until it is needed."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from hookproof.backends.nesting import NESTED_NOTE, is_nested
from hookproof.project import CASES_FOLDER

if TYPE_CHECKING:
    from hookproof.testing import Hooks
    from hookproof.testing.open_cells import OpenCells

_IS_TOO_OLD = not hasattr(pytest, "version_tuple")  # new in pytest 7
_FLAG: dict[str, Any] = {"action": "store_true"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "shell": {"action": "append", "metavar": "dash,bash,ash", "help": "What /bin/sh is."},
    "mode": {"action": "append", "metavar": "normal,optimized", "help": "With -O or not."},
    "python": {"action": "append", "metavar": "3.10,3.14", "help": "What python3 is."},
    "containers": {**_FLAG, "help": "Run each cell in a container."},
    "image": {"metavar": "NAME", "help": "Build the containers on this image."},
    "allow-network": {**_FLAG, "help": "Let hooks connect."},
    "allow-write": {"action": "append", "metavar": "PATH", "help": "Let hooks change what is below PATH."},
    "no-sandbox": {**_FLAG, "help": "Run hooks as you, on a copy."},
    "claude": {"metavar": "PATH", "help": "Drive the cases through this Claude Code."},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "When a hook has hung."},
    "jobs": {"type": int, "metavar": "N", "help": "How many cases run at once, without xdist."},
    "project": {"metavar": "PATH", "help": "The project of the claude_hooks fixture. Default: the rootdir."},
    "suite": {"action": "append", "metavar": "NAME|FOLDER", "help": "Also collect this suite, or `all`."},
    "set": {
        "action": "append",
        "metavar": "NAME",
        "help": "Also collect this set of the suite.",
    },
    "impl": {"metavar": "PATH", "help": "The implementation that suites judge. Default: the references."},
    "user": {**_FLAG, "help": "Add your user settings, managed policy and enabled plugins."},
    "strict": {**_FLAG, "help": "A missed SHOULD fails."},
    "evidence": {"metavar": "FILE.zip", "help": "Write the bundle of the cases that ran."},
}


class _AsTheyAre:
    """pytest would compile a plugin anew to explain its asserts, which takes a new environment 0.3 s."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("hookproof.") else None


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hookproof", "Claude Code hooks")
    for name, settings in _OPTIONS.items():
        group.addoption(f"--hookproof-{name}", **settings)


def pytest_configure(config: pytest.Config) -> None:
    sys.meta_path.insert(0, finder := _AsTheyAre())
    config.add_cleanup(lambda: sys.meta_path.remove(finder))
    if any(config.getoption(f"--hookproof-{name}") for name in _OPTIONS):
        _open_cells(config)  # a wrong option is a usage error, before any worker starts
    if (path := config.getoption("hookproof_evidence")) and not is_nested():
        from hookproof.testing.recorder import Recorder

        config.pluginmanager.register(Recorder(config, path))


if not _IS_TOO_OLD:  # an older pytest would refuse to start, because it knows no `file_path`

    def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path.suffix != ".toml" or file_path.parent.name != CASES_FOLDER or is_nested():
            return None
        from hookproof.testing.items import CaseFileNode
        from hookproof.testing.recognition import is_case_file

        return CaseFileNode.from_parent(parent, path=file_path) if is_case_file(file_path) else None


@pytest.hookimpl(tryfirst=True)  # before -k and --lf choose
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    if not is_nested() and any(
        session.config.getoption(f"hookproof_{name}") for name in ("suite", "set", "impl")
    ):
        from hookproof.testing.items import Suites

        items += session.genitems(Suites.from_parent(session, name="hookproof", nodeid="hookproof"))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_hookproof_cell" in metafunc.fixturenames and not _IS_TOO_OLD:
        from hookproof.testing.open_cells import label

        if len(cells := _open_cells(metafunc.config).cells(["normal"])) > 1:
            metafunc.parametrize("_hookproof_cell", cells, ids=label)


@pytest.fixture
def _hookproof_cell(pytestconfig: pytest.Config) -> object:
    return _open_cells(pytestconfig).cells(["normal"])[0]


@pytest.fixture
def claude_hooks(pytestconfig: pytest.Config, _hookproof_cell: Any) -> Hooks:
    """Send events through the project's Claude Code hooks, each in a new workspace."""
    from hookproof.testing import Hooks

    if is_nested():
        pytest.skip(NESTED_NOTE)
    folder = Path(pytestconfig.getoption("hookproof_project") or pytestconfig.rootpath)
    return Hooks(_open_cells(pytestconfig), _hookproof_cell, folder)


def _open_cells(config: pytest.Config) -> OpenCells:
    if _IS_TOO_OLD:
        raise pytest.UsageError(f"hookproof needs pytest 7 or later, and this is {pytest.__version__}")
    from hookproof.testing.open_cells import OpenCells

    return OpenCells.of(config)
