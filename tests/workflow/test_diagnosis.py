import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tenfold
from tenfold.table.types import Column, Format, Levels
from tenfold.workflow.choosing.blend import Judge
from tenfold.workflow.diagnosing.comparing import Panel
from tenfold.workflow.diagnosing.segments import worst_segments


def fit(X, y, models, **options):
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    return tenfold.fit(frame, "y", models=models, **{"folds": 3, "holdout": 0} | options)


def remedy(result, name):
    return next(each for each in result.diagnosis.remedies if each.name == name)


def panel_of(n_rows, groups=None):
    return Panel(Judge(np.zeros(n_rows), None, "squared"), groups, np.ones(n_rows))


def number(name, values):
    return Column(Format(name, "number"), values)


def test_a_line_through_a_curve_underfits_by_the_known_amount(rng):
    X = rng.normal(size=(1500, 3))
    result = fit(X, X[:, 0] ** 2 + X[:, 1] + rng.normal(size=1500), "linear")
    assert result.diagnosis.verdict == "underfit"
    assert result.diagnosis.curve_model == "linear model"
    # The square has a variance of 2, and the noise of 1.
    low, high = remedy(result, "polynomial or spline features").interval
    assert low < -2 / 3 < high < -0.5
    assert "--models" in result.diagnosis.advice


def test_a_line_through_an_interaction_underfits_and_does_not_beat_the_baseline(rng):
    X = rng.normal(size=(600, 3))
    result = fit(X, X[:, 0] * X[:, 1] > 0, "linear")
    assert result.diagnosis.verdict == "underfit"
    assert "does not clearly beat the baseline" in result.diagnosis.message
    assert remedy(result, "a more flexible family").change < -0.5


@pytest.mark.parametrize("models", ["boosting", "forest", "knn", "svm"])
def test_a_flexible_model_on_few_noisy_rows_overfits(models, rng):
    X = rng.normal(size=(100, 60))
    result = fit(X, 1.5 * X[:, 0] + X[:, 1] + rng.normal(size=100), models)
    assert result.diagnosis.verdict == "overfit"
    last = result.diagnosis.curve[-1]
    assert last.training_loss < 0.7 * last.validation_loss


def test_a_classifier_that_learns_noise_overfits_though_no_remedy_is_proven(rng):
    X = rng.normal(size=(100, 60))
    result = fit(X, X[:, 0] + X[:, 1] + 1.5 * rng.normal(size=100) > 0, "forest")
    assert result.diagnosis.verdict == "overfit"


@pytest.mark.parametrize("noise", [0, 0.1, 1, 5])
def test_the_right_model_is_balanced_however_noisy(noise, rng):
    X = rng.normal(size=(800, 4))
    result = fit(X, X[:, 0] + X[:, 1] + noise * rng.normal(size=800), "linear")
    assert result.diagnosis.verdict == "balanced"
    last = result.diagnosis.curve[-1]
    assert last.validation_loss == pytest.approx(noise**2, abs=4 * last.error + 1e-6)
    assert not result.insights.segments or not noise


@pytest.mark.parametrize("models", ["forest", "knn"])
def test_memorising_alone_is_not_overfitting(models, rng):
    X = rng.normal(size=(2000, 2))
    result = fit(X, np.sign(X).sum(axis=1) + 2 * rng.normal(size=2000), models, folds=2)
    last = result.diagnosis.curve[-1]
    assert last.training_loss < 0.8 * last.validation_loss
    assert result.diagnosis.verdict == "balanced"


def test_pure_noise_is_called_so(rng):
    result = fit(rng.normal(size=(500, 5)), rng.random(500) < 0.3, "linear")
    assert "does not clearly beat the baseline" in result.diagnosis.message
    assert "Do not rely" in result.diagnosis.advice
    assert not result.insights.segments


@pytest.mark.parametrize("models", ["linear", "knn", "bayes"])
def test_a_tiny_table_is_too_small_to_tell(models, rng):
    result = fit(rng.normal(size=(10, 2)), list("aaaaabbbbc"), models)
    assert "too few to tell" in result.diagnosis.message
    assert remedy(result, "more rows").change is None
    json.dumps(
        [dataclasses.asdict(result.diagnosis), dataclasses.asdict(result.insights)], allow_nan=False
    )


def test_every_remedy_is_measured_or_says_why_not(customers):
    results = [
        tenfold.fit(customers, "left", drop="value", models="boosting", folds=2, threads=threads)
        for threads in (1, 2)
    ]
    assert results[0].diagnosis == results[1].diagnosis
    assert results[0].insights == results[1].insights
    remedies = results[0].diagnosis.remedies
    assert [each.treats for each in remedies] == ["variance"] * 3 + ["bias"] * 4
    for each in remedies[:-1]:
        assert each.interval[0] <= each.change <= each.interval[1]
    assert (remedies[-1].change, remedies[-1].interval) == (None, None)
    assert remedies[-1].message.startswith("Not tried")


def test_the_interval_of_a_change_covers_the_truth_with_and_without_groups(rng):
    groups, covered = np.arange(400) // 10, []
    for _ in range(300):
        before = rng.gamma(4, size=400)
        by_row, by_group = rng.gamma(8, 0.1, 400), rng.gamma(8, 0.1, 40)[groups]
        changes = [
            panel_of(400).change(before, before * by_row),
            panel_of(400, groups).change(before, before * by_group),
        ]
        covered.append([change.low < -0.2 < change.high for change in changes])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


def test_the_error_of_a_mean_is_the_textbooks(rng):
    values = rng.random(30)
    assert panel_of(30).error(values) == pytest.approx(stats.sem(values))


def test_effects_misses_and_segments_recover_what_was_planted(rng):
    n = 3000
    size, colour = rng.normal(size=n), rng.choice(["red", "green", "blue"], n)
    y = 2 * size + 3 * (colour == "red") + rng.normal(size=n) * np.where(colour == "blue", 2, 0.5)
    y[123] += 25
    frame = pd.DataFrame({"idle": rng.normal(size=n), "colour": colour, "size": size, "y": y})
    insights = tenfold.fit(frame, "y", models="linear", folds=3, holdout=0).insights
    by_size, by_colour, idle = insights.effects
    assert [each.column for each in insights.effects] == ["size", "colour", "idle"]
    # Shuffling adds twice the variance of the column's term.
    noise = 1.5 + 25**2 / n
    assert by_size.importance == pytest.approx(2 * 4 / noise, abs=3 * by_size.error)
    assert by_colour.importance == pytest.approx(2 * 2 / noise, abs=3 * by_colour.error)
    assert abs(idle.importance) < 0.01
    assert np.polyfit(by_size.values, by_size.responses, 1)[0] == pytest.approx(2, abs=0.1)
    means = dict(zip(by_colour.values, by_colour.responses, strict=True))
    assert means["red"] - means["green"] == pytest.approx(3, abs=0.2)

    worst = insights.misses[0]
    assert float(worst.actual) == pytest.approx(y[123], rel=1e-3)
    assert worst.cells["colour"] == colour[123]
    assert [(each.condition, each.rows) for each in insights.segments] == [
        ("colour is 'blue'", np.sum(colour == "blue"))
    ]


def test_a_memorised_column_has_no_importance(rng):
    X = rng.normal(size=(600, 2))
    effects = fit(X, X[:, 0] + rng.logistic(size=600) / 3 > 0, "forest").insights.effects
    assert effects[0].column == "x0"
    assert effects[0].responses[0] < 0.2 < 0.8 < effects[0].responses[-1]
    assert effects[1].importance < 3 * effects[1].error


def test_of_many_columns_the_ones_that_matter_are_measured(rng):
    X = rng.normal(size=(500, 300))
    insights = fit(X, 3 * X[:, 270] + 2 * X[:, 7] + rng.normal(size=500), "lasso").insights
    assert [each.column for each in insights.effects[:2]] == ["x270", "x7"]
    assert "Of the 300 columns" in insights.method


@pytest.mark.parametrize("kind", ["squared", "heavy", "rare", "grouped"])
def test_no_segment_is_found_in_noise(kind, rng):
    n, n_found = 600, 0
    groups = np.arange(n) // 10 if kind == "grouped" else None
    units = np.arange(n) if groups is None else groups
    for _ in range(40):
        losses = {
            "heavy": rng.standard_t(2, n) ** 2,
            "rare": np.where(rng.random(n) < 0.02, 4, 0.02),
        }.get(kind, rng.normal(size=n) ** 2)[units]
        columns = [number(f"x{j}", rng.normal(size=n)[units]) for j in range(10)]
        labels = Levels(list("abcdefgh"))
        columns.append(Column(Format("c", "category"), rng.integers(-1, 8, n)[units], labels))
        n_found += bool(worst_segments(columns, panel_of(n, groups), losses))
    assert n_found <= 1


def test_a_segment_is_named_once_by_a_condition_that_holds(rng):
    age, income = rng.integers(20, 70, 3000).astype(float), rng.random(3000)
    income[:300] = np.nan
    losses = rng.normal(size=3000) ** 2 * np.where(age >= 60, 5, 1) * np.where(income >= 0, 1, 3)
    columns = [number("age", age), number("months", 12 * age), number("income", income)]
    old, blank = worst_segments(columns, panel_of(3000), losses)
    name, _, cut, *rest = old.condition.split()
    chosen = age * (12 if name == "months" else 1) >= float(cut)
    assert (rest, old.rows) == (["or", "more"], chosen.sum())
    assert old.ratio == pytest.approx(losses[chosen].mean() / losses.mean())
    assert (blank.condition, blank.rows) == ("income is blank", 300)
