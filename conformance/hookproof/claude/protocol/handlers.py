"""The `hooks` object of a file: its handlers, and the entries that Claude Code will not load."""

from collections.abc import Collection, Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from hookproof.claude.protocol.events import EVENTS, event_named
from hookproof.claude.protocol.schema import Object, Schema, faults, kind_of, spell
from hookproof.claude.protocol.sources import Layer, Plugin, Source
from hookproof.claude.protocol.stray_guards import is_like_a_group, stray_guards, stray_guards_at
from hookproof.util.json_spans import JsonPath

Kind = Literal[
    "invalid-syntax",  # not JSON, or not YAML
    "invalid-setting",  # a key that has nothing to do with hooks
    "invalid-manifest",
    "refused-plugin",  # by the real Claude Code, for a cause that the simulator does not know
    "invalid-marketplace",
    "missing-dependency",
    "outside-dependency",  # one from a marketplace that it names
    "plugin-disabled",
    "replaced-hooks",  # by those of the marketplace's entry
    "invalid-agent",
    "ignored-hooks",  # declared in a way that is valid, and has no effect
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
Effect = Literal["entry", "file", "plugin", "marketplace", "others", "session"]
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
_ASYNC_TIMEOUT = 600
_KEYS_OF_AN_ENTRY = ("event", "matcher", "hooks", "type", "command")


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

    @property
    def is_up_to_the_user(self) -> bool:
        """The user can end it without changing a file of the plugin's."""
        return self.kind in ("plugin-disabled", "missing-dependency", "outside-dependency")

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
    allowed_time: float | None = None  # in seconds, where the session has the last word on its `timeout`

    def _text(self, key: str) -> str | None:
        value = self.keys.get(key)
        return value if isinstance(value, str) else None

    @property
    def can_run(self) -> bool:
        """Now, or as soon as the user enables the plugin in hand and installs what it needs."""
        if self.dead is None:
            return True
        return self.dead.is_up_to_the_user and self.plugin is not None and not self.plugin.enabled_as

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
    def stated_timeout(self) -> float | None:
        given = self.keys.get("timeout")
        return given if isinstance(given, int | float) and given > 0 else None

    @property
    def timeout(self) -> float:
        """In seconds, with Claude Code's default."""
        if seconds := self.allowed_time or self.stated_timeout:
            return seconds
        if self.is_async:
            return _ASYNC_TIMEOUT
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
    if is_like_a_group(hooks) or any(isinstance(hooks.get(key), str) for key in _KEYS_OF_AN_ENTRY):
        is_fatal = is_like_a_group(hooks) and ("matcher" in hooks or source.layer == "plugin")
        reader.note_failure("invalid-entry", path, "expected an object of events, got one entry", is_fatal)
        hooks = {name: groups for name, groups in hooks.items() if name in EVENTS}
    for name, groups in hooks.items():
        reader.event(name, groups, (*path, name))
    return reader.found


def misplaced_hooks(source: Source, keys: Object, free_form: Collection[str]) -> Declared:
    """Hooks that stand in a file outside its `hooks`. Below a `free_form` key they void nothing."""
    reader = _Reader(source)
    for key, member in keys.items():
        if key in free_form:
            events = _stray_events(member, (key,))
            reader.strays({where: groups for where, groups in events if _has_a_group(groups)}, [])
        elif key != "hooks":
            reader.strays(dict(_stray_events({key: member}, ())), list(stray_guards_at(key, member, ())))
    return reader.found


def _has_a_group(groups: list[Any]) -> bool:
    return any(isinstance(group, dict) and is_like_a_group(group) for group in groups)


def _stray_events(value: Any, path: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    if isinstance(value, dict) and len(path) < 4:
        for key, member in value.items():
            if key in EVENTS and member and (isinstance(member, list) or not path):
                yield (*path, key), member
            else:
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

    def strays(self, events: dict[JsonPath, Any], guards: list[JsonPath]) -> None:
        """Note events in the wrong place. Those among the `guards` void the file, as the other guards do."""
        for where, groups in events.items():
            cause = 'events belong directly in "hooks"'
            dead = self.note_failure("misplaced-hooks", where, cause, where in guards)
            lost = read_hooks(self.source, {str(where[-1]): groups}, where[:-1])
            self.found.handlers += lost.voided_by(dead).handlers
        for where in guards:
            if where not in events:
                cause = "this looks like a guard in the wrong place"
                self.note_failure("misplaced-hooks", where, cause, True)

    def event(self, name: str, groups: Any, path: JsonPath) -> None:
        # An array of groups may belong to an event of a newer Claude Code.
        may_be_an_event = name in EVENTS or isinstance(groups, list)
        guards = list(stray_guards(groups, path, in_an_event=may_be_an_event))
        nested = {} if may_be_an_event else dict(_stray_events(groups, path))
        self.strays(nested, guards)
        if name not in EVENTS and (nested or guards):
            return
        dead = None
        if name not in EVENTS:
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
