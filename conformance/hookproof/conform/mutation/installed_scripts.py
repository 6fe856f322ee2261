"""The scripts of an implementation, and the cases of its suites that can notice a break."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.claude.protocol.settings import HOOKS_FOLDER
from hookproof.conform.implementation import Hook, Implementation
from hookproof.conform.mutation.languages import language_table
from hookproof.conform.mutation.mutants import HookCode, Unbreakable
from hookproof.conform.mutation.unbroken import Witness
from hookproof.conform.planning import has_a_hook
from hookproof.engine.plan import Plan
from hookproof.util.errors import HookproofError


def with_hook_cases(plan: Plan) -> Plan:
    """Without the cases that never start the hook: reviews, and the launch matrix's rows for its probe."""
    cases = [
        planned
        for planned in plan.cases
        if has_a_hook(plan, planned)
        and not planned.review
        and not (planned.case.launch and planned.case.launch.target == "probe")
    ]
    if not cases:
        raise HookproofError("none of these cases starts a hook, so none can notice a break")
    return replace(plan, cases=cases)


def installed_scripts(
    implementation: Implementation, witnesses: list[Witness]
) -> Iterator[HookCode | Unbreakable]:
    for name, content in implementation.files.items():
        place = f"<root>/{HOOKS_FOLDER}/{name}"
        own = [
            one for one in witnesses if _reaches(one, implementation.hooks[one.planned.group], name, place)
        ]
        starters = [hook.interpreter[0] for hook in implementation.hooks.values() if _starts(hook, name)]
        language = language_table.of_file(name, content, starters)
        if own and language:
            yield HookCode(
                file=name,
                place=place,
                content=content,
                is_executable=name in implementation.executable,
                language=language,
                witnesses=own,
            )
        elif not language and any(hook.script == name for hook in implementation.hooks.values()):
            yield Unbreakable(name)


def _starts(hook: Hook, name: str) -> bool:
    return hook.script == name and bool(hook.interpreter)


def _reaches(witness: Witness, hook: Hook, name: str, place: str) -> bool:
    return name == hook.script or (name in hook.files and witness.may_open(place))
