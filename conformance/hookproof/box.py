"""A box is the throw-away tree of one case, wherever its machine is."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from hookproof.cases.case import Step
from hookproof.cases.content import File, Fixture, as_piece, runs
from hookproof.executor import process, tree
from hookproof.executor.cell import Setup
from hookproof.executor.messages import Change, Entry, Launch, Process
from hookproof.machines.machine import Machine

_NAME = re.compile(r"<[a-z]+>")


class Box:
    def __init__(self, machine: Machine, setup: Setup, base: str, root_name: str, timeout: float) -> None:
        self.machine, self.setup, self.base, self.timeout = machine, setup, base, timeout
        self.root, self.home = f"{base}/work/{root_name}", f"{base}/home"
        self.folders = {
            "<root>": self.root,
            "<home>": self.home,
            "<tmp>": f"{base}/tmp",
            "<outside>": f"{base}/outside",
        }
        # Longer paths come first, because scrub() replaces them in this order.
        self.names = {**self.folders, "<base>": base, "<cell>": setup["scratch"]}
        self.aliases: dict[str, str] = {}  # names that are expanded but never put back
        self.kept = False
        self.impatient = False

    def time_limit(self, step: Step) -> float:
        """Seconds after which a hook has hung."""
        return max(step.timeout or 0, self.timeout)

    def expand(self, text: str) -> str:
        return _NAME.sub(lambda name: self.names.get(name[0]) or self.aliases.get(name[0], name[0]), text)

    def fill(self, value: Any) -> Any:
        """A value from a case, with its paths expanded and its `{repeat, times}` tables spelled out."""
        if isinstance(value, dict):
            if piece := as_piece(value):
                return piece.repeat * piece.times
            return {key: self.fill(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        return self.expand(value) if isinstance(value, str) else value

    def scrub(self, text: str) -> str:
        if self.setup["scratch"] in text:
            for name, path in self.names.items():
                text = text.replace(path, name)
        return text

    def locate(self, name: str) -> str:
        """The absolute form of a path that is relative to the root or starts with a folder's name."""
        path = self.expand(name)
        return path if path.startswith("/") else f"{self.root}/{path}"

    def create(self, entries: Mapping[str, Entry]) -> None:
        folders = {path: Entry(kind="folder") for path in self.folders.values()}
        self.machine.call(
            tree.write, self.base, folders | {self.locate(name): entries[name] for name in entries}
        )

    def write(self, files: Mapping[str, Fixture]) -> None:
        entries = {self.locate(name): self._entry(fixture) for name, fixture in files.items()}
        # A hard link needs its target first.
        ordered = dict(sorted(entries.items(), key=lambda item: item[1]["kind"] == "hardlink"))
        self.machine.call(tree.write, self.base, ordered)

    def _entry(self, fixture: Fixture) -> Entry:
        file = fixture if isinstance(fixture, File) else File(text=fixture)
        if file.link is not None:
            return Entry(kind="link", target=self.expand(file.link))
        if file.hardlink is not None:
            return Entry(kind="hardlink", target=self.locate(file.hardlink))
        content = [(self.expand(text), times) for text, times in runs(file.text)]
        entry = Entry(kind=file.kind, content=content, foreign_owner=file.foreign_owner)
        if file.mode is not None:
            entry["mode"] = int(file.mode, 8)
        elif content and content[0][0].startswith("#!"):
            entry["mode"] = 0o755
        return entry

    def read(self, name: str) -> str | None:
        return self.machine.call(tree.read, self.locate(name))

    def env(self, step: Step, host: Mapping[str, str]) -> dict[str, str]:
        """A clean environment, with the variables that the host sets and then the step's own."""
        env = {**self.setup["env"], "HOME": self.home, "TMPDIR": self.folders["<tmp>"], **host, **step.env}
        return {name: self.expand(value) for name, value in env.items() if value is not False}

    def launch(self, launches: list[Launch]) -> list[Process]:
        """Run these at the same time. Their output comes back scrubbed."""
        ended = self.machine.call(process.launch, self.setup["shell"], launches)
        for one in ended:
            one["stdout"], one["stderr"] = self.scrub(one["stdout"]), self.scrub(one["stderr"])
        return ended

    def mark(self) -> None:
        self.machine.call(tree.mark, self.base)

    def changes(self, also: Iterable[str] = ()) -> dict[str, Change]:
        """What changed since the last mark, and the files named in `also`, under the names given there."""
        names = {self.locate(name): name for name in also}
        found = self.machine.call(tree.changes, self.base, list(names))
        for change in found.values():
            change["text"] = self.scrub(change["text"])
        return {names.get(path) or self.scrub(path).removeprefix("<root>/"): found[path] for path in found}
