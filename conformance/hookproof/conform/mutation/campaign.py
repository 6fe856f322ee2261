"""All of `mutate`: the unbroken run, the choice of mutants, and their fates."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.conform.mutation.hunt import Fate, Hunt
from hookproof.conform.mutation.laying import run_changed
from hookproof.conform.mutation.mutants import HookCode, Mutant, Unbreakable, mutants_of
from hookproof.conform.mutation.stand_in import StandIn
from hookproof.conform.mutation.unbroken import Witness, find_witnesses
from hookproof.engine.cell import OpenCell
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.runner import open_cells
from hookproof.engine.subject import Subject
from hookproof.engine.workers import Workers
from hookproof.util.errors import HookproofError
from hookproof.util.text import announce, count

FindScripts = Callable[[list[Witness]], Iterable[HookCode | Unbreakable]]


class Lines(Struct, frozen=True):
    """Of the files whose path ends like this."""

    file: str
    first: int = 1
    last: int | None = None

    def hold(self, mutant: Mutant) -> bool:
        is_the_file = f"/{mutant.script.file}".endswith(f"/{self.file}")
        return is_the_file and self.first <= mutant.line <= (self.last or mutant.line)


class Selection(Struct, frozen=True):
    """Which of the mutants are judged."""

    only: Sequence[Lines] = ()
    sample: int | None = None

    def chosen(self, mutants: list[Mutant]) -> list[Mutant]:
        if self.only:
            mutants = [mutant for mutant in mutants if any(lines.hold(mutant) for lines in self.only)]
        size = min(self.sample or len(mutants), len(mutants))
        return [mutants[index * len(mutants) // size] for index in range(size)]


class Harvest(Struct, frozen=True):
    fates: list[Fate]
    exempt: int  # mutants, by a comment
    not_tried: int  # mutants, by a flag
    unbreakable: list[Unbreakable]


def mutate(
    plan: Plan,
    find_scripts: FindScripts,
    selection: Selection,
    cells: list[Cell],
    options: Options,
    on_progress: Callable[[list[Fate], int], None],
) -> Harvest:
    """`on_progress` gets the fates so far, and how many there will be."""
    with open_cells(replace(plan, subject=StandIn(plan.subject)), cells, options) as opened:
        announce(f"running {count(len(plan.cases), 'case')} on the unbroken hook")
        found = list(find_scripts(find_witnesses(opened, plan)))
        unbreakable = [one for one in found if isinstance(one, Unbreakable)]
        made = [mutant for one in found if isinstance(one, HookCode) for mutant in mutants_of(one)]
        wanted = [mutant for mutant in made if not mutant.is_exempt]
        mutants = selection.chosen(wanted)
        if not mutants:
            raise HookproofError(_why_none(bool(wanted), unbreakable))
        if plan.subject.has_own_handlers:
            _dismiss_false_witnesses(plan.subject, opened, {mutant.script for mutant in mutants})
        fates: list[Fate] = []
        on_progress(fates, len(mutants))
        with closing(Hunt(plan.subject, opened).fates(mutants)) as hunt:
            for fate in hunt:
                fates.append(fate)
                on_progress(fates, len(mutants))
                if options.exit_first and not fate.is_caught:
                    break
    return Harvest(fates, len(made) - len(wanted), len(wanted) - len(fates), unbreakable)


def _why_none(has_others: bool, unbreakable: list[Unbreakable]) -> str:
    if has_others:
        return "no mutant is in the lines of --only, so nothing was judged"
    causes = "".join(f"; {one.file}: {one.why}" for one in unbreakable)
    return f"found no condition, pattern, decision or action to break, so nothing was judged{causes}"


def _dismiss_false_witnesses(subject: Subject, cells: list[OpenCell], scripts: set[HookCode]) -> None:
    """A case that fails on a blank line, as where a hook looks at `git status`, would catch everything."""
    with Workers(cells) as workers:
        controls = {
            (script, witness): workers.submit(run_changed, subject, script, script.content + b"\n", witness)
            for script in scripts
            for witness in script.witnesses
        }
        for (script, witness), control in controls.items():
            if control.result().mismatches:
                script.witnesses.remove(witness)
                announce(
                    f"left out: {witness.planned.id} fails even if {script.file} only gains a blank line"
                )
