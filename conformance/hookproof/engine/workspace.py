"""A workspace is the throw-away tree of one case."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from hookproof.backends.backend import Executor
from hookproof.cases.case import Step
from hookproof.cases.content import File, Fixture, as_piece, runs
from hookproof.executor import changes, process, tree, workspaces
from hookproof.executor.cell_setup import Setup
from hookproof.executor.messages import RUN_FOLDER, Change, Entry, Launch, Process, Refusal, Trace

_FOLDERS = ("<root>", "<home>", "<tmp>", "<outside>")
_NAME = re.compile(r"<[a-z]+>")


class Verbatim(Struct, frozen=True):
    """A value from a real session, in which `<root>` is only text."""

    value: Any


class Workspace:
    def __init__(self, executor: Executor, setup: Setup, base: str, timeout: float) -> None:
        self.executor, self.setup, self.base, self.timeout = executor, setup, base, timeout
        self.home = f"{base}/home"
        self.names = {
            "<root>": f"{base}/work",
            "<home>": self.home,
            "<tmp>": f"{base}/tmp",
            "<outside>": f"{base}/outside",
            "<worktree>": f"{base}/second-tree",
            "<base>": base,
            "<cell>": setup["scratch"],
        }
        self.aliases: dict[str, str] = {}  # names that are expanded but never put back
        self.is_watched = True  # for changes
        self.most_text = tree.TEXT_LIMIT  # bytes that are read of each changed file
        self.host_files: set[str] = set()  # how the paths start that never count as changes
        self.stub_folder: str | None = None
        self.awaits_jobs = False
        self.long_jobs: list[str] = []  # which are known to take too long for that
        self.has_a_transcript = False  # a real one, so none is made up
        self.is_traced = False  # each launch then says what it did, and takes longer

    @property
    def root(self) -> str:
        return self.names["<root>"]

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
        if isinstance(value, Verbatim):
            return value.value
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        return self.expand(value) if isinstance(value, str) else value

    def scrub(self, text: str) -> str:
        """Put names in the place of paths, the longest first."""
        for name, path in sorted(self.names.items(), key=lambda entry: -len(entry[1])):
            if path not in text:
                continue
            if RUN_FOLDER in path or not path.startswith("/"):
                text = text.replace(path, name)
            else:  # a real path, such as /app, may be part of a word or of another path
                text = re.sub(rf"(?<![\w.>-]){re.escape(path)}(?![\w-]|\.\w)", name, text)
        return text

    def locate(self, name: str) -> str:
        """The absolute form of a path that is relative to the root or starts with a folder's name."""
        path = self.expand(name)
        return path if path.startswith("/") else f"{self.root}/{path}"

    def create(self, root_name: str | None = None) -> None:
        """Make the folders that every workspace has. A subject that brings its own root names none."""
        if root_name is not None:
            self.names["<root>"] = f"{self.base}/work/{root_name}"
        self.executor.call(workspaces.make_folders, self.base, [self.names[name] for name in _FOLDERS])

    def put(self, entries: Mapping[str, Entry]) -> None:
        if entries:
            self.executor.call(tree.write, self.base, {self.locate(name): entries[name] for name in entries})

    def write(self, files: Mapping[str, Fixture]) -> None:
        entries = {name: self._entry(fixture) for name, fixture in files.items()}
        # A hard link needs its target first.
        self.put(dict(sorted(entries.items(), key=lambda item: item[1]["kind"] == "hardlink")))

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
        return self.executor.call(tree.read, self.locate(name))

    def env(self, step: Step, host: Mapping[str, str]) -> dict[str, str]:
        """A clean environment, with the variables that Claude Code sets and then the step's own."""
        env = {**self.setup["env"], "HOME": self.home, "TMPDIR": self.names["<tmp>"], **host, **step.env}
        if self.stub_folder and env.get("PATH"):
            env["PATH"] = f"{self.stub_folder}:{env['PATH']}"
        return {name: self.expand(value) for name, value in env.items() if value is not False}

    def launch(self, launches: list[Launch]) -> list[Process]:
        """Run these at the same time. Their output comes back scrubbed."""
        if self.is_traced:
            launches = [{**launch, "trace": True} for launch in launches]
        if self.awaits_jobs:
            launches = [{**one, "awaits_jobs": True} for one in launches]
        if self.long_jobs:
            launches = [{**one, "long_jobs": list(map(self.expand, self.long_jobs))} for one in launches]
        ended = self.executor.call(process.launch, self.base, self.setup["shell"], launches)
        for one in ended:
            one["stdout"], one["stderr"] = self.scrub(one["stdout"]), self.scrub(one["stderr"])
            one["refusals"] = self.scrubbed_refusals(one["refusals"])
            one["jobs"] = list(map(self.scrub, one["jobs"]))
            one["trace"] = one["trace"] and self._scrubbed_trace(one["trace"])
        return ended

    def _scrubbed_trace(self, trace: Trace) -> Trace:
        return Trace(
            files=[{**access, "path": self.scrub(access["path"])} for access in trace["files"]],
            ran=[[self.scrub(word) for word in argv] for argv in trace["ran"]],
            missing=trace["missing"],
        )

    def scrubbed_refusals(self, refusals: list[Refusal]) -> list[Refusal]:
        return [Refusal(action=one["action"], target=self.scrub(one["target"])) for one in refusals]

    def holds(self, path: str) -> bool:
        """Whether a file can be put at this absolute path, with nothing real changed."""
        return self.executor.call(tree.is_throw_away, self.base, path)

    def mark(self) -> None:
        if self.is_watched:
            self.executor.call(changes.mark, self.base)

    def add_unseen(self, files: Mapping[str, Fixture]) -> None:
        """Write them right after a mark, so that they do not count as changes."""
        self.write(files)
        if self.is_watched:
            self.executor.call(changes.mark_after_adding, self.base, list(map(self.locate, files)))

    def _is_the_hosts(self, path: str) -> bool:
        return any(path.startswith(start) or start.startswith(f"{path}/") for start in self.host_files)

    def changes(self, also: Iterable[str] = ()) -> dict[str, Change]:
        """What changed since the last mark, and the files named in `also`, under the names given there."""
        if not self.is_watched:
            return {}
        names = {self.locate(name): name for name in also}
        found = self.executor.call(changes.since_mark, self.base, list(names), self.most_text)
        found = {path: found[path] for path in found if path in names or not self._is_the_hosts(path)}
        for change in found.values():
            change["text"] = self.scrub(change["text"])
        return {names.get(path) or self.scrub(path).removeprefix("<root>/"): found[path] for path in found}
