"""Filling in a page. Everything that came from the user is escaped."""

from typing import Any

import jinja2

from tenfold import __version__
from tenfold.core.wording import figure
from tenfold.report.charts import short
from tenfold.workflow.result import percent

_LONGEST_TEXT = 1200


def fill(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tenfold.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: short(value, _LONGEST_TEXT) if type(value) is str else value,
    )
    environment.filters |= {
        "figure": figure,
        "thousands": "{:,.0f}".format,
        "percent": "{:.0%}".format,
        "fine_percent": percent,
        "short": short,
        "sentence": lambda text: text[:1].upper() + text[1:],
    }
    return environment.get_template(template).render(version=__version__, **values)
