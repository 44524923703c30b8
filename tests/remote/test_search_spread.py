import contextlib
import itertools
import os
import signal
import threading
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import make_pipeline

import tenfold
from tenfold.remote.connection import as_worker


@pytest.fixture
def data(rng):
    X = rng.normal(size=(300, 4))
    return X, X[:, 0] - X[:, 1] ** 2 + rng.normal(0, 0.3, 300)


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.normal(size=(900, 4))).add_prefix("x")
    frame["kind"] = rng.choice(list("abcd"), len(frame))
    steps = 2 * ((frame["x2"] > 0) ^ (frame["kind"] == "a"))
    return frame.assign(y=frame["x0"] - frame["x1"] + steps + rng.normal(0, 0.3, len(frame)))


@pytest.fixture
def bytes_received(client):
    """Gives each worker's count of the bytes that have reached it, from anywhere."""

    def start_counting():
        from distributed.comm import tcp

        if not hasattr(tcp, "n_received"):
            decode, tcp.n_received = tcp.from_frames, 0

            def counting(frames, **settings):
                tcp.n_received += sum(memoryview(frame).nbytes for frame in frames)
                return decode(frames, **settings)

            tcp.from_frames = counting
        return tcp.n_received

    return lambda: client.run(start_counting)


def regressor_that(act):
    """Its class is made here so that it is sent as code: workers cannot import the tests."""

    class Acting(RegressorMixin, BaseEstimator):
        def __init__(self, shift=0):
            self.shift = shift

        def fit(self, X, y):
            act(self.shift)
            self.mean_ = y.mean() + self.shift
            return self

        def predict(self, X):
            return np.full(len(X), self.mean_)

    return Acting()


def everything(X, y):
    pipeline = make_pipeline(tenfold.StandardScaler(), tenfold.PCA(), tenfold.Ridge())
    grid = {"pca__n_components": [1, 2, 4], "ridge__alpha": [0.1, 10, 1000]}
    search = tenfold.GridSearchCV(pipeline, grid, cv=2, return_train_score=True)
    search.fit(pd.DataFrame(X), pd.Series(y))
    ridge, weights = tenfold.Ridge(), {"sample_weight": np.arange(len(y)) + 1.0}
    validated = tenfold.cross_validate(ridge, X, y, params=weights, return_estimator=True)
    return [
        search.cv_results_["mean_test_score"],
        search.cv_results_["split1_train_score"],
        validated["test_score"],
        validated["estimator"][3].coef_,
        tenfold.cross_val_predict(ridge, X, y),
        tenfold.learning_curve(ridge, X, y, shuffle=True, random_state=0)[2],
        tenfold.validation_curve(ridge, X, y, param_name="alpha", param_range=[1, 99])[1],
        tenfold.SequentialFeatureSelector(ridge).fit(X, y).support_,
    ]


def test_results_equal_the_local_ones(client, data):
    with as_worker(1):
        local = everything(*data)
    for theirs, ours in zip(everything(*data), local, strict=True):
        np.testing.assert_array_equal(theirs, ours)


def test_few_folds_of_one_shared_step_reach_every_worker(client, data, tmp_path):
    def meet(_):
        """Neither worker may get through all the fits before the other has begun."""
        (tmp_path / str(os.getpid())).touch()
        deadline = (tmp_path / "start").stat().st_mtime + 120
        while len(list(tmp_path.iterdir())) < 3 and time.time() < deadline:
            time.sleep(0.02)

    (tmp_path / "start").touch()
    pipeline = make_pipeline(tenfold.StandardScaler(), regressor_that(meet))
    one_fold = [(np.arange(200), np.arange(200, 300))]
    search = tenfold.GridSearchCV(
        pipeline,
        {"acting__shift": range(8)},
        cv=one_fold,
        scoring=lambda *_: os.getpid(),
        refit=False,
    )
    pids = search.fit(*data).cv_results_["split0_test_score"]
    assert set(pids) == set(client.run(os.getpid).values())


def test_the_data_and_the_folds_go_to_each_worker_once(client, rng, bytes_received):
    X, y = rng.normal(size=(100_000, 2)), rng.normal(size=100_000)
    search = tenfold.GridSearchCV(regressor_that(lambda _: None), {"shift": range(40)})
    before = bytes_received()
    search.fit(X, y)
    once = X.nbytes + y.nbytes + 5 * np.arange(len(y)).nbytes
    for address, total in bytes_received().items():
        assert once < total - before[address] < 1.2 * once


def test_brief_fits_share_tasks_and_nothing_stays_behind(client, cluster, data, until, monkeypatch):
    monkeypatch.setattr("tenfold.remote.crew._BATCH_SECONDS", 1e6)
    before = sum(n_tasks_done(client))
    tenfold.GridSearchCV(regressor_that(lambda _: None), {"shift": range(100)}).fit(*data)
    assert 0 < sum(n_tasks_done(client)) - before < 100
    until(lambda: not cluster.scheduler.tasks)


def test_warnings_and_errors_come_back(client, data):
    def complain(shift):
        if shift == 1:
            warnings.warn("an odd shift", FutureWarning, stacklevel=1)
        if shift == 2:
            raise KeyError("too far")
        if shift == 3:
            raise OSError("with a lock", threading.Lock())

    learner = regressor_that(complain)
    with pytest.warns(FutureWarning, match="an odd shift"):
        tenfold.cross_val_score(learner.set_params(shift=1), *data)
    with warnings.catch_warnings(action="error"), pytest.raises(FutureWarning, match="All the 5"):
        tenfold.cross_val_score(learner, *data)
    with pytest.raises(KeyError, match="too far"):
        tenfold.cross_val_score(learner.set_params(shift=2), *data, error_score="raise")
    with pytest.raises(RuntimeError, match="with a lock"):
        tenfold.cross_val_score(learner.set_params(shift=3), *data)
    with pytest.warns(FitFailedWarning, match="5 of 10 fits failed and score -7"):
        search = tenfold.GridSearchCV(learner, {"shift": [0, 2]}, error_score=-7).fit(*data)
    assert search.cv_results_["mean_test_score"][1] == -7
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent to the Dask workers"):
        tenfold.cross_val_score(regressor_that(lambda _: lock), *data)


def test_dask_collections_are_refused(data):
    array = pytest.importorskip("dask.array")
    (X, y), ridge = data, tenfold.Ridge()
    for call in (
        lambda: tenfold.cross_validate(ridge, array.from_array(X), y),
        lambda: tenfold.GridSearchCV(ridge, {}).fit(X, y, sample_weight=array.ones(len(y))),
    ):
        with pytest.raises(tenfold.InputError, match="cannot take Dask arrays"):
            call()


def test_the_death_of_every_worker_costs_only_time(client, data):
    doomed = set(client.run(os.getpid).values())

    def die(shift):
        if shift >= 5 and os.getpid() in doomed:
            for other in doomed - {os.getpid()}:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(other, signal.SIGKILL)
            os._exit(1)

    search = tenfold.GridSearchCV(regressor_that(die), {"shift": range(10)}, cv=2)
    scores = search.fit(*data).cv_results_["mean_test_score"]
    assert doomed.isdisjoint(client.run(os.getpid, on_error="return").values())
    with as_worker(1):
        np.testing.assert_array_equal(scores, search.fit(*data).cv_results_["mean_test_score"])


def standings(result):
    return [(s.model, s.status, s.cv_score, s.weight, s.settings) for s in result.leaderboard]


def n_tasks_done(client):
    return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_model_equals_the_local_one(
    is_killed, client, table, kill_worker, tmp_path, monkeypatch
):
    from tenfold.remote.crew import Crew

    send, n_sent, killed = Crew.send, itertools.count(), []

    def send_and_kill(crew, request, worker=None, priority=0):
        errand = send(crew, request, worker, priority)
        if next(n_sent) == 20 and is_killed:
            killed.append(kill_worker(worker))
        return errand

    monkeypatch.setattr(Crew, "send", send_and_kill)
    before = n_tasks_done(client)
    local = tenfold.fit(table, "y", folds=4)
    assert n_tasks_done(client) == before
    # With one thread here, the workers are the quicker at refitting the blend.
    spread = tenfold.fit(table, "y", folds=4, scheduler=client, threads=1)
    assert len(killed) == is_killed
    assert is_killed or min(np.subtract(n_tasks_done(client), before)) > 10
    assert standings(spread) == standings(local)
    assert local.leaderboard[0].model.startswith("blend")
    tenfold.save(local.model, tmp_path / "local")
    tenfold.save(spread.model, tmp_path / "spread")
    assert (tmp_path / "local").read_bytes() == (tmp_path / "spread").read_bytes()


def test_the_rows_go_to_each_worker_once_and_without_their_text(
    client, rng, bytes_received, tmp_path
):
    frame = pd.DataFrame(rng.normal(size=(20_000, 10))).add_prefix("x")
    frame.assign(y=frame["x0"] + rng.normal(size=len(frame))).to_csv(
        tmp_path / "a.csv", index=False
    )
    before = bytes_received()
    tenfold.fit(tmp_path / "a.csv", "y", models="linear,lasso,spline", scheduler=client)
    once = 0.8 * frame.to_numpy().nbytes
    for address, total in bytes_received().items():
        assert once < total - before[address] < 1.8 * once


def test_with_time_free_workers_take_on_later_candidates(client, table, monkeypatch):
    from tenfold.workflow.choosing import choose, spread

    guessed, run_ahead = [], spread.SpreadSearch._run_ahead
    monkeypatch.setattr(choose, "choose_folds", lambda rows, *_: rows.splitter.folds(3)[:1])
    monkeypatch.setattr(
        spread.SpreadSearch,
        "_run_ahead",
        lambda *given: (guessed.append(given[2].candidate), run_ahead(*given)),
    )
    searches, board = [], choose.leaderboard
    monkeypatch.setattr(choose, "leaderboard", lambda s, *a: searches.append(s) or board(s, *a))
    tenfold.fit(table, "y", models="linear,lasso,tree,knn", time=600, scheduler=client)
    _, *later = searches[0].trials
    assert len(later) == 3
    assert sorted(id(trial.candidate) for trial in later) == sorted(map(id, guessed))
    assert all(trial.status == "scored" and trial.refit_seconds > 0 for trial in later)


def test_ctrl_c_finishes_with_the_best_so_far_and_frees_the_workers(client, cluster, table, until):
    def press(step, _):
        if step.startswith("Cross-validating boosting"):
            signal.raise_signal(signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = tenfold.fit(table, "y", scheduler=client, progress=press)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert [standing.status for standing in result.leaderboard] == ["scored", "unfinished"]
    until(lambda: not cluster.scheduler.tasks)
