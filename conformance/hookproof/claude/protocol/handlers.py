"""The `hooks` object of a file: its handlers, and the entries that Claude Code will not load."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from hookproof.claude.protocol.events import EVENTS, event_named
from hookproof.claude.protocol.schema import Object, Schema, faults, kind_of, spell
from hookproof.claude.protocol.sources import Layer, Plugin, Source
from hookproof.util.json_spans import JsonPath

Kind = Literal[
    "invalid-syntax",  # not JSON, or not YAML
    "invalid-setting",  # a key that has nothing to do with hooks
    "invalid-manifest",
    "missing-hooks-file",
    "invalid-module",  # of function hooks
    "misplaced-hooks",  # events outside the `hooks` object
    "unknown-event",
    "invalid-entry",  # an event's list, or a matcher group
    "invalid-handler",
    "unsupported-type",  # a type of handler that the event does not run
    "hooks-disabled",
]
# What Claude Code drops because of a load failure.
Effect = Literal["entry", "file", "plugin", "others", "session"]
FUNCTION = "function"  # our name for the type of a handler that a plugin's module registers

_COMMON: Schema = {
    "if": str,
    "timeout": Annotated[float, Meta(gt=0)],
    "statusMessage": str,
    "once": bool,
}
_CAN_FAIL: Schema = {**_COMMON, "onFailure": Literal["continue", "block"]}
HANDLER_KEYS: dict[str, Schema] = {
    "command": {
        "command!": str,
        "args": list[str],
        "shell": Literal["bash", "powershell"],
        "async": bool,
        "asyncRewake": bool,
        **_CAN_FAIL,
    },
    "http": {
        "url!": Annotated[str, Meta(pattern=r"^\s*[A-Za-z][A-Za-z0-9+.-]*:")],
        "headers": dict[str, str],
        "allowedEnvVars": list[str],
        **_CAN_FAIL,
    },
    "mcp_tool": {"server!": str, "tool!": str, "input": Object, **_CAN_FAIL},
    "prompt": {"prompt!": str, "model": str, "continueOnBlock": bool, **_COMMON},
    "agent": {"prompt!": str, "model": str, **_COMMON},
}
_TYPE: Schema = {"type!": Literal["command", "http", "mcp_tool", "prompt", "agent"]}
_GROUP: Schema = {"matcher": str, "hooks!": list}
_MODEL_TIMEOUTS = {"prompt": 30, "agent": 60}


class LoadFailure(Struct, frozen=True):
    """Why Claude Code does not load something."""

    kind: Kind
    source: Source
    path: JsonPath
    cause: str
    effect: Effect
    at_line: int | None = None  # of a syntax error, which has no path

    @property
    def file(self) -> str:
        return self.source.file

    @property
    def line(self) -> int:
        return self.at_line or self.source.line(self.path)

    def __str__(self) -> str:
        return f"{spell(self.path)}: {self.cause}" if self.path else self.cause


class Handler(Struct, frozen=True):
    """A declared handler. In a malformed one, a key of the wrong type counts as left out."""

    event: str
    keys: Object  # as written
    source: Source = Source("project", "", "")
    path: JsonPath = ()  # its group is path[:-2]
    matcher: str | None = None
    dead: LoadFailure | None = None  # why Claude Code never runs it

    def _text(self, key: str) -> str | None:
        value = self.keys.get(key)
        return value if isinstance(value, str) else None

    @property
    def type(self) -> str:
        return self._text("type") or "command"

    @property
    def command(self) -> str:
        return self._text("command") or ""

    @property
    def args(self) -> list[str] | None:
        """None in shell form."""
        args = self.keys.get("args")
        return [str(word) for word in args] if isinstance(args, list) else None

    @property
    def condition(self) -> str | None:
        """The `if`."""
        return self._text("if") or None

    @property
    def timeout(self) -> float:
        """In seconds, with Claude Code's default."""
        given = self.keys.get("timeout")
        if isinstance(given, int | float) and given > 0:
            return given
        return _MODEL_TIMEOUTS.get(self.type) or event_named(self.event).timeout

    @property
    def is_async(self) -> bool:
        return self.type == "command" and True in (self.keys.get("async"), self.keys.get("asyncRewake"))

    @property
    def blocks_on_failure(self) -> bool:
        return self.keys.get("onFailure") == "block"

    @property
    def name(self) -> str:
        """Its command, URL, tool or prompt."""
        if self.type == "mcp_tool":
            return f"{self._text('server')}/{self._text('tool')}"
        if self.type == "command":
            return " ".join([self.command, *(self.args or ())])
        return self._text("url") or self._text("prompt") or self.command

    @property
    def layer(self) -> Layer:
        return self.source.layer

    @property
    def file(self) -> str:
        return self.source.file

    @property
    def line(self) -> int:
        return self.source.line(self.path)

    @property
    def plugin(self) -> Plugin | None:
        return self.source.plugin


class Declared(Struct):
    """What was found in one or more files."""

    handlers: list[Handler] = []
    load_failures: list[LoadFailure] = []

    def add(self, other: "Declared") -> None:
        self.handlers += other.handlers
        self.load_failures += other.load_failures

    def voided_by(self, failure: LoadFailure | None) -> "Declared":
        if failure is None:
            return self
        return Declared([replace(one, dead=one.dead or failure) for one in self.handlers], self.load_failures)

    def first(self, effect: Effect) -> LoadFailure | None:
        return next((failure for failure in self.load_failures if failure.effect == effect), None)


def read_hooks(source: Source, hooks: Any, path: JsonPath = ("hooks",)) -> Declared:
    """Read the object that maps events to matcher groups. Voiding the file is left to the caller."""
    reader = _Reader(source)
    if not isinstance(hooks, dict):
        reader.note_failure(
            "invalid-entry", path, f"expected an object of events, got {kind_of(hooks)}", True
        )
        return reader.found
    for name, groups in hooks.items():
        reader.event(str(name), groups, (*path, str(name)))
    return reader.found


def misplaced_hooks(source: Source, value: Any, path: JsonPath = ()) -> Declared:
    """Events that stand anywhere in this value, where Claude Code does not look for them."""
    reader = _Reader(source)
    for where, groups in _stray_events(value, path):
        event = str(where[-1])
        dead = reader.note_failure(
            "misplaced-hooks", where, 'events belong directly in "hooks"', EVENTS[event].guards
        )
        reader.found.handlers += read_hooks(source, {event: groups}, where[:-1]).voided_by(dead).handlers
    return reader.found


def _stray_events(value: Any, path: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    if isinstance(value, dict) and len(path) < 4:
        for key, member in value.items():
            if key in EVENTS and member and (isinstance(member, list) or not path):
                yield (*path, key), member
            elif path or key != "hooks":
                yield from _stray_events(member, (*path, key))


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source, self.found = source, Declared()

    def note_failure(self, kind: Kind, path: JsonPath, cause: str, is_fatal: bool) -> LoadFailure:
        """Claude Code would rather drop a whole file than apply its permissions without their guard."""
        whole: Effect = "plugin" if self.source.layer == "plugin" else "file"
        self.found.load_failures.append(
            LoadFailure(kind, self.source, path, cause, whole if is_fatal else "entry")
        )
        return self.found.load_failures[-1]

    def _check(
        self, kind: Kind, event: str, value: Any, schema: Schema, path: JsonPath
    ) -> LoadFailure | None:
        is_fatal = event_named(event).guards
        found = [
            self.note_failure(kind, where, cause, is_fatal) for where, cause in faults(value, schema, path)
        ]
        return found[0] if found else None

    def event(self, name: str, groups: Any, path: JsonPath) -> None:
        dead = None
        if name not in EVENTS:
            nested = misplaced_hooks(self.source, groups, path)
            self.found.add(nested)
            if nested.load_failures:
                return
            dead = self.note_failure("unknown-event", path, "there is no such event", False)
        elif not isinstance(groups, list):
            is_fatal = EVENTS[name].guards and groups is not None
            cause = f"expected an array of matcher groups, got {kind_of(groups)}"
            self.note_failure("invalid-entry", path, cause, is_fatal)
        for index, group in enumerate(groups if isinstance(groups, list) else ()):
            self._group(name, group, (*path, index), dead)

    def _group(self, event: str, group: Any, path: JsonPath, dead: LoadFailure | None) -> None:
        dead = dead or self._check("invalid-entry", event, group, _GROUP, path)
        if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
            return
        matcher = group["matcher"] if isinstance(group.get("matcher"), str) else None
        if self.source.layer == "agent" and event == "Stop":
            event = "SubagentStop"
        for index, keys in enumerate(group["hooks"]):
            where = (*path, "hooks", index)
            fault = self._fault(event, keys, where)
            if isinstance(keys, dict):
                self.found.handlers.append(Handler(event, keys, self.source, where, matcher, dead or fault))

    def _fault(self, event: str, keys: Any, path: JsonPath) -> LoadFailure | None:
        fault = self._check("invalid-handler", event, keys, _TYPE, path) or self._check(
            "invalid-handler", event, keys, HANDLER_KEYS[keys["type"]], path
        )
        if fault or event not in EVENTS or keys["type"] in EVENTS[event].types:
            return fault
        cause = f"{event} does not run {keys['type']} handlers"
        return self.note_failure("unsupported-type", (*path, "type"), cause, False)
