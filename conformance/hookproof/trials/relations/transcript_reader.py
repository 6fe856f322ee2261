"""A hook reads the transcript: it gets something out of a real one."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.check.finding import Finding, Rule
from hookproof.trials.breakdown import breakdown
from hookproof.trials.momentary import without_ids_and_times
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.harmless import harmless
from hookproof.trials.surroundings import made_up_transcripts
from hookproof.trials.trial import Trial

TRANSCRIPT = Rule(
    "trial-transcript",
    "The handler expects a transcript of another shape, so it gets nothing from a real one.",
    "Parse each line by itself. `message.content` is a string for a prompt, and otherwise a list of blocks.",
)

_MOST_WORDS = 40


@relation(after=[harmless], only_finds=TRANSCRIPT)
def transcript_reader(trial: Trial) -> Iterator[Finding]:
    readers = list(filter(made_up_transcripts.was_read, (*trial.harmless, *trial.provoked)))
    if not readers:
        return
    step = replace(readers[0].step, before=[])

    def attempt(text: str) -> Attempt:
        return Attempt(replace(step, transcript=text), watched=True)

    # With all of its words, the work may both raise its concern and settle it.
    works = [made_up_transcripts.after_work(step, words) for words in ([], trial.stimuli.words[:_MOST_WORDS])]
    texts = ["", *map(made_up_transcripts.real_text, works)]
    nothing, *real = trial.launch_all(map(attempt, texts))
    if any(_result(seen) != _result(nothing) for seen in real):
        return
    if trial.target.is_long:  # the first of its words say little
        works = works[:1]
    for wrong in (one for work in works for one in made_up_transcripts.misconceptions(work)):
        seen = trial.launch(attempt(wrong.text))
        if breakdown(seen) or _result(seen) == _result(nothing):
            continue
        control = trial.launch(attempt(wrong.empty))
        if _result(seen) == _result(control):
            continue
        if _result(trial.launch_again(attempt(wrong.empty))) == _result(control):  # so it was not chance
            text = (
                f"does the same with a real transcript as with an empty one. It acts only if {wrong.belief}"
            )
            yield trial.target.warning(TRANSCRIPT, text)
            return


def _result(seen: Reaction) -> str:
    """All that it did, but for complaints on stderr."""
    files = {path: change["text"] for path, change in seen.changes.items()}
    result = seen.effect, seen.verdict.model_sees, seen.run.stdout, files, seen.called
    return without_ids_and_times(repr(result))
