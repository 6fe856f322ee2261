"""What `mutate` found, as text and as JSON."""

import json
from collections import Counter
from collections.abc import Iterator

from hookproof.conform.mutation.campaign import Harvest
from hookproof.conform.mutation.hunt import Fate
from hookproof.reports.terminal import paint
from hookproof.util.masking import masked
from hookproof.util.text import clip, count, printable

_MOST_LINES = 12  # of one diff
_WIDEST = 400


def harvest_as_json(harvest: Harvest) -> str:
    document = {
        "mutants": [_member(fate) for fate in harvest.fates],
        "exempt": harvest.exempt,
        "not_tried": harvest.not_tried,
        "not_broken": [{"file": masked(one.file), "why": one.why} for one in harvest.unbreakable],
    }
    return json.dumps(document, indent=2)


def _member(fate: Fate) -> dict[str, object]:
    return {
        "file": masked(fate.mutant.script.file),
        "line": fate.mutant.line,
        "change": masked(fate.mutant.broken.change),
        "caught": fate.is_caught,
        "outcome": fate.ending,
        "diff": "\n".join(fate.mutant.diff),
        "refused": fate.refused or None,
    }


def harvest_as_text(harvest: Harvest) -> str:
    lines = [line for fate in harvest.fates if not fate.is_caught for line in _survivor(fate)]
    lines += [printable(f"{one.file} was not broken: {one.why}") for one in harvest.unbreakable]
    colour = "green" if all(fate.is_caught for fate in harvest.fates) else "red"
    return "\n".join([*lines, paint(_tally(harvest), colour, bold=True)])


def _survivor(fate: Fate) -> Iterator[str]:
    mutant = fate.mutant
    place = paint(printable(f"{mutant.script.file}:{mutant.line}:"), bold=True)
    verdict = {"unreached": "no case runs this", "unjudged": "not judged"}.get(fate.ending, "survived")
    yield f"{place} {verdict}: {printable(mutant.broken.change)}"
    diff = mutant.diff
    for line in diff[:_MOST_LINES]:
        yield "  " + paint(printable(clip(line, _WIDEST)), "red" if line.startswith("-") else "green")
    if len(diff) > _MOST_LINES:
        yield f"  and {count(len(diff) - _MOST_LINES, 'more line')}"
    if fate.refused:
        yield f"  note: {fate.refused}"
    yield ""


def _tally(harvest: Harvest) -> str:
    endings = Counter(fate.ending for fate in harvest.fates)
    caught = f"{endings['caught'] + endings['hung']:,} of {count(len(harvest.fates), 'mutant')} caught"
    if endings["hung"]:
        caught += f" ({endings['hung']} hung)"
    rest = {
        "survived": endings["survived"] + endings["unreached"],
        "not judged": endings["unjudged"],
        "exempt by a comment": harvest.exempt,
        "not tried": harvest.not_tried,
    }
    return ", ".join([caught, *(f"{number:,} {words}" for words, number in rest.items() if number)])
