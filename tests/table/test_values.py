import datetime as dt

import numpy as np
import pytest

from tenfold import InputError
from tenfold.table.dates import iso_text
from tenfold.table.labels import match_labels
from tenfold.table.options import ReadOptions
from tenfold.table.profile import suspicions
from tenfold.table.read import read_table


@pytest.fixture
def column(file, contents):
    """Reads cells as the column x, and returns its kind, its values and the table."""

    def read(cells, **options):
        lines = (f"{row}\t{cell}\n" for row, cell in enumerate(cells))
        table = read_table(file("row\tx\n" + "".join(lines)), ReadOptions(**options))
        return table.columns["x"].format.kind, contents(table)["x"], table

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "1.234,5", "1.000"], [1.5, 1234.5, 1000]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1 234,5", "1\u202f000", "1'000", "2\xa0000"], [1234.5, 1000, 1000, 2000]),
        (["$5", "$1,200.50", "-$3", "$-4"], [5, 1200.5, -3, -4]),
        (["5 €", "1.200,50 €", "EUR 3"], [5, 1200.5, 3]),
        (["100,-", "1.200,-- €", "-5,-", "Fr. 20.–", "2,50-"], [100, 1200, -5, 20, -2.5]),
        (["12.3%", "-5 %", "100%"], [0.123, -0.05, 1]),
        (["(5)", "($1,200.50)", "−7", "8-", "+2"], [-5, -1200.5, -7, -8, 2]),
        (["1e3", "-.5", "2.5E−2", "inf", "-Infinity"], [1000, -0.5, 0.025, np.inf, -np.inf]),
        (
            ["1", "NA", "n/a", "?", "#DIV/0!", "null", "-", " ", "None", "***", "2"],
            [1, *[None] * 9, 2],
        ),
        (["１２", "3"], [12, 3]),
        (["0", "0.5", "007.5"], [0, 0.5, 7.5]),
        (["12345678", "20240131"], [12345678, 20240131]),
    ],
)
def test_numbers(cells, values, column):
    assert column(cells)[:2] == ("number", values)


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "98765"],
        ["9007199254740993", "9007199254740992"],
        ["1.2.3", "1.10.0", "2.0.1"],
        ["10.0.0.1", "192.168.100.200"],
        ["1-2", "3-4"],
        ["DE", "NA", "FR"],
        ["+", "-"],
        ["None", "Brick", "unknown"],
        ["Na", "Cl"],
        ["09:00-10:00", "22:00-23:00"],
        ["a", "A", "b"] * 5,
        ["1", "2", "3+", "3+"],
    ],
)
def test_labels_stay_as_they_are(cells, column):
    assert column(cells)[:2] == ("category", cells)


def test_the_last_cell_counts_as_much_as_the_first(column):
    assert column(["1.000"] * 30_000 + ["2,5"])[1][0] == 1000
    assert column(["1.000"] * 30_000 + ["2.5"])[1][0] == 1
    assert column(["12"] * 30_000 + ["012"])[0] == "category"


def test_case_and_padding(column):
    assert column(["Paris", " paris ", "PARIS", "Paris", "New  York", "NA"])[1] == ["Paris"] * 4 + [
        "New York",
        None,
    ]
    assert set(column(["Y", "y", "N", "n"] * 9)[1]) == {"Y", "N"}
    assert set(column(["A"] * 30 + ["a", "B"])[1]) == {"A", "B"}
    assert set(column(["a", "A"] * 9, case="fold")[1]) == {"A"}
    assert set(column(["Paris", "paris"], case="keep")[1]) == {"Paris", "paris"}


def test_stray_words_are_reported_by_row(column):
    kind, values, table = column([*"123456789" * 5, "ten", "4", "about 3"])
    assert (kind, values[-3:]) == ("number", [None, 4, None])
    assert "'ten' on line 47" in table.findings[0].message
    assert "'about 3' on line 49" in table.findings[0].message


def test_a_doubtful_mark_follows_the_other_columns_and_is_reported(file, contents):
    for other, expected in (('"1,5"', 25461), ("1.5", 25.461)):
        table = read_table(path := file(f"a,b\n{other},25.461\n"))
        assert contents(table)["b"] == [expected]
        assert "'25.461'" in table.findings[0].message
    assert contents(read_table(path, ReadOptions(decimal=","))) == {"a": [1.5], "b": [25461]}


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%b %d, %Y",
        "%d %B %Y",
        "%Y%m%d",
        "%A, %B %d, %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.%f",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M",
    ],
)
def test_dates(spelling, column):
    moments = [
        dt.datetime(2024, 2, 29, 0, 5),
        dt.datetime(1999, 3, 4, 12, 30),
        dt.datetime(2011, 12, 1, 23, 59),
    ]
    kind, values, _ = column([moment.strftime(spelling) for moment in moments])
    expected = [str(moment if "%M" in spelling else moment.date()) for moment in moments]
    assert (kind, list(map(iso_text, values))) == ("date", expected)


def test_zones_times_and_impossible_dates(column):
    assert iso_text(column(["2024-01-01T01:00+05:30"])[1][0]) == "2023-12-31 19:30:00"
    assert column(["00:30", "1:00 pm"])[:2] == ("date", [1800, 46800])
    _, values, table = column(["2023-01-01"] * 9 + ["2023-02-29"])
    assert values[-1] is None
    assert "line 11" in table.findings[0].message


def test_an_unsettled_date_order_stops_with_the_cell_and_the_option(column, file):
    with pytest.raises(
        InputError, match=r"'01/02/2024' on line 3 .* 2024-02-01 or 2024-01-02.*--date-order dmy"
    ):
        column(["01/01/2024", "01/02/2024"])
    assert iso_text(column(["01/02/2024"], date_order="dmy")[1][0]) == "2024-02-01"
    with pytest.raises(InputError, match="both orders"):
        column(["13/02/2024", "02/13/2024"])
    settled = read_table(file("a,b\n01/02/2024,25/02/2024\n"))
    assert iso_text(settled.columns["a"].values[0]) == "2024-02-01"
    assert list(read_table(file("a,b\n01/02/2024,5\n"), skipped=["a"]).columns) == ["b"]


def test_text_and_many_labels(column):
    assert column([f"the parcel number {i} was late" for i in range(30)])[0] == "text"
    assert column(["New York", "Los Angeles"] * 50)[0] == "category"
    assert column([f"N{i}" for i in range(3000)])[0] == "category"


def test_overrides(column):
    assert column(["007"], kind={"x": "number"})[:2] == ("number", [7])
    assert column(["1", "2"], kind={"X": "category"})[:2] == ("category", ["1", "2"])
    assert iso_text(column(["45292"], kind={"x": "date"})[1][0]) == "2024-01-01"
    assert column(["-999", "3"], blank=["-999"])[1] == [None, 3]
    assert column(["None", "x"], blank=None, join=None, on=None, kind=None)[1] == ["None", "x"]
    assert column(["NA", "x"], not_blank=["NA"])[1] == ["NA", "x"]
    with pytest.raises(InputError, match="Did you mean 'row'"):
        column(["1"], kind={"rwo": "date"})


@pytest.mark.parametrize(
    ("cells", "kinds"),
    [
        ([*range(20, 60), -999, -999], ["placeholder"]),
        ([*range(20, 60), 45_000], ["outliers"]),
        (["London"] * 20 + ["Lodnon", "Paris"], ["alike_labels"]),
        (["New York"] * 9 + ["New-York"] * 9, ["alike_labels"]),
        ([*range(-20, 100)], []),
        (["male", "female"] * 20, []),
    ],
)
def test_what_looks_wrong(cells, kinds, column):
    assert [finding.kind for finding in suspicions(column(cells)[2])] == kinds


def test_repeated_rows_are_noticed_and_kept(file):
    table = read_table(file("a,b\n1,x\n2,y\n1,X\n"))
    assert len(table) == 3
    assert "line 4" in suspicions(table)[0].message


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Jan-24", "2024-01-01"),
        ("Fri Mar  1 10:00:00 2024", "2024-03-01 10:00:00"),
        ("2024-03-01 10:00:00 EST", "2024-03-01 15:00:00"),
        ("01MAR2024:10:00:00", "2024-03-01 10:00:00"),
        ("0001-01-01", "0001-01-01"),
    ],
)
def test_rarer_dates(cell, expected, column):
    assert iso_text(column([cell])[1][0]) == expected


def test_a_short_year_can_come_first(column):
    assert iso_text(column(["24-03-25"], date_order="ymd")[1][0]) == "2024-03-25"


def test_words_among_numbers(column):
    assert column([*range(40), *["<LOD"] * 9])[0] == "number"
    assert column([1, 2, 3] * 60 + ["other"] * 4)[0] == "category"
    kind, _, table = column([*range(40), *"abcdefgh"])
    assert (kind, table.findings[0].kind) == ("category", "mixed_kinds")
    assert column([" $-   ", "$1,200.00"])[1] == [0, 1200]
    assert column(["TRUE", "no"], kind={"x": "number"})[1] == [1, 0]
    assert column(["-999.0", "3.5"], blank=-999)[1] == [None, 3.5]
    assert column(["12345678901234567890", "1.23457E+19"])[0] == "category"
    assert len(set(column(["Y", "Yes", "N", "No"])[1])) == 2


@pytest.mark.parametrize(
    ("labels", "known", "positions"),
    [
        (["TRUE", "n", "1.0"], ["maybe", "no", "yes"], [2, 1, 2]),
        (["7", "2,50"], ["007", "2.5"], [0, 1]),
        (["N", "0", "f"], ["F", "M"], [-1, -1, 0]),
        (["N", "Y"], ["F", "GE", "IBM", "T"], [-1, -1]),
        (["1,000", "2.500"], ["1", "2.5"], [-1, -1]),
    ],
)
def test_a_label_stands_only_for_one_that_means_the_same(labels, known, positions):
    assert match_labels(labels, known)[:-1].tolist() == positions
