import dataclasses
import html
import json
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn import metrics

import tenfold
from tenfold.cli import summary
from tenfold.core.findings import Finding
from tenfold.report import class_charts, plots
from tenfold.report.charts import Axis
from tenfold.report.mistakes import Confusion, slider_stops
from tenfold.report.page import render
from tenfold.workflow.diagnosing.records import Diagnosis, Insights
from tenfold.workflow.options import FitOptions
from tenfold.workflow.reproducing import command_for
from tenfold.workflow.result import percent
from tenfold.workflow.scoring import Outcome


def calibrated(rng, n, **more):
    chance = rng.beta(1, 3, n)
    truth = (rng.random(n) < chance).astype(np.intp)
    return Outcome(truth, np.column_stack([1 - chance, chance]), positive=1, **more)


def scored_on(result, outcome, **more):
    evaluation = dataclasses.replace(result.evaluation, outcome=outcome, **more)
    return dataclasses.replace(result, evaluation=evaluation)


def new_axes():
    return Figure().add_subplot()


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_the_first_screen_holds_the_verdict(request, with_text, name):
    result = request.getfixturevalue(name)
    first = html.unescape(re.sub("</?code>", "", render(result).partition("<nav>")[0]))
    for words in (result.plain_words, result.headline, result.diagnosis.advice, result.range_words):
        assert words in first
    for section in ("scores", "columns", "worst", "remedies", "leaderboard", "table", "reproduce"):
        assert f'id="{section}"' in render(with_text(result, "text"))


def test_the_plain_words_follow_the_job(customers):
    quick = {"drop": "value", "models": "linear", "folds": 2}
    screening = tenfold.fit(customers, "left", min_recall=0.8, **quick)
    assert f"It finds {percent(screening.evaluation.scores['recall'][0])}" in screening.plain_words
    assert screening.evaluation.decision in html.unescape(render(screening)).partition("<nav>")[0]
    ranking = tenfold.fit(customers, "left", metric="precision_at_k", k=10, **quick)
    assert (
        f"10 test rows that it ranks highest, {percent(ranking.test_score)}" in ranking.plain_words
    )


def test_empty_records_leave_no_empty_section(binary):
    bare = dataclasses.replace(binary, insights=Insights(), diagnosis=Diagnosis("balanced", "So."))
    assert not any(name in render(bare) for name in ("#columns", "#worst", "#remedies"))


@pytest.mark.parametrize("n_classes", [30, 1000])
def test_the_page_is_small_for_any_table(multiclass, with_text, rng, n_classes):
    text = "'&" * 2000
    outcome = Outcome(rng.integers(n_classes, size=3000), rng.dirichlet([1] * n_classes, 3000))
    huge = dataclasses.replace(
        with_text(scored_on(multiclass, outcome, labels=[text] * n_classes), text, 500),
        findings=[Finding("kind", [], "noted", text)] * 5000,
        kinds={f"{j}{text}": "number" for j in range(2000)},
        reading=[text] * 100,
        options=FitOptions(target="y", drop=[text] * 500),
    )
    assert len(render(huge).encode()) < 1e6


def test_many_rows_do_not_enlarge_the_page(binary, regression, rng):
    values = Outcome(*rng.normal(size=(2, 200_000)))
    assert len(render(scored_on(regression, values))) < 3e5
    assert len(render(scored_on(binary, calibrated(rng, 200_000)))) < 3e5


@pytest.mark.parametrize("truth", [[0], [1, 1], [0, 1]])
def test_the_fewest_rows(binary, regression, truth):
    classes = Outcome(np.array(truth), np.tile([1.0, 0.0], (len(truth), 1)), positive=1)
    values = Outcome(np.array(truth) * 1e99, np.array(truth) * 1e99)
    page = render(scored_on(binary, classes))
    assert ('id="threshold"' in page) == (truth == [0, 1]) != ("Confusion matrix" in page)
    assert "nan%" not in page + render(scored_on(regression, values))


def test_the_page_needs_no_matplotlib():
    code = "import sys, tenfold.report.page; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=3))
def test_an_axis_holds_its_values_and_tells_its_ticks_apart(values):
    axis = Axis.of_numbers("", values)
    assert all(0 < axis.at(value) < 100 for value in values)
    assert 1 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 7
    for place, text in axis.ticks:
        for sign, plain in {"−": "-", "k": "e3", "M": "e6", "B": "e9"}.items():
            text = text.replace(sign, plain)
        assert abs(float(text) - place) < 0.01 * (axis.high - axis.low)


@pytest.mark.parametrize("n_rows", [50, 50_000])
def test_the_curves_enclose_the_scores(rng, n_rows):
    outcome = calibrated(rng, n_rows, weight=rng.random(n_rows))
    for chart, score in [
        (class_charts.roc, metrics.roc_auc_score),
        (class_charts.precision_recall, metrics.average_precision_score),
    ]:
        curve = chart(outcome).series[1]
        expected = score(*outcome.ranking, sample_weight=outcome.weight)
        assert np.trapezoid(curve.y, curve.x) == pytest.approx(expected, abs=2e-3)


def test_true_probabilities_lie_on_the_diagonal(rng):
    _, whiskers, dots = class_charts.calibration(calibrated(rng, 100_000)).series
    assert len(dots.x) == 10
    np.testing.assert_allclose(dots.y, dots.x, atol=0.04)
    assert np.mean((whiskers.y[::2] < dots.x) & (dots.x < whiskers.y[1::2])) >= 0.8


def test_the_slider_starts_at_the_models_threshold_and_counts_weights(rng):
    outcome = calibrated(rng, 500, weight=rng.random(500), threshold=0.214)
    (positive, scores), (stops, start) = outcome.ranking, slider_stops(outcome)
    assert stops[start]["words"]["threshold"] == "0.214"
    for words in (stop["words"] for stop in stops[::20]):
        flagged = scores >= float(words["threshold"])
        recall = metrics.recall_score(positive, flagged, sample_weight=outcome.weight)
        assert words["recall"] == percent(recall)


def test_the_commonest_confusions_and_the_hardest_classes():
    confusion = Confusion.of(Outcome(np.array([0, 0, 0, 1, 1, 2]), np.eye(3)[[0, 1, 1, 1, 1, 0]]))
    assert confusion.commonest(5) == [(0, 1, 2), (2, 0, 1)]
    assert confusion.hardest(2) == [(2, 1, 0, None), (0, 3, 1 / 3, 1 / 2)]


def test_a_share_is_not_rounded_to_all_or_none():
    shares = [0, 0.0001, 0.25, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "under 0.1%", "25%", "over 99.9%", "100%"]


@pytest.mark.parametrize("name", sorted(plots.__all__))
def test_every_plot_draws_with_markup_in_its_names(marked_up, regression, markup, name):
    for_values = name in ("residuals", "error_histogram", "actual_against_predicted")
    column, ax = [markup] * (name == "effect"), new_axes()
    assert getattr(plots, name)(regression if for_values else marked_up, *column, ax) is ax
    ax.figure.draw_without_rendering()
    assert ax.has_data()


def test_a_plot_that_does_not_suit_is_refused(binary, regression):
    with pytest.raises(tenfold.InputError, match="see residuals"):
        plots.roc(regression)
    with pytest.raises(tenfold.InputError, match="for regression"):
        plots.residuals(binary)
    with pytest.raises(tenfold.InputError, match="not 'height'"):
        plots.effect(binary, "height")


@pytest.mark.skipif(sys.platform == "win32", reason="quotes for a POSIX shell")
def test_the_command_holds_what_is_not_a_default():
    options = FitOptions(
        target="it's",
        separator="tab",
        kind={"zip": "category"},
        drop=["a b", "c"],
        threads=2,
        positive=True,
        models="linear,tree",
        simple=True,
        image="2x3",
        test="b.csv",
    )
    assert shlex.split(command_for(["a.csv"], options)) == [
        *("tenfold", "fit", "a.csv", "--target", "it's", "--separator", "tab"),
        *("--kind", "zip=category", "--drop", "a b", "--drop", "c", "--positive", "True"),
        *("--test", "b.csv", "--models", "linear,tree", "--simple", "--image", "2x3"),
    ]


def test_a_frame_gets_a_call_that_repeats_the_run(binary, customers):
    again = eval(binary.command, {"tenfold": tenfold, "data": customers})
    assert again.evaluation.scores == binary.evaluation.scores
    options = FitOptions(target="y", test=pd.DataFrame({"y": [1, 2]}))
    assert command_for(["a.csv"], options) == "tenfold.fit('a.csv', target='y', test=test_rows)"


def test_the_summary_leads_with_the_verdict(binary, with_text, capsys):
    result = with_text(scored_on(binary, binary.evaluation.outcome, decision="From 0.3."), "age")
    summary.show(dataclasses.replace(result, folder=tenfold.core.outputs.RUNS), as_json=False)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == [result.headline, result.plain_words]
    assert {"Decision   From 0.3.", "Next       age"} <= set(lines)
    summary.show(result, as_json=True)
    content = json.loads(capsys.readouterr().out)
    assert content["insights"]["effects"][0]["column"] == "age"
    assert (content["threshold"], content["command"]) == (binary.model.threshold, binary.command)
