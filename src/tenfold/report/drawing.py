"""The look of every plot, and its inline SVG."""

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

INK, PALE, SECOND, GUIDE = "#1f5fa8", "#b3cdec", "#b86200", "#777777"
_STYLE: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "tenfold"}


def new_axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(4.8, 3.9), layout="constrained").add_subplot()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    for axis, n_ticks in ((axes.xaxis, 5), (axes.yaxis, 6)):
        axis.set_major_locator(MaxNLocator(n_ticks, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    return axes


def svg_of(axes: Axes) -> str:
    text = io.StringIO()
    with matplotlib.rc_context(_STYLE):
        figure = axes.get_figure(root=True)
        assert figure is not None
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]
