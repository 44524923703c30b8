"""What a fit takes, in seconds of one core of the machine in docs/performance.md.

They are estimates from the table's shape, good to about a factor of two. Without --time they are
the only clock, so that the same table always gets the same work.
"""

import math

from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.expansions import most_features


def width(shape: Shape, style: Style) -> int:
    """About how many features a learner gets."""
    plain, most = shape.width if style.one_hot else shape.tree_width, most_features(shape.n_rows)
    added = {
        None: 0,
        "crosses": 10,
        "combinations": 6,
        "kernel": most,
        "polynomial": min(most, plain * (plain + 1) // 2),
        "spline": min(most, 11 * shape.n_amounts),
        "steps": min(most, 9 * shape.n_amounts),
    }
    return plain + added[style.expansion]


def encoding(shape: Shape, style: Style) -> float:
    n, w = shape.n_rows, width(shape, style)
    n_effects = shape.n_categories if style.all_effects else shape.n_many_labelled
    per_cell = 4e-9 if style.for_trees else 25e-9 if style.scaling == "soft" else 12e-9
    special = {
        "crosses": 0.02 + min(n, 6000) * (8e-6 + 1e-7 * w * min(shape.n_outputs, 3)),
        "combinations": 0.02
        + min(n, 20_000) * (4e-6 + 1e-7 * w * min(shape.n_outputs, 3))
        + n * 2e-6,
        "kernel": w**3 * 3e-10 + n * w * w * 5e-11,
    }
    return (
        n * w * per_cell
        + shape.n_columns * (1e-4 if style.for_trees else 2e-4)
        + n_effects * (1.5e-3 + n * 1e-7 * (1 + min(shape.n_outputs, 10)))
        + special.get(style.expansion or "", 0)
    )


def boosting_round(shape: Shape, style: Style, leaves: int, row_share: float) -> float:
    w = width(shape, style)
    bins = shape.n_bins + (w - shape.tree_width) * (255 if style.expansion else 2)
    counting = shape.n_rows * row_share * (w + 12) * (0.3 + 0.2 * math.log2(leaves)) * 1.3e-9
    return shape.n_outputs * (counting + leaves * (bins * 1.8e-9 + 3e-6) + 1.2e-4)


def linear_fit(shape: Shape, style: Style) -> float:
    n, w, k = shape.n_rows, width(shape, style), shape.n_outputs
    if not shape.n_classes:
        return 1e-3 + (n * w * min(n, w) * 3e-11 + min(n, w) ** 3 * 3e-10) / 4 + n * w * 1e-9
    return 4e-3 + 12 * (n * (w * (0.6 + 0.12 * k) + 25 * k) * 1e-9 + 2e-4 + k * min(w, 300) * 4e-7)


def epoch(shape: Shape, n_weights: int, batch_size: int) -> float:
    return 3e-4 + shape.n_rows * (n_weights * (5.5e-11 + 1.4e-9 / batch_size) + 4e-7)


def kernel_machine(shape: Shape, C: float) -> float:
    n, n_pairs = shape.n_rows, max(1, math.comb(shape.n_classes, 2))
    values = n * n * (shape.width + 25) * 2.5e-11 * (1 if shape.n_classes else 1.5)
    return (values + n * 2e-6 * math.sqrt(n_pairs)) * max(1, C) ** 0.4 + n_pairs * (1e-3 + n * 2e-8)


def neighbours(shape: Shape) -> float:
    return 3e-3 + shape.n_rows * (1e-5 + shape.n_rows * (shape.width + 16) * 3e-12)


def deep_tree(shape: Shape, n_tried: float, smallest_leaf: int) -> float:
    depth = math.log2(max(shape.n_rows / smallest_leaf, 2))
    return 1e-4 + shape.n_rows * depth * (n_tried + 3) * (5e-9 + 2e-10 * shape.n_classes)


def density(shape: Shape) -> float:
    return 3e-3 * shape.n_classes + shape.n_rows**2 * (shape.width + 30) * 3e-11


def leaf_medians(shape: Shape, leaves: int) -> float:
    return leaves * 3e-5 + shape.n_rows * 2e-8


def gaussians(shape: Shape, n_covariances: int) -> float:
    n, w = shape.n_rows, shape.width
    return (
        3e-3
        + n * w * (5e-9 + w * 1e-10 * bool(n_covariances))
        + n_covariances * (3e-4 + w**3 * 3e-10)
    )
