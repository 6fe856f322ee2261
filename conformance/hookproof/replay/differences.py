"""Compare what was decided then with what is decided now, and say when a difference proves nothing."""

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.expect import Decision
from hookproof.check.layout import load_folder
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.matchers import matches
from hookproof.claude.protocol.outcome import is_stronger
from hookproof.claude.protocol.sources import COMPONENT_LAYERS
from hookproof.claude.transcripts.past import PastEvent, PastSession
from hookproof.project.project import Project
from hookproof.replay.lane import Reply, Response
from hookproof.replay.tallies import HandlerTally, Tallies, made
from hookproof.replay.whereabouts import is_a_subfolder

# What a hook says after a tool, or at a stop, is mostly about the files of that moment.
_ABOUT_THE_EVENT_ALONE = ("PreToolUse", "UserPromptSubmit")


class Difference(Struct, frozen=True):
    event: PastEvent
    now: Decision
    handler: Handler | None  # of today, if one can be named
    command: str | None
    reason: str  # that the hook gives now, or gave then
    why: str | None = None  # what else may explain it
    counts: bool = True
    is_unsettled: bool = False  # it would count, if the replay had not hindered the hook


class Comparison:
    def __init__(self, project: Project, tallies: Tallies) -> None:
        self._project, self._tallies = project, tallies

    def difference(self, session: PastSession, event: PastEvent, response: Response) -> Difference | None:
        if _was_denied_alike(event, response):
            event.then = "block"
        is_rewritten = response.rewrites_otherwise and event.doubt != "version"
        if response.decision == event.then and not is_rewritten:
            return None
        deciding = [reply for reply in response.replies if reply.decision == response.decision != "none"]
        if deciding and not is_stronger(event.then, response.decision):
            tally: HandlerTally | None = self._tallies.loaded[deciding[0].handler]
            reason = deciding[0].reason
        else:
            tally = self._decided_then(session, event, response.replies)
            reason = event.decider.said if event.decider else ""
        handler = tally.handler if tally else None
        recorded_command = event.decider.command if event.decider else None
        command = tally.command if tally else recorded_command
        difference = Difference(event, response.decision, handler, command, reason)
        if excuse := self._excuse(event, response, handler):
            return replace(difference, why=excuse, counts=False)
        if hindered := self._hindered(event, response, handler):
            was_run = hindered.seconds is not None
            return replace(difference, why=hindered.hindrance, counts=False, is_unsettled=was_run)
        return replace(difference, why=self._caveat(session, event, response, handler))

    def _decided_then(
        self, session: PastSession, event: PastEvent, replies: tuple[Reply, ...]
    ) -> HandlerTally | None:
        if event.decider and (event.decider.command or event.decider.plugin):
            return self._tallies.loaded_as(event.decider, session)
        if len(replies) != 1 or self._may_be_unloaded(event):
            return None
        return self._tallies.loaded[replies[0].handler]

    def _hindered(self, event: PastEvent, response: Response, handler: Handler | None) -> Reply | None:
        """The reply that may explain the difference, if the replay has hindered it."""
        replies = [reply for reply in response.replies if reply.hindrance]
        if handler or not is_stronger(event.then, response.decision):
            replies = [reply for reply in replies if self._tallies.loaded[reply.handler].handler is handler]
        return next(iter(replies), None)

    def _excuse(self, event: PastEvent, response: Response, handler: Handler | None) -> str | None:
        """Why the difference does not count."""
        is_weaker = is_stronger(event.then, response.decision)
        if is_weaker and handler is None and (other := self._unloaded_decider(event)):
            return f"a {other.layer} hook decided then, which is not loaded now; {_how_to_load(other)}"
        if response.decision == event.then:
            return "only the rewritten input differs"
        if event.name not in _ABOUT_THE_EVENT_ALONE:
            return f"a {event.name} hook mostly judges the files, and they are as they are today"
        if event.doubt == "version" and event.then == "none" and response.decision != "block":
            return "this version of Claude Code does not record a hook's `allow` or `ask`"
        return None

    def _caveat(
        self, session: PastSession, event: PastEvent, response: Response, handler: Handler | None
    ) -> str | None:
        """What the user should know of a difference that counts."""
        if not is_stronger(event.then, response.decision):
            is_the_projects = handler is not None and handler.layer == "project"
            if is_the_projects and is_a_subfolder(self._project, session.start_folder):
                return "the session was started in a subfolder, so this hook was not loaded"
            return None
        if event.decider and event.decider.command:
            return None if handler else "the hook that decided then is not among those loaded now"
        if event.doubt == "refuser":
            return "this version of Claude Code does not record who refused, so it may not have been a hook"
        if self._may_be_unloaded(event):
            return "the transcript does not name the hook, so it may be one that is not loaded; try --user"
        return None

    def _may_be_unloaded(self, event: PastEvent) -> bool:
        others = (one for one in self._unloaded if one.event == event.name)
        return any(matches(one.matcher, event.tool or "", event.name) for one in others)

    def _unloaded_decider(self, event: PastEvent) -> Handler | None:
        return next((one for one in self._unloaded if event.decider and made(one, event.decider)), None)

    @cached_property
    def _unloaded(self) -> list[Handler]:
        """The hooks that the user runs, and this replay does not."""
        loaded = {(tally.event, tally.command) for tally in self._tallies.loaded}
        everything = load_folder(self._project.folder, user=True).config.handlers
        return [one for one in everything if not one.dead and (one.event, one.name) not in loaded]


def _was_denied_alike(event: PastEvent, response: Response) -> bool:
    """In an older transcript a `deny` may look like a tool's error, or the user's answer."""
    said = event.possible_denial or ""
    reasons = (reply.reason.removesuffix("…") for reply in response.replies if reply.decision == "block")
    return any(reason and said.startswith(reason) for reason in reasons)


def _how_to_load(handler: Handler) -> str:
    if handler.layer in COMPONENT_LAYERS:
        return "it runs only while that is in use"
    return "--user adds it"
