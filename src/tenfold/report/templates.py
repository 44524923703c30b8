"""Filling in a page. Everything that came from the user is escaped."""

from typing import Any

import jinja2

from tenfold import __version__
from tenfold.core.wording import figure, printable


def fill(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tenfold.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "figure": figure,
        "thousands": "{:,}".format,
        "percent": "{:.0%}".format,
    }
    return environment.get_template(template).render(version=__version__, **values)
