"""The account of each handler, as text and as JSON."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hookproof.claude.protocol.events import event_named
from hookproof.reports.terminal import paint
from hookproof.trials.account import Account
from hookproof.util.masking import masked, masked_data
from hookproof.util.text import clip, count, printable

_MOST_NAMES = 4
_LONGEST_COMMAND = 100
_HEARERS = {"model": "the model", "user": "the user"}


def accounts_as_text(accounts: Sequence[Account], root: Path) -> str:
    lines = []
    for account in accounts:
        state = paint("tried    ", "green") if account.tried else paint("not tried", "yellow")
        handler = account.handler
        command = clip(" ".join(handler.name.split()), _LONGEST_COMMAND)
        place = paint(printable(f"{root / account.file}:{handler.line}"), dim=True)
        lines.append(f"{state}  {printable(f'{handler.event}: {command}')}  {place}\n")
        story = account.why_not or "; ".join(_deeds(account))
        lines.append(f"           {printable(' '.join(story.split()))}\n")
    return "".join(lines)


def account_as_json(account: Account) -> dict[str, object]:
    return {
        "event": account.handler.event,
        "command": masked(account.handler.name),
        "file": account.file,
        "line": account.handler.line,
        "tried": account.tried,
        "why_not": account.why_not and masked(account.why_not),
        "blocked": account.blocked,
        "called": masked_data(account.called),
        "changed": masked_data(account.changed),
        "heard_by": account.heard_by,
        "mended": account.mended,
    }


def _deeds(account: Account) -> Iterator[str]:
    yield count(account.launches, "event")
    if account.blocked:
        yield "a block was reached"
    elif event_named(account.handler.event).blocking:
        yield "no block was reached"
    if account.called:
        yield f"called {_some(account.called)}"
    if account.changed:
        yield f"changed {_some(account.changed)}"
    yield _who_hears(account.heard_by)
    if account.mended:
        yield f"with {_some(account.mended)} mended for the trial"


def _who_hears(heard_by: list[str]) -> str:
    if not heard_by:
        return "it said nothing"
    hearers = " and ".join(_HEARERS[who] for who in heard_by if who in _HEARERS)
    if not hearers:
        return "what it said reached nobody"
    return f"heard by {hearers}, but not always" if "nobody" in heard_by else f"heard by {hearers}"


def _some(names: list[str]) -> str:
    shown = ", ".join(clip(name, 60) for name in names[:_MOST_NAMES])
    return f"{shown} and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else shown
