"""What the feature selectors share."""

from typing import Any

from sklearn.feature_selection import SelectorMixin

from tenfold.core.checks import refuse_dask


class Selector(SelectorMixin):
    def transform(self, X: Any) -> Any:
        """The chosen columns of X."""
        refuse_dask(self, X)
        return super().transform(X)
