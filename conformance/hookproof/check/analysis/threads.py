"""The paths that have reached one point of a hook.

Paths are merged wherever they meet, unless they differ in what Claude Code would be told. So the work grows
with the length of a script and not with its number of paths.
"""

from collections.abc import Hashable, Sequence

from msgspec import Struct

from hookproof.check.facts import routes, values
from hookproof.check.facts.effects import Exit, Say
from hookproof.check.facts.routes import Route
from hookproof.check.facts.values import Truth, Value

LastStatus = Exit | Truth | bool  # true for success


class Stance(Struct, frozen=True):
    """What Claude Code would be told if the hook ended here."""

    answer: Say | None = None  # the first JSON object on stdout
    block: Exit | None = None  # the latest `exit 2`
    status: LastStatus = True  # of the last command

    def with_status(self, status: LastStatus) -> "Stance":
        return Stance(self.answer, self.block, status)

    @property
    def has_failed(self) -> bool:
        return self.status is False or (isinstance(self.status, Exit) and bool(self.status.code))


class Thread(Struct, frozen=True):
    """All the paths with one stance."""

    route: Route = ()
    surely: tuple[Say, ...] = ()
    maybe: frozenset[Say] = frozenset()

    def along(self, route: Route) -> "Thread":
        return Thread(self.route + route, self.surely, self.maybe) if route else self


class Paths(Struct):
    threads: dict[Stance, Thread] = {}  # empty where no path leads
    variables: dict[Hashable, Value] = {}
    ruled_out: frozenset[Route] = frozenset()  # the options of variables that a test has excluded

    def fork(self, threads: dict[Stance, Thread]) -> "Paths":
        """These threads, with a copy of the variables."""
        return Paths(threads, dict(self.variables), self.ruled_out)

    def copy(self) -> "Paths":
        return self.fork(dict(self.threads))

    def add(self, stance: Stance, thread: Thread) -> None:
        other = self.threads.get(stance)
        if other and other is not thread:
            said_by_both = tuple(filter(set(other.surely).__contains__, thread.surely))
            thread = Thread(
                routes.merged(other.route, thread.route), said_by_both, thread.maybe | other.maybe
            )
        self.threads[stance] = thread

    def take_failed(self) -> dict[Stance, Thread]:
        """Remove the threads whose last command has failed."""
        return {stance: self.threads.pop(stance) for stance in list(self.threads) if stance.has_failed}

    @property
    def route(self) -> Route:
        """The most ordinary way to get here."""
        route, *others = [thread.route for thread in self.threads.values()] or [()]
        for other in others:
            route = routes.merged(route, other)
        return route


def meet(arms: Sequence[Paths]) -> Paths:
    """After a branch, a variable that its arms set differently is an `Either`."""
    live = [arm for arm in arms if arm.threads]
    if len(live) < 2:
        return live[0] if live else Paths()
    met = Paths(ruled_out=frozenset.intersection(*(arm.ruled_out for arm in live)))
    for arm in live:
        for stance, thread in arm.threads.items():
            met.add(stance, thread)
        met.variables.update(arm.variables)
    whole = [arm.route for arm in live]
    shared = min(routes.shared_length(whole[0], route) for route in whole)
    own = [(*route[shared:], routes.label()) for route in whole]
    differing = {
        name for arm in live for name, value in arm.variables.items() if value is not met.variables[name]
    }
    for name in differing:
        held = [
            (arm.variables[name], route)
            for arm, route in zip(live, own, strict=True)
            if name in arm.variables
        ]
        met.variables[name] = values.either(held)
    return met
