"""The paths through a handler, followed all at once. Each language drives one `Flow`.

Paths are merged wherever they meet, unless they differ in what the host would be told. So the work grows
with the length of a script and not with its number of paths.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.check.reading import values
from hookproof.check.reading.facts import Ending, Exit, Facts, Fault, Place, Say
from hookproof.check.reading.values import (
    EVENT_TEXT,
    UNKNOWN,
    UNSURE,
    Condition,
    Either,
    Encoded,
    Field,
    Guard,
    How,
    Pattern,
    Test,
    Value,
    concat,
    is_rare,
    lift,
    serials,
)

MOST_STEPS = 20_000
MOST_THREADS = 400
MOST_EFFECTS = 2000
HOST_STDIN = 0
_BACKSPACE = re.compile(r"\x08[\w(]|[\w)]\x08")
_OBJECT = re.compile(r"\s*\{")

Sink = str | int | None  # a stream of the host, a buffer, or a file
Status = Exit | Test | bool  # a test is true for success
Key = tuple[Say | None, Exit | None, Status]  # answer, block, status


class TooLongError(Exception):
    """The handler has more code than is worth following."""


class Scene(Struct, frozen=True):
    """What the host gives the handler."""

    event: str
    tools: tuple[str, ...]  # those that can reach it, if the matcher lists them
    root: Path  # the folder that is being checked
    environment: Mapping[str, Value]
    in_plugin: bool
    wanders: bool  # the event can come after a `cd`


class Streams(Struct, frozen=True):
    stdin: int = HOST_STDIN  # buffers are variables with numbers for names
    stdout: Sink = "stdout"
    stderr: Sink = "stderr"
    others: Mapping[str, Sink] = {}  # by descriptor

    def sink(self, descriptor: Value) -> Sink:
        return {**self.others, "1": self.stdout, "2": self.stderr}.get(str(descriptor))

    def sending(self, descriptor: str, sink: Sink) -> "Streams":
        if name := {"1": "stdout", "2": "stderr"}.get(descriptor):
            return replace(self, **{name: sink})
        return replace(self, others={**self.others, descriptor: sink})


class Thread(Struct, frozen=True):
    guard: Guard = ()
    surely: tuple[Say, ...] = ()
    maybe: frozenset[Say] = frozenset()


class State(Struct):
    threads: dict[Key, Thread] = {}  # empty where no path leads
    variables: dict[object, Value] = {}
    ruled_out: frozenset[Guard] = frozenset()

    def copy(self) -> "State":
        return State(dict(self.threads), dict(self.variables), self.ruled_out)


def _shared(one: Guard, other: Guard) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a is not b), min(len(one), len(other)))


def _widen(one: Guard, other: Guard) -> Guard:
    """The guard of two paths that have met: the more ordinary of the two."""
    shared = _shared(one, other)
    ours, theirs = one[shared:], other[shared:]
    if not ours or not theirs:
        return one[:shared]
    for kind in ("failure", "match"):
        if values.has(ours, kind) != values.has(theirs, kind):
            return other if values.has(ours, kind) else one
    both = {condition.serial: condition for condition in ours + theirs}
    return one[:shared] + tuple(condition for serial, condition in both.items() if -serial not in both)


def _add(threads: dict[Key, Thread], key: Key, thread: Thread) -> None:
    if (other := threads.get(key)) and other is not thread:
        surely = tuple(filter(set(other.surely).__contains__, thread.surely))
        thread = Thread(_widen(other.guard, thread.guard), surely, thread.maybe | other.maybe)
    threads[key] = thread


def _under(thread: Thread, guard: Guard) -> Thread:
    return Thread(thread.guard + guard, thread.surely, thread.maybe) if guard else thread


def _guard(state: State) -> Guard:
    first, *others = [thread.guard for thread in state.threads.values()] or [()]
    for other in others:
        first = _widen(first, other)
    return first


def join(states: Sequence[State]) -> State:
    live = [state for state in states if state.threads]
    if len(live) < 2:
        return live[0] if live else State()
    joined = State(ruled_out=frozenset.intersection(*(state.ruled_out for state in live)))
    for state in live:
        for key, thread in state.threads.items():
            _add(joined.threads, key, thread)
        joined.variables.update(state.variables)
    guards = [_guard(state) for state in live]
    shared = min(_shared(guards[0], guard) for guard in guards)
    arms = [(*guard[shared:], Condition("label", next(serials))) for guard in guards]
    latest = joined.variables
    for name in {name for state in live for name, v in state.variables.items() if v is not latest[name]}:
        held = zip((state.variables for state in live), arms, strict=True)
        latest[name] = values.either((known[name], arm) for known, arm in held if name in known)
    return joined


def holds(how: How, literal: str, text: str) -> bool | None:
    if how == "regex":  # only a list of words is safe to run, and means the same in every dialect
        words = re.fullmatch(r"(\^?)\(?([\w|]+)\)?(\$?)", literal)
        return bool(re.search(f"{words[1]}({words[2]}){words[3]}", text, re.I)) if words else None
    return {
        "equal": text == literal,
        "prefix": text.startswith(literal),
        "suffix": text.endswith(literal),
        "contains": literal in text,
        "glob": how == "glob" and fnmatchcase(text, literal),
    }[how]


def is_object(value: Value) -> bool:
    """Whether the host would take this output for JSON."""
    first = values.parts(value)[0]
    first = first.value if isinstance(first, Encoded) and isinstance(first.value, dict) else first
    return isinstance(first, dict) or (isinstance(first, str) and bool(_OBJECT.match(first)))


class Flow:
    def __init__(self, scene: Scene, place: Place) -> None:
        self.scene, self.place, self.origin = scene, place, place
        self.facts, self.streams = Facts(), Streams()
        self.state = State({(None, None, True): Thread()}, {HOST_STDIN: EVENT_TEXT})
        self.state.variables.update(scene.environment.items())
        self.probed: set[str] = set()  # files and programs that the hook makes, or knows may be missing
        self.searches: dict[Place, str] = {}  # commands that fail for an ordinary event
        self.lenient = False  # the hook allows for this command to fail
        self.argv: tuple[Value, ...] = ()  # of the Python or Node process
        self.calling: list[object] = []
        self.depth = 0
        self._steps = 0
        self._catchers: dict[str, list[list[State]]] = {}

    # Paths

    @property
    def alive(self) -> bool:
        return bool(self.state.threads)

    @property
    def guard(self) -> Guard:
        return _guard(self.state)

    def step(self, place: Place) -> None:
        self.place = place
        # Each branch copies the variables, and compares the guards of the threads.
        conditions = sum(len(thread.guard) for thread in self.state.threads.values())
        self._steps += 1 + len(self.state.variables) // 500 + conditions // 200
        if (
            self._steps > MOST_STEPS
            or len(self.state.threads) > MOST_THREADS
            or len(self.facts.says) + len(self.facts.exits) > MOST_EFFECTS
        ):
            raise TooLongError

    def split(self, condition: Value = None, *, on_status: bool = False) -> tuple[State, State]:
        """The state where the condition holds (or the last command succeeded), and where it does not."""
        yes, no = (State({}, dict(self.state.variables), self.state.ruled_out) for _ in range(2))
        sides: dict[Test, tuple[Guard, Guard]] = {}
        given = values.truth(condition)
        for (answer, block, status), thread in self.state.threads.items():
            test = status if on_status else given
            if isinstance(test, Exit):
                test = UNSURE if test.code is None else test.code == 0
            if isinstance(test, bool):
                _add((yes if test else no).threads, (answer, block, status), thread)
                continue
            guards = sides.setdefault(test, values.sides(test))
            for state, guard, result in ((yes, guards[0], True), (no, guards[1], False)):
                settled = result if on_status and isinstance(status, Test) else status
                _add(state.threads, (answer, block, settled), _under(thread, guard))
                state.ruled_out |= test.if_true if result else test.if_false
        return yes, no

    def branch(
        self, halves: tuple[State, State], then: Callable[[], object], otherwise: Callable[[], object] = tuple
    ) -> None:
        ends = []
        for self.state, follow in zip(halves, (then, otherwise), strict=True):
            if self.alive:
                follow()
            ends.append(self.state)
        self.state = join(ends)

    @contextmanager
    def catching(self, jump: str, *, resume: bool = True) -> Iterator[list[State]]:
        """Gather the paths that leave the block by this kind of jump, and go on with them after it."""
        caught: list[State] = []
        (catchers := self._catchers.setdefault(jump, [])).append(caught)
        try:
            yield caught
        finally:
            catchers.pop()
        if resume:
            self.state = join([self.state, *caught])

    def catches(self, jump: str) -> bool:
        """Whether the hook itself, and not just its interpreter, catches this."""
        return len(self._catchers.get(jump, ())) > 1

    def jump(self, kind: str) -> None:
        if catchers := self._catchers.get(kind):
            catchers[-1].append(self.state)
            self.state = State()

    @contextmanager
    def process(self) -> Iterator[None]:
        """A child process: its exits become its status, and its variables end with it."""
        before, streams, place = self.state.variables.copy(), self.streams, self.place
        outer, self._catchers = self._catchers, {}
        with self.catching("exit"):
            yield
        buffers = {name: value for name, value in self.state.variables.items() if isinstance(name, int)}
        self.state.variables = before | buffers
        self._catchers, self.streams, self.place = outer, streams, place

    @contextmanager
    def redirected(self, **streams: Sink) -> Iterator[None]:
        before, self.streams = self.streams, replace(self.streams, **streams)
        yield
        self.streams = before

    # Statuses

    def settle(self, status: Status | Callable[[Status], Status], *, blocks: bool = False) -> None:
        threads, self.state.threads = self.state.threads, {}
        for (answer, block, old), thread in threads.items():
            new = status(old) if callable(status) else status
            if blocks and isinstance(new, Exit) and new.code == 2:
                block = new
            _add(self.state.threads, (answer, block, new), thread)

    def chosen(self, code: int | None) -> Exit:
        return Exit(self.place, code, self.guard)

    def exit(self, code: Value) -> None:
        """End the process. A path that has just returned one of the possible codes keeps that one."""
        codes = [(c % 256 if isinstance(c, int) else None, when) for c, when in values.options(code)]
        start = self.state
        claimed = {key: thread for key, thread in start.threads.items() if isinstance(key[2], Exit)}
        if isinstance(code, Either) and len(claimed) == len(start.threads):
            return self.leave()
        for number, when in codes:
            threads = {key: _under(thread, _real(when)) for key, thread in start.threads.items()}
            self.state = State(threads, dict(start.variables), start.ruled_out)
            self.settle(self.chosen(number))
            self.leave()
        return None

    def leave(self) -> None:
        """End the process with the status that each path has."""
        self.facts.exits += [key[2] for key in self.state.threads if isinstance(key[2], Exit)]
        self.settle(lambda status: status, blocks=True)
        self.jump("exit")

    def finish(self) -> None:
        for (answer, block, status), thread in self.state.threads.items():
            ended = status if isinstance(status, Exit) else None
            fails = status is False or (isinstance(status, Test) and status.kind == "match")
            self.facts.endings.append(
                Ending(ended, block, answer, thread.surely, thread.maybe, thread.guard, fails)
            )

    # Variables and streams

    def load(self, name: object) -> Value:
        value = self.state.variables.get(name, UNKNOWN)
        if isinstance(value, Either) and self.state.ruled_out:
            return values.either(option for option in value.options if option[1] not in self.state.ruled_out)
        return value

    def store(self, name: object, value: Value) -> None:
        self.state.variables[name] = values.bounded(value)

    def change(self, table: Value, update: Callable[[dict[str, Value]], Value]) -> None:
        """A dict is shared, so a change to it shows in every variable that holds it."""
        if new := {id(one): update(one) for one, _ in values.options(table) if isinstance(one, dict)}:
            for name, old in list(self.state.variables.items()):
                if (value := values.swapped(old, new)) is not old:
                    self.store(name, value)

    def divert(self) -> None:
        self.facts.partial = self.facts.diverted = True

    def environment(self, name: str) -> Value:
        if name not in self.state.variables:
            self.facts.unset.setdefault(name, self.place)
        return self.load(name)

    def buffer(self, content: Value = "") -> int:
        self.store(number := next(serials), content)
        return number

    def read(self, *, drain: bool = True) -> Value:
        content = self.load(self.streams.stdin)
        if self.streams.stdin != HOST_STDIN:
            if content is values.DRAINED:
                self.fault("stdin-read-twice", "A redirection takes the place of the event on stdin")
            return content
        self.facts.reads_stdin = True
        if content is values.DRAINED:
            cause = "stdin was read to its end earlier, so this reads nothing"
            self.fault("stdin-read-twice", cause, certain=not values.has(self.guard, "failure"))
        if drain:
            self.store(HOST_STDIN, values.DRAINED)
        return EVENT_TEXT

    def write(self, value: Value, stream: str = "stdout") -> None:
        sink = self.streams.stdout if stream == "stdout" else self.streams.stderr
        if isinstance(sink, int):
            self.store(sink, lift(lambda held: concat(held, value), self.load(sink)))
        elif sink and value != "":
            self._say(sink, value)
        elif not sink and self.alive:
            stream = "stdout" if self.streams.stderr else "stderr"
            self.facts.discarded.append(Say(self.place, stream, value, self.guard))

    def _say(self, stream: str, value: Value) -> None:
        choices = values.variants(value)
        if not any(is_object(option) for option, _ in choices):
            choices = [(value, ())]
        before, guard, self.state.threads = self.state.threads, self.guard, {}
        for option, when in choices:
            say = Say(self.place, stream, option, guard + _real(when))
            self.facts.says.append(say)
            answers = stream == "stdout" and is_object(option)
            for (answer, block, status), thread in before.items():
                said = Thread(thread.guard + _real(when), (*thread.surely, say), thread.maybe | {say})
                _add(self.state.threads, (answer or (say if answers else None), block, status), said)

    # The event

    def member(self, value: Value, key: str, default: Value = None) -> Value:
        match value:
            case Either():
                return lift(lambda option: self.member(option, key, default), value)
            case Field(path):
                self.facts.fields.setdefault((*path, key), self.place)
                return self.scene.event if (*path, key) == ("hook_event_name",) else Field((*path, key))
            case dict():
                return value.get(key, UNKNOWN if "..." in value else default)
        return values.made_from(value)

    def parse(self, text: Value) -> Value:
        if isinstance(text := values.chomp(text), Either):
            return lift(self.parse, text)
        return text.value if isinstance(text, Encoded) else values.made_from(text)

    def compare(self, subject: Value, how: How, literal: Value) -> Value:
        if isinstance(subject, Either):
            return values.truth(lift(lambda option: self.compare(option, how, literal), subject))
        if how == "equal" and values.is_constant(subject) and values.fields(literal):
            return self.compare(literal, how, subject)
        if how == "equal" and (literal is None or literal == "") and not values.is_constant(subject):
            return UNSURE if isinstance(subject, dict | tuple) and literal else _is_missing(subject)
        literals = [option for option, _ in values.options(literal)]
        if values.is_constant(subject):
            return values.truth(lift(lambda option: _compare_constants(subject, how, option), literal))
        if not (paths := values.fields(subject)):
            return UNSURE
        self.facts.relied_on |= paths
        if how == "regex" and any(map(_BACKSPACE.search, values.strings(literal))):
            advice = "Write the pattern as a raw string, or double the backslash."
            self.fault("never-true", "In a plain string `\\b` is a backspace", advice=advice)
        direct = isinstance(subject, Field)
        found = {Pattern(p, how, text, direct) for p in sorted(paths)[:4] for text in values.strings(literal)}
        self.facts.patterns |= dict.fromkeys(sorted(found - self.facts.patterns.keys(), key=repr), self.place)
        if subject == Field(("tool_name",)) and self.scene.tools:
            results = {
                values.some(_compare_constants(tool, how, option) for option in literals)
                for tool in self.scene.tools
            }
            if results in ({True}, {False}):
                return results.pop()
        flag_is_off = len(literals) == 1 and (literal is False or literal in ("false", "False"))
        return Test(flag_is_off, "match", frozenset(found))

    def fault(
        self,
        rule: str,
        cause: str,
        *,
        certain: bool = True,
        exit_code: int | None = None,
        advice: str = "",
        swap: tuple[str, str] | None = None,
        place: Place | None = None,
    ) -> None:
        if self.alive:
            self.facts.faults.append(
                Fault(rule, place or self.place, cause, certain, exit_code, advice, swap)
            )

    @property
    def expected(self) -> bool:
        """Whether events get here by themselves, and not by some state of the machine."""
        guard = self.guard
        return not values.has(guard, "failure") and not values.has(guard, "unsure")

    @property
    def ordinary(self) -> bool:
        return self.expected and not is_rare(self.guard)


def _real(guard: Guard) -> Guard:
    return tuple(condition for condition in guard if condition.kind != "label")


def _is_missing(value: Value) -> Value:
    return False if isinstance(value, dict | tuple) else values.negate(value)


def _compare_constants(subject: Value, how: How, literal: Value) -> Value:
    if how == "equal" and values.is_constant(literal):
        return subject == literal
    result = holds(how, literal, subject) if isinstance(subject, str) and isinstance(literal, str) else None
    return UNSURE if result is None else result
