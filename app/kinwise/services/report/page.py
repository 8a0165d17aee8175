"""The report's HTML. Every value is escaped as it enters the template."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from kinwise import __version__
from kinwise.engine.deferred import Deferred
from kinwise.model.wording.names import capitalised
from kinwise.model.wording.quantities import number
from kinwise.services.report.subject import percent

jinja2 = Deferred("jinja2")


def render(**parts: Any) -> str:
    return str(_template().render(parts))


@cache
def _template() -> Any:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": number, "count": "{:,}".format, "capitalised": capitalised}
    environment.globals |= {"release": __version__, "scale": _scale}
    return environment.get_template("report.html")


def _scale(values: Iterable[float]) -> tuple[float, float]:
    """Where an axis through zero that holds these values starts, and its length."""
    low, high = min(0, *values), max(0, *values)
    return low, high - low or 1
