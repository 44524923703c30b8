"""What `explore` learnt: where any row lies, and in which cluster."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.wording import counted
from tenfold.learners.cluster.kmeans import KMeans
from tenfold.learners.pca import PCA
from tenfold.table.forks import survives_fork
from tenfold.table.types import Table
from tenfold.workflow.encoding import TableEncoder
from tenfold.workflow.explore.space import place
from tenfold.workflow.table_model import TableModel


@dataclass(frozen=True, repr=False, eq=False)
class ClusterModel(TableModel):
    """What `tenfold.explore` learnt. Its methods take the same tables as those of `Model`."""

    encoder: TableEncoder
    pca: PCA
    n_components: int  # how many of the PCA's are written out
    metric: Array  # k-means works on the components times this
    kmeans: KMeans
    numbers: Array  # of the k-means clusters: 1 for the largest, and so on

    def __repr__(self) -> str:
        return f"<Tenfold model of {counted(len(self.numbers), 'cluster')}>"

    @survives_fork
    def predict(self, data: Any, **options: Any) -> Array:
        """Each row's cluster, from 1."""
        return self.answer_columns(self._read(data, options))["cluster"]

    @survives_fork
    def transform(self, data: Any, **options: Any) -> Array:
        """Each row's principal components."""
        _, *components = self.answer_columns(self._read(data, options)).values()
        return np.column_stack(components)

    def answer_columns(self, table: Table) -> dict[str, Any]:
        """The columns that `tenfold predict` adds."""
        return self.columns_for(self.pca.transform(place(self.encoder, table)))

    def columns_for(self, points: Array) -> dict[str, Array]:
        nearest = self.kmeans.predict(points[:, : len(self.metric)] @ self.metric)
        components = {f"component_{j + 1}": points[:, j] for j in range(self.n_components)}
        return {"cluster": self.numbers[nearest], **components}
