import numpy as np
import pandas as pd
import pytest

import tenfold


def fit(data, **options):
    return tenfold.fit(data, "y", models="linear", folds=2, **options)


def uneven(n, seed=0, n_idle=2):
    """The noise grows with b, and triples in one region."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, n_idle))).add_prefix("idle")
    a, b, region = rng.normal(size=n), rng.random(n), rng.choice(["n", "s", "w"], n)
    noise = (0.2 + 2 * b) * np.where(region == "w", 3, 1) * rng.normal(size=n)
    return frame.assign(a=a, b=b, region=region, y=5 * a + noise)


def covered(model, rows):
    return rows["y"].between(*model.predict_interval(rows).T)


@pytest.mark.parametrize(
    ("n_idle", "options"), [(2, {}), (60, {}), (2, {"refit_all": True}), (2, {"time_column": "t"})]
)
def test_ranges_cover_nine_rows_in_ten_within_each_region(n_idle, options, tmp_path, rng):
    # By time, only two thirds of the training rows are out of fold.
    n_rows = 9000 if "time_column" in options else 6000
    train, new = (uneven(n, n, n_idle).assign(t=rng.random(n)) for n in (n_rows, 10_000))
    new["t"] += 1 if "time_column" in options else 0
    result = fit(train, out=tmp_path, **options)
    inside = covered(tenfold.load(tmp_path / "model.tenfold"), new)
    assert inside.mean() == pytest.approx(0.9, abs=0.025)
    assert result.evaluation.coverage == pytest.approx(0.9, abs=0.035)
    for regions in (new["region"], (new["b"] * 4).astype(int)):
        assert inside.groupby(regions).mean().between(0.84, 0.96).all()


def test_even_noise_gets_one_width_that_leans_as_the_noise_does(rng):
    frame = pd.DataFrame({"x": rng.random(4000)})
    frame["y"] = frame["x"] + rng.exponential(size=4000)
    model = fit(frame[:2000]).model
    ends = model.predict_interval(frame) - model.predict(frame)[:, None]
    np.testing.assert_allclose(ends, [-np.log([0.95, 0.05]) - 1] * 4000, atol=0.25)
    assert model.spread is None
    assert covered(model, frame[2000:]).mean() == pytest.approx(0.9, abs=0.03)


def test_few_rows_get_one_width():
    assert fit(uneven(100)).model.spread is None


def test_evaluate_reports_the_coverage_of_the_ranges_that_are_predicted():
    model, new = fit(uneven(1500)).model, uneven(500, 1)
    assert model.spread is not None
    assert tenfold.evaluate(model, new).coverage == covered(model, new).mean()
