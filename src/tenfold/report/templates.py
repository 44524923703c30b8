"""Filling in a page. Everything that came from the user is escaped."""

import re
from typing import Any

import jinja2
from markupsafe import Markup, escape

from tenfold import __version__
from tenfold.core.wording import figure
from tenfold.report.charts import short
from tenfold.workflow.result import percent

_LONGEST_TEXT = 1200
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]{0,15}")


def _flags(message: str) -> Markup:
    """The message, escaped, with its options set as code so that none breaks at its dashes."""
    return Markup(_FLAG.sub(r"<code>\g<0></code>", str(escape(short(message, _LONGEST_TEXT)))))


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
        "flags": _flags,
        "sentence": lambda text: text[:1].upper() + text[1:],
    }
    return environment.get_template(template).render(version=__version__, **values)
