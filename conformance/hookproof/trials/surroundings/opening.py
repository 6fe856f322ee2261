"""Many hooks leave at their first question. Make what a launch asked for, and try again."""

from msgspec import Struct

from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Reaction
from hookproof.trials.stimuli.made_up_events import Stimuli
from hookproof.trials.surroundings import made_up_transcripts
from hookproof.trials.surroundings.git_states import asks_git, with_git
from hookproof.trials.surroundings.sought_files import sought_paths, with_files
from hookproof.trials.surroundings.states import LaunchAll, Retry, a_few, retried

_ROUNDS = 2  # one state may lead to the question for another
_MOST_WORDS = 40


class _Questions(Struct, frozen=True):
    paths: list[str]
    git: bool
    transcript: bool

    def beyond(self, earlier: "_Questions") -> "_Questions":
        return _Questions(
            paths=[path for path in self.paths if path not in earlier.paths],
            git=self.git and not earlier.git,
            transcript=self.transcript and not earlier.transcript,
        )


def opened(stimuli: Stimuli, usual: list[Reaction], launch_all: LaunchAll) -> list[Reaction]:
    """The launches that got further than the usual ones, of which the first is the most ordinary."""
    found: list[Reaction] = []
    asked = {seen: _questions(seen) for seen in usual if not seen.stops_the_call and not breakdown(seen)}
    for _ in range(_ROUNDS):
        retries = [
            *with_files(launch_all, {seen: asked[seen].paths for seen in asked}),
            *with_git(launch_all, stimuli, [seen for seen in asked if asked[seen].git]),
            *_with_earlier_work(launch_all, stimuli, [seen for seen in asked if asked[seen].transcript]),
        ]
        found += [one.seen for one in retries if one.got_further]
        asked = {
            one.seen: _questions(one.seen).beyond(_questions(one.base))
            for one in retries
            if not one.seen.effect
        }
    return list(dict.fromkeys(found))


def _questions(seen: Reaction) -> _Questions:
    return _Questions(list(sought_paths(seen)), asks_git(seen), made_up_transcripts.was_read(seen))


def _with_earlier_work(launch_all: LaunchAll, stimuli: Stimuli, readers: list[Reaction]) -> list[Retry]:
    tries = [
        (base, made_up_transcripts.after_work(base.step, words))
        for base in a_few([seen for seen in readers if not seen.step.before])
        for words in ([], stimuli.words[:_MOST_WORDS])
    ]
    return retried(launch_all, tries)
