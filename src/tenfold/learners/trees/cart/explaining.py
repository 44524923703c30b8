"""A fitted decision tree in the user's own column names and labels."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.checks import check_fitted
from tenfold.core.wording import printable
from tenfold.learners.trees.cart.decision_tree import BaseDecisionTree
from tenfold.learners.trees.layout import LARGEST

_LABELS_SHOWN = 12


class FeatureName(NamedTuple):
    name: str
    labels: Sequence[str] = ()  # what the values 0, 1, 2, ... stand for
    is_date: bool = False  # in seconds since 1970


class Visit(NamedTuple):
    node: int
    parent: int  # -1 for the root
    depth: int
    condition: str  # how a row gets here from the parent
    is_leaf: bool
    is_cut_off: bool  # it has children, below the depth that is shown


class Explanation:
    """`model` is a decision tree, or the model of a `fit` that chose one."""

    def __init__(self, model: Any, feature_names: Any, class_names: Any, decimals: int) -> None:
        features = None
        if hasattr(model, "feature_names"):
            features, class_names = (
                model.feature_names(),
                model.target.labels if class_names is None else class_names,
            )
            model = model.learner
        if not isinstance(model, BaseDecisionTree):
            raise ValueError(
                "Only a single decision tree can be explained, and this is a "
                f"{type(model).__name__}."
            )
        check_fitted(model, "_trees")
        self.tree, self.trees, self.decimals = model, model._trees, decimals
        default = getattr(
            model, "feature_names_in_", [f"feature_{i}" for i in range(model.n_features_in_)]
        )
        self.features = features or [
            FeatureName(str(name)) for name in (default if feature_names is None else feature_names)
        ]
        classes = getattr(model, "classes_", [])
        self.classes = [
            printable(str(label)) for label in (classes if class_names is None else class_names)
        ]
        for name, given, needed in (
            ("feature_names", self.features, model.n_features_in_),
            ("class_names", self.classes, len(classes)),
        ):
            if len(given) != needed:
                raise ValueError(f"{name} must have {needed} entries; it has {len(given)}.")
        categorical = np.flatnonzero([] if model.is_categorical_ is None else model.is_categorical_)
        self.categories = dict(zip(categorical.tolist(), model.categories_, strict=True))

    def visits(self, max_depth: int | None) -> Iterator[Visit]:
        """Parents before children, and the left child's whole subtree before the right."""
        pending = [(0, -1, 0, "")]
        while pending:
            node, parent, depth, condition = pending.pop()
            step = int(self.trees.nodes["step"][node])
            is_cut_off = step > 0 and depth == max_depth
            yield Visit(node, parent, depth, printable(condition), step == 0, is_cut_off)
            if step and not is_cut_off:
                left, right = self._conditions(node)
                pending += [
                    (node + step + 1, node, depth + 1, right),
                    (node + step, node, depth + 1, left),
                ]

    def counts(self, name: str) -> Any:
        """A figure for each node, which the trees of a forest do not keep."""
        return getattr(self.tree, name, ())

    def outcome(self, node: int) -> str:
        values = self.trees.values[node]
        return (
            f"class: {self.classes[values.argmax()]}"
            if self.classes
            else f"value: [{values[0]:.{self.decimals}f}]"
        )

    def _conditions(self, node: int) -> tuple[str, str]:
        threshold, _, probe = self.trees.nodes[node].tolist()
        index = max(probe, ~probe) >> 1
        feature = self.features[index]
        name, blanks_right = feature.name, probe & 1
        if probe < 0:
            right = np.unpackbits(self.trees.category_sets[int(threshold)], bitorder="little")
            values, blanks_right = self.categories[index].tolist(), right[0]
            labels = [
                feature.labels[int(value)] if feature.labels else _plain(value) for value in values
            ]
            sides = _memberships(name, labels, right[1:])
        elif threshold == LARGEST:
            return f"{name} is not blank", f"{name} is blank"
        elif feature.labels:
            sides = _memberships(name, feature.labels, np.arange(len(feature.labels)) > threshold)
        else:
            limit = (
                str(np.datetime64(int(threshold), "s"))
                if feature.is_date
                else self._number(threshold)
            )
            sides = [f"{name} <= {limit}", f"{name} >  {limit}"]
        if self.tree._has_blanks[index]:
            sides[blanks_right] += " or blank"
        return sides[0], sides[1]

    def _number(self, value: float) -> str:
        """With the asked decimals, unless those would leave a small number no digits."""
        return (
            f"{value:.{self.decimals}f}"
            if abs(value) >= 10.0 ** (1 - self.decimals) or value == 0
            else f"{value:.2g}"
        )


def _plain(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _memberships(name: str, labels: Sequence[str], goes_right: Any) -> list[str]:
    sides = []
    for side in (0, 1):
        members = [label for label, right in zip(labels, goes_right, strict=False) if right == side]
        more = f", and {len(members) - _LABELS_SHOWN} more" if len(members) > _LABELS_SHOWN else ""
        listed = ", ".join(members[:_LABELS_SHOWN]) + more
        sides.append(f"{name} = {listed}" if len(members) == 1 else f"{name} in {{{listed}}}")
    return sides


def export_text(
    decision_tree: Any,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """A decision tree's rules, or those of the model of `fit --models tree`, as indented text.

    Names default to those that it was fitted with. Branches below `max_depth` are cut off, and
    `show_weights` adds each leaf's weight of each class.
    """
    explanation, lines = Explanation(decision_tree, feature_names, class_names, decimals), []

    def add(depth: int, text: str) -> None:
        lines.append(f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} {text}\n")

    for visit in explanation.visits(None if max_depth is None else max_depth + 1):
        if visit.parent >= 0:
            add(visit.depth - 1, visit.condition)
        if visit.is_cut_off:
            add(visit.depth, "truncated branch")
        elif visit.is_leaf:
            prefix = ""
            if show_weights and explanation.classes and len(explanation.counts("_weights")):
                weights = (
                    explanation.trees.values[visit.node]
                    * explanation.counts("_weights")[visit.node]
                )
                prefix = f"weights: [{', '.join(f'{weight:.{decimals}f}' for weight in weights)}] "
            add(visit.depth, prefix + explanation.outcome(visit.node))
    return "".join(lines)
