"""Standardise, find the principal components, and cluster in them."""

from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import counted, listing
from tenfold.learners.cluster.agglomerative import AgglomerativeClustering
from tenfold.learners.cluster.kmeans import KMeans
from tenfold.learners.pca import PCA
from tenfold.table.read import read_table
from tenfold.table.types import Table
from tenfold.workflow.explore.clusters import Attempt, Sample
from tenfold.workflow.explore.model import ClusterModel
from tenfold.workflow.explore.profiles import profiles_of
from tenfold.workflow.explore.result import Exploration
from tenfold.workflow.explore.space import learn_space, place
from tenfold.workflow.flaws import usable_columns
from tenfold.workflow.options import ExploreOptions, Progress

_FEWEST_ROWS = 10
_SAMPLE_ROWS, _SHOWN_ROWS, _PROFILED_ROWS = 5000, 1500, 50_000
# In more dimensions than the rows support, k-means finds gaps in pure noise.
_MOST_DIMENSIONS, _ROWS_PER_DIMENSION = 30, 20
_MOST_WRITTEN, _WRITTEN_VARIANCE = 10, 0.9


def run(data: Any, options: ExploreOptions, progress: Progress) -> Exploration:
    progress("Reading the table", 0)
    table = read_table(data, options, skipped=options.drop)
    features, findings = _features(table, options)

    progress("Finding the principal components", 0.2)
    encoder = learn_space(features)
    X = place(encoder, features)
    pca = PCA(min(_MOST_DIMENSIONS, *X.shape), random_state=options.seed)
    points = pca.fit(X).transform(X)

    progress("Looking for clusters", 0.5)
    order = np.random.default_rng(options.seed).permutation(len(X))
    width, rows = max(2, len(X) // _ROWS_PER_DIMENSION), order[:_SAMPLE_ROWS]
    sample = Sample.of(X[rows], points[rows, :width], pca.components_[:width], options.seed)
    del X
    attempts = sample.attempts()
    chosen = _choose(sample, attempts, options.clusters)
    warped = points[:, :width] @ chosen.metric
    kmeans = KMeans(chosen.n_clusters, init=chosen.centres, n_init=1).fit(warped)
    sizes = np.bincount(kmeans.__dict__.pop("labels_"), minlength=chosen.n_clusters)
    model = ClusterModel(
        formats=[column.format for column in features.columns.values()],
        joins=table.joins,
        blanks=list(options.blank),
        encoder=encoder,
        pca=pca,
        n_components=_worth_writing(pca.explained_variance_ratio_),
        metric=chosen.metric,
        kmeans=kmeans,
        numbers=1 + np.argsort(np.argsort(-sizes, kind="stable")),
    )

    progress("Describing the clusters", 0.8)
    added, shown, profiled = model.columns_for(points), order[:_SHOWN_ROWS], order[:_PROFILED_ROWS]
    sizes = np.bincount(added["cluster"], minlength=chosen.n_clusters + 1)[1:]
    return Exploration(
        model=model,
        table=table,
        added=added,
        profiles=profiles_of(features.take(profiled), added["cluster"][profiled], sizes),
        is_real=chosen.apart == 1,
        was_asked=options.clusters is not None,
        attempts=attempts,
        shown=shown,
        linkage=AgglomerativeClustering().fit(warped[shown]).linkage_matrix_,
        findings=[*table.findings, *findings],
        seed=options.seed,
    )


def _features(table: Table, options: ExploreOptions) -> tuple[Table, list[Finding]]:
    if len(table) < _FEWEST_ROWS:
        raise InputError(
            f"{table.source} has {counted(len(table), 'row')}. At least {_FEWEST_ROWS} are needed."
        )
    if (options.clusters or 0) > len(table):
        raise InputError(f"--clusters is {options.clusters:,}, but there are {len(table):,} rows.")
    kept = {table.column(name, "to keep").name for name in options.keep}
    texts = [n for n, c in table.columns.items() if c.format.kind == "text" and n not in kept]
    names, findings = usable_columns(table, [n for n in table.columns if n not in texts], kept)
    if texts:
        message = f"Left out, as free text (--keep counts it as labels): {listing(texts)}."
        findings.append(Finding("text", texts, "dropped", message))
    if all((table.columns[name].values == table.columns[name].values[0]).all() for name in names):
        reasons = " ".join(finding.message for finding in findings)
        raise InputError(f"{table.source} has no column to compare its rows by. {reasons}")
    return table.only(names), findings


def _choose(sample: Sample, attempts: list[Attempt], asked: int | None) -> Attempt:
    """As many clusters as were asked for, or else as are all apart from each other."""
    if asked is not None and asked > sample.n_distinct:
        raise InputError(
            f"--clusters is {asked:,}, but there are only {sample.n_distinct:,} different rows."
        )
    real = [attempt for attempt in attempts if attempt.apart == 1]
    return real[-1] if real and asked is None else sample.attempt(asked or 1)


def _worth_writing(shares: Array) -> int:
    enough = int(np.searchsorted(np.cumsum(shares), _WRITTEN_VARIANCE)) + 1
    return min(max(enough, 2), _MOST_WRITTEN, len(shares))
