"""hookproof replay"""

from pathlib import Path

import click

from hookproof.backends.backend import Cell
from hookproof.check.layout import load_folder
from hookproof.claude.transcripts.history import RECORDED_EVENTS
from hookproof.cli.cell_flags import cell_flags, require_one_cell
from hookproof.cli.notes import print_notes
from hookproof.cli.user_flag import user_flag
from hookproof.engine.cell import OpenCell
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.runner import open_cells
from hookproof.project import CASES_FOLDER
from hookproof.project.project import Project
from hookproof.project.secrets import hide_secrets
from hookproof.replay.replaying import Replay
from hookproof.replay.summing_up import ReplayOutcome, sum_up
from hookproof.replay.whereabouts import given_transcripts, transcripts_of
from hookproof.reports.replay_report import as_json_lines, as_text
from hookproof.reports.terminal import ticking
from hookproof.util.errors import HookproofError
from hookproof.util.text import announce, count

_SAVED = f"{CASES_FOLDER}/replayed.toml"


@click.command("replay")
@click.argument("path", default=".", type=click.Path(path_type=Path))
@click.option(
    "--transcript",
    "transcripts",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Replay this one, or those in this folder, in place of the project's own. Repeatable.",
)
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only the N latest sessions.")
@click.option(
    "--event",
    "events",
    metavar="NAME",
    multiple=True,
    type=click.Choice(RECORDED_EVENTS),
    help="Only this event, such as PreToolUse. Repeatable.",
)
@user_flag
@click.option("--save", is_flag=True, help=f"Keep the calls that a hook decides, or decided, in {_SAVED}.")
@click.option(
    "--pick",
    "picks",
    metavar="TEXT",
    multiple=True,
    help="With --save: keep the calls that hold this text instead. Repeatable.",
)
@cell_flags(["normal"], runs_cases=False)
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def command(
    path: Path,
    transcripts: tuple[Path, ...],
    last: int | None,
    events: tuple[str, ...],
    user: bool,
    save: bool,
    picks: tuple[str, ...],
    cells: list[Cell],
    options: Options,
    style: str,
) -> int:
    """Send the events of your real sessions through today's hooks.

    It shows which hooks failed then, which decisions are different now, which handlers never
    matched, and what each costs. The hooks run in a sandbox, on your files as they are today,
    and no recorded tool call is carried out. Exit 1 if a decision differs or a hook fails now.

    \b
    Examples:
      hookproof replay
      hookproof replay --event PreToolUse --save
      hookproof replay --transcript session.jsonl --format json
    """
    require_one_cell("replay", cells, options)
    if picks and not save:
        raise click.UsageError("--pick chooses what --save keeps")
    if options.allow_network or options.no_sandbox:
        announce("hooks may connect, so every recorded call may send real requests")
    hide_secrets(path, user=user)
    project = Project(path, user=user)
    print_notes(load_folder(project.folder, user))
    files = given_transcripts(transcripts) if transcripts else transcripts_of(project)
    replay = Replay(project, files[-last:] if last else files, events)
    with ticking(replay):
        replay.read()
    with open_cells(Plan(subject=project, cases=[]), cells[:1], options) as (cell,):
        try:
            with ticking(replay):
                replay.run(cell)
        except KeyboardInterrupt:
            _print(sum_up(replay), style)
            raise
        outcome = sum_up(replay)
        _print(outcome, style)
        if save:
            _save(path / _SAVED, cell, project, outcome, picks)
    if not outcome.has_failed and (reason := outcome.why_no_verdict):
        raise HookproofError(reason)
    return int(outcome.has_failed)


def _print(outcome: ReplayOutcome, style: str) -> None:
    if style == "text":
        click.echo(as_text(outcome), color=None)
        return
    for line in as_json_lines(outcome):
        print(line)


def _save(
    file: Path, cell: OpenCell, project: Project, outcome: ReplayOutcome, picks: tuple[str, ...]
) -> None:
    from hookproof.replay.keepsakes import keep_calls

    kept = keep_calls(file, cell, project, outcome, picks)
    announce(f"added {count(len(kept.saved), 'case')} to {file}")
    for reason, calls in kept.left_out.items():
        announce(f"left out {count(calls, 'call')}: {reason}")
