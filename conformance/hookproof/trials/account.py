"""What became of each handler: whether it was tried, and what it was seen to do."""

from collections.abc import Iterator

from msgspec import Struct

from hookproof.claude.protocol.handlers import FUNCTION, Handler
from hookproof.trials.breakdown import breakdown
from hookproof.trials.conclusion import Conclusion
from hookproof.trials.footprint import programs_of
from hookproof.trials.momentary import without_ids_and_times
from hookproof.trials.reaction import Reaction
from hookproof.util.masking import masked


class Account(Struct, frozen=True):
    handler: Handler
    file: str
    why_not: str | None  # None if it was tried
    launches: int = 0
    blocked: bool = False
    called: list[str] = []  # programs
    changed: list[str] = []  # files
    heard_by: list[str] = []  # its messages: `model`, `user`, or `nobody`
    mended: list[str] = []  # the rules whose faults were mended for its trial

    @property
    def tried(self) -> bool:
        return self.why_not is None


def account_of(conclusions: list[Conclusion]) -> Account:
    """Those of one handler, in each cell. It was tried if it was in any."""
    target = conclusions[0].trial.target
    reactions = [seen for one in conclusions for seen in one.trial.reactions]
    hearers = {who for seen in reactions for who in _hearers(seen)}
    return Account(
        target.declared,
        target.file,
        why_not=conclusions[0].why_not if all(one.why_not for one in conclusions) else None,
        launches=max(len(one.trial.reactions) for one in conclusions),
        blocked=any(seen.effect == "block" and not _failed_to_start(seen) for seen in reactions),
        called=sorted({program for seen in reactions for program in programs_of(seen)}),
        changed=sorted({path for seen in reactions for path in _changed_files(seen)}),
        heard_by=[who for who in ("model", "user", "nobody") if who in hearers],
        mended=sorted(target.mended_rules),
    )


def without_a_trial(handler: Handler) -> str | None:
    """Why no trial is planned for it."""
    if handler.dead:
        return f"Claude Code does not load it: {handler.dead}"
    if handler.type == FUNCTION:
        return "the simulator cannot run a function hook; --claude runs it"
    if handler.type != "command":
        return f"only Claude Code itself runs {handler.type} handlers"
    return None


def _failed_to_start(seen: Reaction) -> bool:
    """Python exits 2 when its script is missing, which Claude Code takes for a block."""
    return not seen.run.refusals and breakdown(seen) is not None and seen.code == 2


def _changed_files(seen: Reaction) -> Iterator[str]:
    for path, change in seen.changes.items():
        if seen.step.cwd == "<root>" and change["kind"] != "folder" and change["how"] != "unchanged":
            name = ".git" if path.startswith(".git/") else path
            yield without_ids_and_times(masked(name), "*").replace("<home>", "~")


def _hearers(seen: Reaction) -> Iterator[str]:
    verdict = seen.verdict
    if verdict.model_sees.strip():
        yield "model"
    if verdict.user_sees.strip():
        yield "user"
    if seen.unheard and not (verdict.model_sees or verdict.user_sees):
        yield "nobody"
