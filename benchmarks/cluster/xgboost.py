"""Boosting beside `xgboost.dask`, on the same two workers: 100 rounds, depth 6, 31 leaves."""

from benchmarks.cluster.workers import held_out, persisted, timed, workers
from benchmarks.contenders import booster
from tenfold.metrics import log_loss

SHAPES = [(2_000_000, 40, 8), (6_000_000, 12, 12), (300_000, 200, 4), (200_000, 20, 2)]


def contest(shape):
    from xgboost.dask import DaskXGBClassifier

    (X, y), (X_held, y_held) = persisted(*shape), held_out(shape[1])
    ours, our_seconds = timed(lambda: booster()("tenfold").fit(X, y))
    peer = DaskXGBClassifier(**booster()("xgboost").get_params())
    theirs, their_seconds = timed(lambda: peer.fit(X, y).get_booster())
    losses = (
        log_loss(y_held, ours.predict_proba(X_held)),
        log_loss(y_held, theirs.inplace_predict(X_held)),
    )
    return (
        f"| {shape[0]:,} × {shape[1]} | {our_seconds:.1f} | {their_seconds:.1f} | "
        f"{their_seconds / our_seconds:.1f}× | {losses[0]:.4f} | {losses[1]:.4f} |"
    )


def main():
    print("| Size | Tenfold, s | XGBoost, s | Ratio | Tenfold's log loss | XGBoost's |")
    print("|---|--:|--:|--:|--:|--:|")
    with workers():
        contest((20_000, 10, 2))
        for shape in SHAPES:
            print(contest(shape), flush=True)
