"""The hooks in the front matter of a skill or an agent, and whether Claude Code ever runs them."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.claude.protocol.front_matter import FrontMatter, front_matter
from hookproof.claude.protocol.handlers import Declared, Effect, LoadFailure, misplaced_hooks, read_hooks
from hookproof.claude.protocol.schema import Object, Schema, faults
from hookproof.claude.protocol.shapes import text
from hookproof.claude.protocol.sources import Source
from hookproof.util.errors import HookproofError

_AGENT_KEYS: Schema = {
    "name!": text(r"[^:-][^:]{0,255}", "a name with no `:`, and no `-` at its start"),
    "description!": text(".+", "a string that is not empty"),
}
_BEFORE_ANY_SKILL = ("SessionStart", "Setup")
_FREE_FORM = ("metadata", "mcpServers", "lspServers")


def read_front_matter(source: Source) -> Declared:
    try:
        written = front_matter(source.text)
    except HookproofError as error:
        raise HookproofError(f"{source.file}: {error}") from None
    found = misplaced_hooks(source, written.keys, _FREE_FORM)
    if written.keys.get("hooks") is not None:
        found.add(read_hooks(source, written.keys["hooks"]))
    if found.handlers:
        found.load_failures += _reasons_to_ignore(source, written.keys)
    found = found.voided_by(found.first("file"))
    if source.layer == "skill":
        found = _without_those_that_come_too_late(found)
    found.add(_unread(source, written, found))
    return found


def _reasons_to_ignore(source: Source, keys: Object) -> Iterator[LoadFailure]:
    if source.plugin and not source.is_a_skill_file:
        kind = "agents" if source.layer == "agent" else "commands"
        yield LoadFailure("ignored-hooks", source, ("hooks",), f"a plugin's {kind} can have none", "file")
    elif source.layer == "agent":
        for path, cause in faults(keys, _AGENT_KEYS):
            yield LoadFailure("invalid-agent", source, path, cause, "file")
    elif keys.get("context") == "fork":
        yield LoadFailure("ignored-hooks", source, ("context",), "a forked skill has no hooks", "file")


def _without_those_that_come_too_late(found: Declared) -> Declared:
    """A skill's SessionStart hooks do not run after a compaction either."""
    kept = Declared([], list(found.load_failures))
    for handler in found.handlers:
        if handler.event in _BEFORE_ANY_SKILL and not handler.dead:
            cause = f"a skill's hooks begin when it is invoked, which is after {handler.event}"
            kept.load_failures.append(
                LoadFailure("ignored-hooks", handler.source, handler.path, cause, "entry")
            )
            handler = replace(handler, dead=kept.load_failures[-1])
        kept.handlers.append(handler)
    return kept


def _unread(source: Source, written: FrontMatter, found: Declared) -> Declared:
    """The handlers that the author wrote and Claude Code does not see."""
    if written.unread is None or written.meant_hooks is None:
        return Declared()
    effect: Effect = "entry" if found.handlers else "file"
    failure = LoadFailure("invalid-syntax", source, (), written.unread.cause, effect, written.unread.line)
    seen = {handler.path for handler in found.handlers}
    lost = [one for one in read_hooks(source, written.meant_hooks).handlers if one.path not in seen]
    return Declared(lost, [failure]).voided_by(failure)
