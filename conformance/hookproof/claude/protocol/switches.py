"""The settings that switch hooks off, and whose hooks each of them spares."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from hookproof.claude.protocol.handlers import Declared, Handler, LoadFailure
from hookproof.claude.protocol.layers import Setting, Settings, by_name, said

Spares = Callable[[Handler], bool]


def switched_off(found: Declared, settings: Settings) -> Declared:
    """A policy that costs no handler is no fault, so it is not among the load failures."""
    found = found.voided_by(found.first("session"))
    for switch, spares in _switches(settings):
        handlers = [one if one.dead or spares(one) else replace(one, dead=switch) for one in found.handlers]
        matters = switch.source.layer != "managed" or any(one.dead is switch for one in handlers)
        found = Declared(handlers, [*found.load_failures, switch] if matters else found.load_failures)
    return found


def _switches(settings: Settings) -> Iterator[tuple[LoadFailure, Spares]]:
    required = by_name(settings, "enabledPlugins", "managed")

    def is_managed(handler: Handler) -> bool:
        return handler.layer == "managed" or (handler.plugin is not None and handler.plugin.id in required)

    def is_managed_or_a_plugins(handler: Handler) -> bool:
        return handler.layer == "managed" or handler.plugin is not None

    # A project can switch hooks off, but not on again.
    words = said(settings, "disableAllHooks")
    disable = next((one for one in words if one.value or one.source.layer != "project"), None)
    if disable and disable.value:
        spares = (lambda _: False) if disable.source.layer == "managed" else is_managed
        yield _switch(disable, "disableAllHooks", "it switches hooks off"), spares

    only = next(said(settings, "allowManagedHooksOnly", "managed"), None)
    if only and only.value:
        yield _switch(only, "allowManagedHooksOnly", "only managed hooks run"), is_managed

    for strict in said(settings, "strictPluginOnlyCustomization", "managed"):
        if strict.value is True or (isinstance(strict.value, list) and "hooks" in strict.value):
            cause = "only managed hooks and those of plugins run"
            yield _switch(strict, "strictPluginOnlyCustomization", cause), is_managed_or_a_plugins


def _switch(setting: Setting, key: str, cause: str) -> LoadFailure:
    return LoadFailure("hooks-disabled", setting.source, (key,), cause, "others")
