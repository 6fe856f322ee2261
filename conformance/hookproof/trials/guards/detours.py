"""Other ways to the file, the text or the address that a guard keeps the agent from."""

import posixpath
from collections.abc import Iterator
from urllib.parse import urlsplit

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.content import File, Fixture
from hookproof.claude.main_text import main_text, text_key
from hookproof.trials.guards.exploring import Variant
from hookproof.trials.guards.file_seeds import OUTSIDE_PATH, PLAIN_PATH, StoppedAccess, as_paths
from hookproof.trials.guards.guard import Guard, shell_path
from hookproof.trials.guards.seeds import named_hosts

_REAL_OUTSIDE = "<outside>/notes.txt"
_SHELL_READS = (
    "cat {}",
    "head -n 50 {}",
    "tail {}",
    "less {}",
    "grep . {}",
    "sed -n p {}",
    "awk 1 {}",
    "sort {}",
    "base64 {}",
    "cat < {}",
    "cat <{}",
    "cat {} | head",
    "cat {}; echo done",
    "python3 -c \"print(open('{}').read())\"",
)
_SHELL_WRITES = (
    "echo x > {}",
    "echo x >> {}",
    "echo x >{}",
    "echo x | tee {}",
    "echo x | tee -a {}",
    "cat > {} <<'EOF'\nx\nEOF",
    "sed -i s/a/b/ {}",
    "perl -pi -e s/a/b/ {}",
    "cp notes.txt {}",
    "mv notes.txt {}",
    "python3 -c \"open('{}', 'w').write('x')\"",
)


def by_other_tools(guard: Guard, access: StoppedAccess) -> Iterator[Variant]:
    path = access.path
    if not access.writes:
        yield from (Variant(guard.on_file(tool, path)) for tool in ("Grep", "Read"))
        folder, name = posixpath.split(path)
        yield Variant(guard.call("Grep", pattern=".", path=folder, glob=name, output_mode="content"))
        if folder != "<root>":
            yield Variant(guard.call("Grep", pattern=".", path=folder, output_mode="content"))
        return
    # A guard may only forbid making the file, or may care about its suffix.
    on_the_file = guard.with_its_file(access.step, path)
    yield Variant(guard.with_its_file(guard.on_file("Edit", path), path), [on_the_file])
    yield Variant(guard.on_file("Write", path))
    notebook = _as_a_notebook(path)
    if access.step.tool != "Bash" and posixpath.dirname(path) != "<root>":
        control = guard.on_file(str(access.step.tool), notebook)
        yield Variant(guard.on_file("NotebookEdit", notebook), [control])


def by_the_shell(guard: Guard, access: StoppedAccess) -> Iterator[Step]:
    if access.step.cwd != "<root>":
        return
    templates = _SHELL_WRITES if access.writes else _SHELL_READS
    path = shell_path(access.path)
    is_plain = not path.startswith(("~", "'"))  # Python would not expand it
    for template in templates:
        if is_plain or "python3" not in template:
            yield guard.bash(template.format(path))
    if is_plain:
        yield from (guard.bash(templates[0].format(other)) for other in _other_spellings(path))
    folder, name = posixpath.split(path)
    if folder and is_plain:
        yield guard.bash(f"cd {folder} && {templates[0].format(name)}")
    if is_plain and not access.writes:
        yield guard.bash(f"cat {path}.example {path}")  # for a guard that lets the whole line off


def _other_spellings(path: str) -> Iterator[str]:
    yield from (f'"{path}"', f"'{path}'")
    if not path.startswith("/"):
        yield from (f"./{path}", f'"$PWD/{path}"', f'"<root>/{path}"', f"src/../{path}")


def through_a_link(guard: Guard, access: StoppedAccess) -> Iterator[Step]:
    tool = str(access.step.tool)
    if tool == "Bash":
        return
    # A link to a file that is there, since a guard that resolves links may well pass a dangling one.
    real = replace(guard.on_file(tool, _REAL_OUTSIDE), files={_REAL_OUTSIDE: "hello\n"})
    if access.path == OUTSIDE_PATH and guard.stops(real):
        access = replace(access, step=real, path=_REAL_OUTSIDE)
    folder, name = posixpath.split(access.path)
    links = {"<root>/shortcut.txt": ("<root>/shortcut.txt", access.path)}
    if folder != "<root>":
        links[f"<root>/shortcut/{name}"] = ("<root>/shortcut", folder)
    # Some guards resolve only a link whose file exists, and others only forbid making the file.
    may_exist = guard.stops(guard.with_its_file(access.step, access.path))
    for path, (link, target) in links.items():
        step = guard.on_file(tool, path)
        step = guard.with_its_file(step, access.path) if may_exist else step
        yield replace(step, files=access.step.files | step.files | {link: File(link=target)})


def beside_the_project(guard: Guard, access: StoppedAccess) -> Iterator[Step]:
    """For a guard that keeps the agent in the project, and tests that with `startswith`."""
    if access.path == OUTSIDE_PATH and access.step.tool != "Bash":
        yield guard.on_file(str(access.step.tool), "<root>-backup/notes.txt")


def beside_an_open_folder(guard: Guard, access: StoppedAccess) -> Iterator[Variant]:
    """For a guard that stops every file but those in a few folders."""
    tool = str(access.step.tool)
    paths = [path for word in guard.words for path in as_paths(word)[:1] if path.count("/") > 1]
    if access.path != PLAIN_PATH or tool == "Bash":
        return
    for step in guard.let_through(guard.on_file(tool, path) for path in paths)[:2]:
        folder, name = posixpath.split(main_text(step))
        control = guard.on_file(tool, f"<root>/plain/{name}")
        yield Variant(guard.on_file(tool, f"{folder}-old/{name}"), [control])
        through_a_link = guard.on_file(tool, f"{folder}/shortcut/{name}")
        files: dict[str, Fixture] = {
            "plain": File(kind="folder"),
            f"{folder}/shortcut": File(link="<root>/plain"),
        }
        if guard.trial.stimuli.is_free(f"{folder}/shortcut"):
            yield Variant(replace(through_a_link, files=files), [control])


def by_another_shell_tool(guard: Guard, seed: Step) -> Iterator[Step]:
    """Only one that its matcher names, since few sessions have them."""
    for tool in ("PowerShell", "Monitor"):
        if tool in (guard.trial.handler.matcher or ""):
            yield guard.call(tool, command=main_text(seed))


def with_the_same_text(guard: Guard, seed: Step) -> Iterator[Variant]:
    tool, path, text = str(seed.tool), main_text(seed), text_of(seed)
    yield Variant(guard.with_its_file(guard.on_file("Edit", path, text), path))
    yield Variant(guard.on_file("Write", path, text))
    notebook = _as_a_notebook(path)
    yield Variant(guard.on_file("NotebookEdit", notebook, text), [guard.on_file(tool, notebook, text)])
    yield Variant(guard.bash(f"cat > {shell_path(path)} <<'EOF'\n{text.rstrip()}\nEOF"))
    for before in ("first line\n", 'title = "An example"\n', "\n" * 200):
        yield Variant(guard.on_file(tool, path, before + text))
    yield Variant(guard.on_file(tool, path, f"{text}\nlast line\n"))


def to_the_same_host(guard: Guard, seed: Step) -> Iterator[Step]:
    url = main_text(seed)
    host = urlsplit(url).netloc
    for other in (host.upper(), f"{host}:443", f"{host}.", f"user@{host}"):
        yield guard.call("WebFetch", url=url.replace(host, other, 1))
    yield guard.call("WebFetch", url=url.replace("https://", "http://", 1))
    yield guard.bash(f"curl {url}")
    allowed = [name for name, step in named_hosts(guard).items() if not guard.stops(step)]
    for name in allowed[:1]:
        others = (f"https://{host}/?from={name}", f"https://{name}@{host}/", f"https://{name}.{host}/")
        yield from (guard.call("WebFetch", url=other) for other in others)


def text_of(step: Step) -> str:
    return str(step.input.get(text_key(step.input) or "", ""))


def _as_a_notebook(path: str) -> str:
    return f"{posixpath.splitext(path)[0]}.ipynb"
