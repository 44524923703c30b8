"""The page of an `explore`."""

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.cluster import hierarchy

from tenfold.report.drawing import GUIDE, INK, new_axes, svg_of
from tenfold.report.templates import fill
from tenfold.workflow.explore.result import Exploration

# Okabe and Ito's colours, which do not rest on telling red from green.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#444444")
_MARKERS = "o^sDvP"
_SCREE_BARS, _LEAVES, _LOADING_COMPONENTS, _LOADING_ROWS = 15, 24, 4, 20


def render(result: Exploration) -> str:
    plots = {"map": _map, "dendrogram": _dendrogram, "scree": _scree}
    return fill(
        "exploration.html",
        result=result,
        plots={name: Markup(draw(result)) for name, draw in plots.items()},
        loadings=_loadings(result),
    )


def _map(result: Exploration) -> str:
    clusters, x = result.clusters[result.shown], result.added["component_1"][result.shown]
    flat = result.model.n_components == 1
    y = clusters if flat else result.added["component_2"][result.shown]
    labels = [f"Component {j + 1} ({share:.0%})" for j, share in enumerate(result.explained[:2])]
    axes = new_axes(labels[0], "Cluster" if flat else labels[1])
    for number in np.unique(clusters).tolist():
        inside, colour = clusters == number, _COLOURS[(number - 1) % len(_COLOURS)]
        marker = _MARKERS[(number - 1) % len(_MARKERS)]
        axes.plot(x[inside], y[inside], marker, color=colour, markersize=4, alpha=0.6, mew=0)
        if len(result.profiles) > 1:
            badge = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour}
            centre = float(np.median(x[inside])), float(np.median(y[inside]))
            axes.text(*centre, str(number), ha="center", va="center", weight="bold", bbox=badge)
    return svg_of(axes)


def _dendrogram(result: Exploration) -> str:
    clusters, (_, nodes) = result.clusters[result.shown], hierarchy.to_tree(result.linkage, True)
    tree = hierarchy.dendrogram(
        result.linkage,
        _LEAVES,
        "lastp",
        no_plot=True,
        leaf_label_func=lambda node: str(np.bincount(clusters[nodes[node].pre_order()]).argmax()),
    )
    axes = new_axes("Branches, by the cluster of most of their rows", "Ward's distance")
    for x, y in zip(tree["icoord"], tree["dcoord"], strict=True):
        axes.plot(x, y, color=INK, linewidth=1.2)
    axes.set_xticks(5 + 10 * np.arange(len(tree["ivl"])), tree["ivl"], fontsize=8)
    axes.set_ylim(bottom=0)
    return svg_of(axes)


def _scree(result: Exploration) -> str:
    shares = result.explained[:_SCREE_BARS]
    axes, numbers = new_axes("Component", "Share of the variance"), 1 + np.arange(len(shares))
    axes.bar(numbers, shares, color=INK, label="each")
    axes.plot(numbers, np.cumsum(shares), "o-", color=GUIDE, markersize=4, label="so far")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylim(0, 1.03)
    axes.legend(loc="center right", frameon=False)
    return svg_of(axes)


def _loadings(result: Exploration) -> list[tuple[str, list[float]]]:
    """The features that weigh most in the leading components."""
    model = result.model
    weights = model.pca.components_[: min(model.n_components, _LOADING_COMPONENTS)].T
    names = model.encoder.feature_names()
    heaviest = np.argsort(-(weights**2) @ result.explained[: weights.shape[1]], kind="stable")
    return [(names[j].name, weights[j].tolist()) for j in heaviest[:_LOADING_ROWS]]
