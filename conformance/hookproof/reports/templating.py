"""Fill in a template. Jinja escapes all that goes into one."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Undefined
from markupsafe import Markup

from hookproof.reports.grid import tally
from hookproof.reports.wording import tone
from hookproof.util.text import printable


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_as_text,
    )
    environment.filters.update(tally=tally, tone=tone)
    return environment.get_template(template).render(**values)


def _as_text(value: object) -> object:
    return value if isinstance(value, Markup | Undefined) else printable(str(value))
