"""Compare the plugins that the real CLI says it has loaded with those that the simulator loads."""

from collections.abc import Iterator

from hookproof.claude.protocol.corrections import Corrections
from hookproof.claude.protocol.plugins import LoadedPlugin
from hookproof.claude.real.reading import Reading
from hookproof.executor.claude.scripted_model import Json


def corrections_from(reading: Reading, plugins: list[LoadedPlugin]) -> Corrections:
    """None are made without the CLI's `init` line, which is missing if the session never began."""
    report = next((one for one in reading.recording["log"] if one.get("subtype") == "init"), {})
    if "plugins" not in report:
        return {}
    working = {(one.get("source"), one.get("path")) for one in report["plugins"]}
    corrections: dict[str, str | None] = {}
    for loaded in plugins:
        plugin = loaded.plugin
        errors = list(_errors_of(loaded, report.get("plugin_errors", [])))
        if loaded.failure and (plugin.id, plugin.root) in working:
            corrections[plugin.root] = None
        elif not loaded.failure and errors and all(source != plugin.id for source, _ in working):
            corrections[plugin.root] = reading.clean("; ".join(errors)).removesuffix(".")
    return corrections


def _errors_of(loaded: LoadedPlugin, errors: list[Json]) -> Iterator[str]:
    """A plugin whose manifest was refused has no id yet, and goes by its folder."""
    for error in errors:
        if error.get("plugin") == loaded.plugin.id or error.get("path") == loaded.plugin.root:
            yield str(error.get("message")).rpartition("Validation errors: ")[2]
