"""plot_tree."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from tenfold.core.params import one_of
from tenfold.learners.trees.cart.explaining import Explanation, Visit

_LINE_LENGTH = 24
_POINTS_PER_INCH, _CHARACTER_WIDTH, _LINE_HEIGHT = 72, 0.62, 1.3


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Axes | None = None,
    fontsize: float | None = None,
) -> list[Any]:
    """Draw a decision tree, or the model of `fit --models tree`. Returns the boxes.

    Each box starts with the condition that leads to it. `label` says whether "all" boxes name
    their figures, or the "root" alone, or "none". `filled` colours a box by its class or value,
    and `proportion` gives its rows as a share. The font fits the axes unless `fontsize` is given.
    """
    one_of("all", "root", "none").check("label", label, "plot_tree")
    explanation = Explanation(decision_tree, feature_names, class_names, precision)
    tree, visits = explanation.tree, list(explanation.visits(max_depth))

    def text_of(visit: Visit) -> str:
        node, n_rows = visit.node, explanation.counts("_n_rows")
        figures = {"node": str(node)} if node_ids else {}
        if len(n_rows):
            figures |= (
                {tree.criterion: f"{tree._impurities[node]:.{precision}f}"} if impurity else {}
            )
            figures["rows"] = (
                f"{n_rows[node] / n_rows[0]:.1%}" if proportion else f"{n_rows[node]:,}"
            )
        named = label == "all" or (label == "root" and node == 0)
        lines = textwrap.wrap(
            " ".join(visit.condition.split()), _LINE_LENGTH, max_lines=3, placeholder=" …"
        )
        lines += [f"{name}: {value}" if named else value for name, value in figures.items()]
        return "\n".join([*lines, explanation.outcome(node), *["…"] * visit.is_cut_off])

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    texts, places = list(map(text_of, visits)), _places(visits)
    n_columns, n_levels = (1 + max(place[axis] for place in places.values()) for axis in (0, 1))
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_levels - 0.5, -0.5))
    ax.set_axis_off()
    size = fontsize or _fitting_size(ax, texts, n_columns, n_levels)
    boxes = []
    for visit, text in zip(visits, texts, strict=True):
        if visit.parent >= 0:
            ax.plot(
                *zip(places[visit.parent], places[visit.node], strict=True),
                color="0.5",
                linewidth=0.8,
            )
        colour = _colour(explanation, visit.node) if filled else "white"
        box = {"boxstyle": "round" if rounded else "square", "facecolor": colour, "linewidth": 0.6}
        boxes.append(
            ax.annotate(
                text,
                places[visit.node],
                ha="center",
                va="center",
                bbox=box,
                fontsize=size,
                parse_math=False,
            )
        )
    return boxes


def _places(visits: list[Visit]) -> dict[int, tuple[float, float]]:
    """Leaves side by side, and each parent above the middle of its children."""
    ends = [visit.node for visit in visits if visit.is_leaf or visit.is_cut_off]
    below: dict[int, list[float]] = {node: [column] for column, node in enumerate(ends)}
    places = {}
    for visit in reversed(visits):
        column = sum(below[visit.node]) / len(below[visit.node])
        places[visit.node] = column, float(visit.depth)
        below.setdefault(visit.parent, []).append(column)
    return places


def _fitting_size(ax: Axes, texts: list[str], n_columns: float, n_levels: float) -> float:
    width, height = np.array(ax.bbox.size) * _POINTS_PER_INCH / ax.figure.dpi
    characters = 3 + max(len(line) for text in texts for line in text.split("\n"))
    lines = 2.5 + max(text.count("\n") for text in texts)
    return float(
        np.clip(
            min(
                width / n_columns / characters / _CHARACTER_WIDTH,
                height / n_levels / lines / _LINE_HEIGHT,
            ),
            1,
            12,
        )
    )


def _colour(explanation: Explanation, node: int) -> tuple[float, ...]:
    """Deeper for a purer class, or for a higher value."""
    values = explanation.trees.values
    if explanation.classes:
        hue, chance = int(values[node].argmax()), 1 / values.shape[1]
        depth = (values[node, hue] - chance) / (1 - chance or 1)
    else:
        hue, depth = 0, (values[node, 0] - values.min()) / (np.ptp(values) or 1)
    return tuple(1 - 0.6 * depth * (1 - channel) for channel in colormaps["tab10"](hue % 10)[:3])
