"""What `explore` found. The summary, result.json and the report are three views of it."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.core.wording import counted
from tenfold.table.types import Table
from tenfold.workflow.explore.clusters import MOST_CLUSTERS, Attempt
from tenfold.workflow.explore.model import ClusterModel
from tenfold.workflow.explore.profiles import Profile


@dataclass(frozen=True, repr=False)
class Exploration:
    """The outcome of `tenfold.explore`."""

    model: ClusterModel
    table: Table
    added: dict[str, Array]  # each row's cluster and components
    profiles: list[Profile]
    is_real: bool  # whether the rows thin out between every two clusters
    was_asked: bool  # whether the user gave the number of clusters
    attempts: list[Attempt]
    shown: Array  # the rows in the map and the dendrogram
    linkage: Array  # of those rows
    findings: list[Finding]
    seed: int
    folder: Path | None = None

    @property
    def clusters(self) -> Array:
        """Each row's cluster, from 1 for the largest."""
        return self.added["cluster"]

    @property
    def explained(self) -> list[float]:
        """The share of the variance in each component."""
        return self.model.pca.explained_variance_ratio_.tolist()

    @property
    def headline(self) -> str:
        rows, count = counted(len(self.table), "row"), len(self.profiles)
        if count == 1 and self.was_asked:
            return f"The {rows} are left in one cluster, as asked."
        if count == 1:
            return (
                f"There is no real cluster structure: however the {rows} are divided, some parts "
                "run into each other with no gap. They are left in one cluster; --clusters divides "
                "them all the same."
            )
        if not self.is_real:
            return (
                f"The {rows} are divided into {count} clusters, as asked. That is no real cluster "
                "structure: some of them run into each other with no gap."
            )
        more = count == MOST_CLUSTERS and not self.was_asked
        return (
            f"The {rows} fall into {count} real clusters: rows thin out between every two of them."
            + " There may be more, which --clusters can ask for." * more
        )

    def to_json(self) -> str:
        content = {
            "rows": len(self.table),
            "clusters": len(self.profiles),
            "real_structure": self.is_real,
            "message": self.headline,
            "profiles": self.profiles,
            "tried": [
                {"clusters": each.n_clusters, "apart": each.apart, "silhouette": each.silhouette}
                for each in self.attempts
            ],
            "explained_variance": self.explained,
            "columns": self.model.columns,
            "findings": self.findings,
            "reading": self.table.reading,
            "seed": self.seed,
            "folder": self.folder and str(self.folder),
        }
        return json.dumps(content, indent=2, allow_nan=False, default=dataclasses.asdict)

    def __repr__(self) -> str:
        return f"<Tenfold exploration of {self.table.source}. {self.headline}>"
