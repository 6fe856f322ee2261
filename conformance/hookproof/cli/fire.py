"""hookproof fire"""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.cases.case import Step, default_event
from hookproof.check.layout import load_folder
from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.tools import tool_named
from hookproof.cli.cell_flags import cell_flags, require_one_cell
from hookproof.cli.notes import print_notes
from hookproof.cli.user_flag import user_flag
from hookproof.engine.observation import Observation
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.runner import open_cells
from hookproof.project import CASES_FOLDER
from hookproof.project.captured import captured_step, read_object
from hookproof.project.delivery import fire_patiently
from hookproof.project.own_cases import within_project
from hookproof.project.project import Project
from hookproof.project.secrets import hide_secrets
from hookproof.reports.delivery_report import as_json, as_text
from hookproof.util.errors import HookproofError
from hookproof.util.files import decode, read_text


@click.command("fire")
@click.argument("path", default=".", type=click.Path(path_type=Path))
@click.option("--event", metavar="NAME", help="Default: PreToolUse, or what --prompt or --message imply.")
@click.option("--tool", metavar="NAME", help="The tool that is called.")
@click.option("--input", "given", metavar="JSON", help="The tool's input.")
@click.option("--prompt", metavar="TEXT", help="The user's prompt.")
@click.option("--message", metavar="TEXT", help="The assistant's last message.")
@click.option("--fields", metavar="JSON", help='Other fields, such as {"stop_hook_active": true}.')
@click.option("--cwd", metavar="SUBFOLDER", help="Where the agent is, after a cd.")
@click.option("--output", metavar="TEXT", help="What the tool printed, for an event that follows it.")
@click.option(
    "--stub",
    "stubs",
    metavar="NAME[=JSON]",
    multiple=True,
    help='Stand in for a program, which succeeds in silence or answers like {"exit": 1, "stdout": "bad"}.',
)
@click.option("--git", metavar="JSON", help='The state of git, such as {"branch": "main"}.')
@click.option("--from", "captured", metavar="FILE", help="Send this captured event; - reads stdin.")
@click.option("--payload", is_flag=True, help="Also show the event as the hooks got it.")
@click.option("--save", is_flag=True, help=f"Keep the event and its outcome in {CASES_FOLDER}/saved.toml.")
@user_flag
@cell_flags(["normal"])
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def command(
    path: Path,
    captured: str | None,
    stubs: tuple[str, ...],
    git: str | None,
    payload: bool,
    save: bool,
    user: bool,
    cells: list[Cell],
    options: Options,
    style: str,
    **flags: str | None,
) -> int:
    """Send one event through a project's or plugin's hooks, and explain what Claude Code would do.

    The hooks run in a sandbox, and the tool does not run. Exit 0 means that the event was
    delivered, whatever was decided. Function hooks need --claude.

    \b
    Examples:
      hookproof fire --tool Bash --input '{"command": "git push --force"}'
      hookproof fire --prompt "prepare the release" --save
      hookproof fire --tool Write --event PostToolUse --stub 'prettier={"exit": 1}'
      hookproof fire --from event.json --cwd src
    """
    require_one_cell("fire", cells, options)
    hide_secrets(path, user=user)
    project = Project(path, installed=False, user=user)
    print_notes(load_folder(project.folder, user), on_the_real_cli=bool(options.claude))
    step = within_project(project, _step(project, captured, flags))
    step = _in_its_world(step, stubs, git)

    with open_cells(Plan(subject=project, cases=[]), cells[:1], options) as (cell,):
        delivery = fire_patiently(cell, project, step)
        click.echo(as_json(delivery) if style == "json" else as_text(delivery, payload), color=None)
        if delivery.seen.unjudged:
            raise HookproofError(f"the decision is not known: {delivery.seen.unjudged}")
        if save:
            _save(path, step, delivery.seen, lambda other: fire_patiently(cell, project, other).seen)
    return 0


def _save(path: Path, step: Step, seen: Observation, observe: Callable[[Step], Observation]) -> None:
    from hookproof.project.saving import save_cases, without_secrets

    file = path / CASES_FOLDER / "saved.toml"
    if seen.refusals:
        raise HookproofError(f"{file}: not saved, since the outcome may be the sandbox's doing")
    saved = without_secrets(step)
    outcome = seen if saved == step else observe(saved)
    if outcome.decision != seen.decision:
        raise HookproofError(
            f"{file}: not saved: the event holds a secret, and with that masked the decision is "
            f"`{outcome.decision}`; send a made-up value in its place"
        )
    click.echo(f"Saved as {save_cases(file, [(saved, outcome)])[0]} in {file}", err=True)


def _in_its_world(step: Step, stubs: tuple[str, ...], git: str | None) -> Step:
    answers = {}
    for given in stubs:
        program, _, answer = given.partition("=")
        answers[program] = read_object(answer or "{}", "--stub")
    state = None if git is None else read_object(git, "--git")
    try:
        world = msgspec.convert({"stub": answers, "git": state}, Step)
    except msgspec.ValidationError as error:
        raise click.UsageError(str(error).replace("`$.", "`--")) from None
    return replace(step, stub=world.stub, git=world.git)


def _captured_step(project: Project, file: str) -> Step:
    from hookproof.claude.transcripts.lines import is_a_transcript, open_transcript

    origin = "stdin" if file == "-" else file
    data = sys.stdin.buffer.read() if file == "-" else None
    with open_transcript(Path(file)) if data is None else io.BytesIO(data) as stream:
        if is_a_transcript(stream):
            raise HookproofError(
                f"{origin}: a transcript, and not one event; use `hookproof replay --transcript FILE`"
            )
    return captured_step(project, read_text(Path(file)) if data is None else decode(data, origin), origin)


def _step(project: Project, captured: str | None, flags: dict[str, str | None]) -> Step:
    """The captured event, if there is one, with the flags laid over it."""
    keys: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    if captured is None:
        step = Step(event=default_event(flags["tool"], flags["prompt"], flags["message"]))
    else:
        step = _captured_step(project, captured)
    if "given" in keys:
        keys["input"] = read_object(keys.pop("given"), "--input")
    elif "tool" in keys and captured is None:
        keys["input"] = tool_named(keys["tool"]).example
    if "fields" in keys:
        keys["fields"] = step.fields | read_object(keys["fields"], "--fields")
    step = replace(step, **keys)
    if step.event not in EVENTS:
        raise click.UsageError(f"there is no event {step.event!r}; there are {', '.join(EVENTS)}")
    if EVENTS[step.event].is_about_a_tool and not step.tool:
        raise click.UsageError(
            f"a {step.event} event needs --tool; for others, give --event, --prompt or --message"
        )
    is_inside = within_project(project, step).cwd.startswith(("<root>", "<worktree>"))
    if not is_inside or ".." in step.cwd.split("/"):
        raise click.UsageError(f"--cwd must be a folder inside {project.folder}")
    return step
