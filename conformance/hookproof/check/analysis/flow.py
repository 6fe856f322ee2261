"""The state of following one handler. The reader of each language drives it with the same few verbs."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.streams import HOST_STDIN, Sink, Streams
from hookproof.check.analysis.threads import LastStatus, Paths, Stance, Thread, meet
from hookproof.check.facts import logic, values
from hookproof.check.facts.effects import Ending, Exit, Location, Say, ask_the_host
from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.facts.routes import Route, has, is_rare, serials, without_labels
from hookproof.check.facts.values import DRAINED, EVENT_TEXT, UNKNOWN, UNSURE, Either, Truth, Value
from hookproof.check.finding import Edit, Rule
from hookproof.check.fixes import swap_word
from hookproof.check.rules.inputs import STDIN_READ_TWICE

MOST_DEPTH = 12  # of scripts, functions and imports within each other
_MOST_STEPS = 20_000
_MOST_THREADS = 400
_MOST_EFFECTS = 2000

# Follows code as the named interpreter would run it with these arguments.
Reader = Callable[["Flow", str, Code, list[Value]], None]
Arm = Callable[[], object]


class TooLongError(Exception):
    """The handler has more code than is worth following."""


class Flow:
    def __init__(self, given: Given, reader: Reader) -> None:
        self.given = given
        self.reader = reader  # passed in, since a shell starts scripts that start shells
        self.facts = Facts()
        self.place = given.origin
        self.streams = Streams()
        self.paths = Paths({Stance(): Thread()}, {HOST_STDIN: EVENT_TEXT})
        self.paths.variables.update(given.environment.items())
        self.probed: set[str] = set()  # files and programs that the hook makes, or knows may be missing
        self.searches: dict[Location, str] = {}  # commands that fail for an ordinary event
        self.lenient = False  # the hook allows for this command to fail
        self.is_the_systems_python = False  # the latest interpreter is, and no runner or path has chosen it
        self.depth = 0
        self._steps = 0
        self._blocks_looked_at: set[Exit] = set()
        self._catchers: dict[str, list[list[Paths]]] = {}

    # Where we are

    @property
    def alive(self) -> bool:
        return bool(self.paths.threads)

    @property
    def route(self) -> Route:
        return self.paths.route

    @property
    def in_the_command(self) -> bool:
        """As against in a script."""
        return self.place == self.given.origin

    @property
    def after_a_failure(self) -> bool:
        return has(self.route, "failure")

    @property
    def expected(self) -> bool:
        """Whether events get here by themselves, and not by some state of the machine."""
        route = self.route
        return not has(route, "failure") and not has(route, "unsure")

    @property
    def ordinary(self) -> bool:
        """Whether an ordinary event is sure to get here."""
        return self.expected and not is_rare(self.route)

    def step(self, place: Location) -> None:
        self.place = place
        # A step costs more where there are many variables to copy, or long routes to compare.
        branches = sum(len(thread.route) for thread in self.paths.threads.values())
        self._steps += 1 + len(self.paths.variables) // 500 + branches // 200
        effects = len(self.facts.says) + len(self.facts.exits)
        if self._steps > _MOST_STEPS or len(self.paths.threads) > _MOST_THREADS or effects > _MOST_EFFECTS:
            raise TooLongError

    def report(
        self,
        rule: Rule,
        cause: str,
        *,
        certain: bool = True,
        exit_code: int | None = None,
        advice: str = "",
        place: Location | None = None,
        edit: Edit | None = None,
        swap: tuple[str, str] | None = None,
    ) -> None:
        """A fault here, if any path leads here. `swap` is a word of the command, and what would mend it."""
        if not self.alive:
            return
        if swap and certain and self.in_the_command:
            edit = swap_word(self.given.handler, *swap)
        if self.lenient:  # the hook goes on
            exit_code = None
        finding = self.given.breakage(
            rule, place or self.place, cause, certain=certain, exit_code=exit_code, advice=advice, edit=edit
        )
        self.facts.findings.append(finding)

    def divert(self) -> None:
        """Code that we do not follow may change the hook's mode, streams or exit code."""
        self.facts.partial = True
        self.facts.diverted = True

    # Branches and jumps

    def split(self, condition: Value) -> tuple[Paths, Paths]:
        """The paths on which the condition holds, and those on which it does not."""
        return self._split(logic.truth(condition))

    def split_on_status(self) -> tuple[Paths, Paths]:
        """The paths on which the last command succeeded, and those on which it failed."""
        return self._split(None)

    def _split(self, condition: bool | Truth | None) -> tuple[Paths, Paths]:
        halves = {True: self.paths.fork({}), False: self.paths.fork({})}
        sides: dict[Truth, tuple[Route, Route]] = {}
        for stance, thread in self.paths.threads.items():
            test = _success(stance.status) if condition is None else condition
            if isinstance(test, bool):
                halves[test].add(stance, thread)
                continue
            if test not in sides:
                sides[test] = logic.sides(test)
            settles_the_status = condition is None and isinstance(stance.status, Truth)
            for (result, half), route in zip(halves.items(), sides[test], strict=True):
                half.add(stance.with_status(result) if settles_the_status else stance, thread.along(route))
                half.ruled_out |= test.if_true if result else test.if_false
        return halves[True], halves[False]

    def branch(
        self, halves: tuple[Paths, Paths], then: Arm | None = None, otherwise: Arm | None = None
    ) -> None:
        """Follow each half through its arm, and go on with both."""
        ends = []
        for half, arm in zip(halves, (then, otherwise), strict=True):
            self.paths = half
            if arm and self.alive:
                arm()
            ends.append(self.paths)
        self.paths = meet(ends)

    @contextmanager
    def catching(self, jump: str, *, resume: bool = True) -> Iterator[list[Paths]]:
        """Gather the paths that leave the block by this kind of jump, and go on with them after it."""
        caught: list[Paths] = []
        catchers = self._catchers.setdefault(jump, [])
        catchers.append(caught)
        try:
            yield caught
        finally:
            catchers.pop()
        if resume:
            self.paths = meet([self.paths, *caught])

    def catches(self, jump: str) -> bool:
        """Whether the hook itself, and not just its interpreter, catches this."""
        return len(self._catchers.get(jump, ())) > 1

    def jump(self, kind: str) -> None:
        if catchers := self._catchers.get(kind):
            catchers[-1].append(self.paths)
            self.paths = Paths()

    # Processes and statuses

    @contextmanager
    def process(self) -> Iterator[None]:
        """A child process: its exits become its status, and its variables end with it."""
        variables = self.paths.variables.copy()
        outer = self._catchers, self.streams, self.place
        self._catchers = {}
        with self.catching("exit"):
            yield
        buffers = {name: value for name, value in self.paths.variables.items() if isinstance(name, int)}
        self.paths.variables = variables | buffers
        self._catchers, self.streams, self.place = outer

    def settle(self, status: LastStatus) -> None:
        """Set the status of the last command."""
        self._restate(lambda stance: stance.with_status(status))

    def choose_status(self, code: int | None) -> None:
        """The hook itself names the status, as with `return 2`."""
        self.settle(Exit(self.place, code, self.route))

    def _restate(self, change: Callable[[Stance], Stance]) -> None:
        threads = self.paths.threads
        self.paths.threads = {}
        for stance, thread in threads.items():
            self.paths.add(change(stance), thread)

    def exit(self, code: Value) -> None:
        """End the process with this code."""
        start = self.paths
        if isinstance(code, Either) and all(isinstance(stance.status, Exit) for stance in start.threads):
            self.leave()  # as in `sys.exit(main())`: each path keeps the code that it has just returned
            return
        for option, route in values.options(code):
            turns = without_labels(route)
            self.paths = start.fork({stance: thread.along(turns) for stance, thread in start.threads.items()})
            self.choose_status(option % 256 if isinstance(option, int) else None)
            self.leave()

    def leave(self) -> None:
        """End the process with the status that each path has."""
        self.facts.exits += [
            stance.status for stance in self.paths.threads if isinstance(stance.status, Exit)
        ]
        self._restate(self._noting_a_block)
        self.jump("exit")

    def look_at_the_status(self) -> None:
        """The hook reads `$?`, so an `exit 2` of its own may from now on pass on that of a child."""
        self._blocks_looked_at.update(stance.block for stance in self.paths.threads if stance.block)

    def _noting_a_block(self, stance: Stance) -> Stance:
        if stance.block in self._blocks_looked_at:
            return stance
        if isinstance(stance.status, Exit) and stance.status.code == 2:
            return Stance(stance.answer, stance.status, stance.status)
        return stance

    def finish(self) -> None:
        """The handler has ended: each thread is one of its endings."""
        for stance, thread in self.paths.threads.items():
            status = stance.status
            chosen = status if isinstance(status, Exit) else None
            stdout, verdict = ask_the_host(self.given.event.name, stance.answer, chosen.code if chosen else 0)
            ending = Ending(
                exit=chosen,
                block=stance.block,
                answer=stance.answer,
                surely=thread.surely,
                maybe=thread.maybe,
                route=thread.route,
                fails_a_test=status is False or (isinstance(status, Truth) and status.cause == "match"),
                stdout=stdout,
                verdict=verdict,
            )
            self.facts.endings.append(ending)

    # Variables

    def load(self, name: Hashable) -> Value:
        value = self.paths.variables.get(name, UNKNOWN)
        ruled_out = self.paths.ruled_out
        if isinstance(value, Either) and ruled_out:
            return values.either((option, route) for option, route in value.options if route not in ruled_out)
        return value

    def store(self, name: Hashable, value: Value) -> None:
        self.paths.variables[name] = values.bounded(value)

    def change(self, table: Value, update: Callable[[dict[str, Value]], Value]) -> None:
        """A dict is shared, so a change to it shows in every variable that holds it."""
        new = {id(one): update(one) for one, _ in values.options(table) if isinstance(one, dict)}
        if not new:
            return
        for name, old in list(self.paths.variables.items()):
            value = values.swapped(old, new)
            if value is not old:
                self.store(name, value)

    def environment(self, name: str) -> Value:
        if name not in self.paths.variables:
            self.facts.unset.setdefault(name, self.place)
        return self.load(name)

    # Streams

    @contextmanager
    def redirected(self, **streams: Sink) -> Iterator[None]:
        before = self.streams
        self.streams = replace(before, **streams)
        yield
        self.streams = before

    def buffer(self, content: Value = "") -> int:
        number = next(serials)
        self.store(number, content)
        return number

    def piped(self) -> Value:
        """What a pipe or a redirection gives a program that may or may not read its stdin."""
        return self.load(self.streams.stdin) if self.streams.is_piped else UNKNOWN

    def read(self, *, drain: bool = True) -> Value:
        content = self.load(self.streams.stdin)
        if self.streams.is_piped:
            if content is DRAINED:
                cause = "A redirection takes the place of what this is to read on stdin"
                self.report(STDIN_READ_TWICE, cause, certain=not has(self.route, "unsure"))
            return content
        self.facts.reads_stdin = True
        if content is DRAINED:
            cause = "stdin was read to its end earlier, so this reads nothing"
            self.report(STDIN_READ_TWICE, cause, certain=not self.after_a_failure)
        if drain:
            self.store(HOST_STDIN, DRAINED)
        return EVENT_TEXT

    def write(self, value: Value, stream: str = "stdout") -> None:
        sink = self.streams.stdout if stream == "stdout" else self.streams.stderr
        if isinstance(sink, int):
            self.store(sink, values.lift(lambda held: values.concat(held, value), self.load(sink)))
        elif sink is None and self.alive:
            silenced = "stdout" if self.streams.stderr else "stderr"
            self.facts.discarded.append(Say(self.place, silenced, value, self.route))
        elif sink and value != "":
            self._say(sink, value)

    def _say(self, stream: str, value: Value) -> None:
        """Each answer that the value may be gets threads of its own."""
        choices = values.variants(value)
        if not any(values.is_json_object(option) for option, _ in choices):
            choices = [(value, ())]
        threads, here = self.paths.threads, self.route
        self.paths.threads = {}
        for option, route in choices:
            turns = without_labels(route)
            say = Say(self.place, stream, option, here + turns)
            self.facts.says.append(say)
            answer = say if stream == "stdout" and values.is_json_object(option) else None
            for stance, thread in threads.items():
                said = Thread(thread.route + turns, (*thread.surely, say), thread.maybe | {say})
                self.paths.add(Stance(stance.answer or answer, stance.block, stance.status), said)


def _success(status: LastStatus) -> bool | Truth:
    if not isinstance(status, Exit):
        return status
    return UNSURE if status.code is None else status.code == 0
