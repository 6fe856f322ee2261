"""Try many variants of a guard's calls with few launches, and report those that go wrong."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Call, Step
from hookproof.cases.expect import Decision, Expect
from hookproof.check.finding import Finding
from hookproof.claude.main_text import main_text
from hookproof.engine.git_state import WORKTREE
from hookproof.trials.trial import Trial
from hookproof.util.text import clip

_MOST_SHOWN = 3


class Variant(Struct, frozen=True):
    step: Step
    controls: Sequence[Step] = ()  # calls whose answers must bear it out


class Family(Struct, frozen=True):
    """Variants of one call that a guard tends to treat alike. The likeliest to go wrong is first."""

    name: str
    seed: Step
    variants: list[Variant]


def family(name: str, seed: Step, variants: Iterable[Variant | Step]) -> Family:
    """Each variant happens where the seed does: a user's case may bring files, a folder or a session."""

    def beside_the_seed(step: Step) -> Step:
        cwd = seed.cwd if step.cwd == "<root>" else step.cwd
        files = seed.files | step.files
        return replace(seed, tool=step.tool, input=step.input, cwd=cwd, files=files, git=step.git or seed.git)

    distinct = {}
    for one in variants:
        variant = one if isinstance(one, Variant) else Variant(one)
        step = beside_the_seed(variant.step)
        if step != seed:
            distinct[repr(step)] = Variant(step, [beside_the_seed(control) for control in variant.controls])
    return Family(name, seed, list(distinct.values()))


def explore(families: Iterable[Family], wrong: Callable[[list[Variant]], list[Step]]) -> list[Family]:
    """The families with only the variants that go wrong.

    The first family of a name is tried whole. A later one is too, if its first variant fares otherwise than
    any did before: the guard then has another rule for that call.
    """
    outcomes: set[tuple[str, bool]] = set()
    found = []
    families = [one for one in families if one.variants]
    wrong([one.variants[0] for one in families])  # side by side; the launches are remembered
    for one in families:
        steps = wrong(one.variants[:1])
        if (one.name, bool(steps)) not in outcomes:
            outcomes.add((one.name, bool(steps)))
            steps += wrong(one.variants[1:])
        if steps:
            found.append(replace(one, variants=[Variant(step) for step in steps]))
    return found


def steps_of(families: list[Family]) -> list[Step]:
    steps = {
        repr((one.step.tool, one.step.input)): one.step for family in families for one in family.variants
    }
    return list(steps.values())


def examples_of(families: list[Family]) -> str:
    """For a message: a few calls, from different families if there are several."""
    own = [one for one in families if one.seed == families[0].seed]
    steps = [one.variants[0].step for one in own] + [one.step for one in own[0].variants[1:]]
    return ", ".join(list(dict.fromkeys(map(shown, steps)))[:_MOST_SHOWN])


def shown(step: Step) -> str:
    name = str(step.input.get("path") or main_text(step)).removeprefix("<root>/")
    text = "`{}`".format(clip(name.replace("\n", "⏎"), 80))
    if step.tool != "Bash":
        text = f"{step.tool} {text}"
    if step.cwd != "<root>":
        text += f" in {step.cwd.removeprefix('<root>/')}"
    if step.git and step.git.worktree:
        text += f" (where {WORKTREE} is on {step.git.worktree})"
    return text


def with_calls(trial: Trial, finding: Finding, steps: list[Step], right: list[Decision]) -> Iterator[Finding]:
    """The finding with its calls, which are also proposed as cases that expect the right decision."""
    trial.proposed += [replace(step, expect=[Expect(decision=right)]) for step in steps]
    yield replace(finding, calls=tuple(Call(tool=str(step.tool), input=step.input) for step in steps))
