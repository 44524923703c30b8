import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenfold.core.shards import Shards
from tenfold.workflow.encoding import TableEncoder
from tenfold.workflow.sampling import sample_rows
from tests.encoded_tables import (
    SOFT,
    STANDARD,
    STYLES,
    TREES,
    check_shards,
    cut_up,
    example,
    table_of,
)

SPLITS = ["random", "group", "time", "group and time"]


def check_cuts(cells, training, cuts):
    edges = [0, *sorted(cuts), len(training.y)]
    return check_shards(Shards(cut_up(cells, edges)), np.diff(edges).tolist(), cells, training)


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=8)
@given(
    cuts=st.sets(st.integers(1, 399), min_size=1, max_size=5),
    n_classes=st.sampled_from([0, 2, 4]),
    split=st.sampled_from(SPLITS),
    weighted=st.booleans(),
)
def test_shards_are_encoded_as_the_whole_table_is(style, cuts, n_classes, split, weighted):
    check_cuts(*example(400, STYLES[style], n_classes, split, weighted), cuts)


def test_a_key_recurs_even_if_no_shard_has_it_twice():
    cells, training = example(400, STYLES["combinations"])
    encoder, _ = check_cuts(cells, training, range(4, 400, 4))
    till = encoder.expansion.transformer.combinations[0]
    assert till.columns == (1, 1)
    assert len(till.keys) == np.count_nonzero(np.bincount(cells["till"][1]) > 1)


def test_a_long_table_is_sampled_alike_and_a_rare_number_still_has_a_fill():
    cells, training = example(21_000, SOFT._replace(expansion="spline"))
    rare = np.full(21_000, np.nan)
    rare[np.setdiff1d(np.arange(21_000), sample_rows(21_000, 20_000))[[0, -1]]] = 4, 8
    cells = {"size": cells["size"], "rare": ("number", list(rare))}
    encoder, _ = check_cuts(cells, training, [1, 9000])
    assert encoder.encoders["rare"].fill == 6
    assert encoder.encoders["size"].fill == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("style", [TREES, STANDARD])
@pytest.mark.parametrize("n_rows", [1, 2, 7])
def test_shards_of_one_row(style, n_rows):
    check_cuts(*example(n_rows, style), range(1, n_rows))


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("name", ["shop", "note"])
def test_effects_come_from_the_rows_that_a_fold_trains_on(name, split):
    cells, training = example(400, TREES, split=split, weighted=True)
    table, y, weight = table_of({name: cells[name]}), training.y, training.weight
    encoder, encoded = TableEncoder.learn(list(table.columns.values()), training)
    if name == "shop":
        shops = cells[name][1]
        held = [{shop if shops.count(shop) > 1 else None} for shop in shops]
    else:
        notes = [set((note or "").strip("!").split()) for note in cells[name][1]]
        held = [{w for w in note if sum(w in each for each in notes) >= 3} for note in notes]
    has = np.array([[each in row for each in set().union(*held)] for row in held], float)

    def effects(train):
        gaps = y[train] - np.average(y[train], weights=weight[train])
        return has @ ((gaps * weight[train]) @ has[train] / (weight[train] @ has[train] + 20))

    expected, feature = np.zeros(400), int(name == "note")
    for train, test in training.splitter.folds(5):
        expected[test] = effects(train)[test]
    np.testing.assert_allclose(encoded.X[:, feature], expected, atol=1e-10)
    np.testing.assert_allclose(encoder.encode(table)[:, feature], effects(slice(None)), atol=1e-10)
