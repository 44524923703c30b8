"""Random tables, written in random dialects, come back as they were."""

import csv
import datetime as dt
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenfold import InputError, thread_limit
from tenfold.table import decoding, records
from tenfold.table.options import ReadOptions
from tenfold.table.read import Rereader, read_table

WORDS = ["red", "dark blue", "café", "a,b", "x;y", 'say "hi"', "p|q", "two\nlines", '5" nail']
VALUES = {
    "number": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "whole": st.integers(-5000, 5000),
    "category": st.sampled_from(WORDS),
    "code": st.integers(0, 999).map("{:05}".format),
    "date": st.dates(dt.date(1970, 1, 1), dt.date(2060, 1, 1)),
}
dialects = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([".", ".,", ",", ",.", ", ", ".'"]),
        "money": st.sampled_from(["{}", "${}", "{} €"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y"]),
        "blank": st.sampled_from(["", "NA", "#N/A", "?"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "title": st.sampled_from([[], [["Yearly report"], []]]),
        "footer": st.sampled_from([[], [[], ["Source: our own records"]]]),
        "trailing": st.sampled_from([[], [""]]),
        "gzip": st.booleans(),
    }
)


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=5))
    # The first row settles the order of dates, and the last column keeps a row from being empty.
    first = [dt.date(2001, 3, 25) if kind == "date" else draw(VALUES[kind]) for kind in kinds]
    rest = draw(
        st.lists(st.tuples(*(st.none() | VALUES[kind] for kind in kinds)), min_size=2, max_size=25)
    )
    return [*kinds, "whole"], [[*row, 7 * number] for number, row in enumerate([first, *rest])]


def written(kinds, rows, dialect):
    def cell(kind, value):
        if value is None:
            return dialect["blank"]
        if kind == "number":
            marks = {ord("."): dialect["marks"][0], ord(","): dialect["marks"][1:]}
            return dialect["money"].format(f"{value:,.2f}".translate(marks))
        return value.strftime(dialect["date"]) if kind == "date" else str(value)

    lines = [
        [f"{kind} {i}" for i, kind in enumerate(kinds)],
        *(list(map(cell, kinds, row)) for row in rows),
    ]
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=dialect["separator"], quoting=dialect["quoting"], lineterminator="\n"
    )
    writer.writerows(
        [*dialect["title"], *(line + dialect["trailing"] for line in lines), *dialect["footer"]]
    )
    content = text.getvalue().replace("\n", dialect["newline"]).encode(dialect["encoding"])
    return gzip.compress(content, mtime=0) if dialect["gzip"] else content


def expected(kinds, rows):
    def value(kind, cell):
        if kind == "date" and cell is not None:
            return (cell - dt.date(1970, 1, 1)).days * 86400
        return cell.replace("\n", " ") if isinstance(cell, str) else cell

    return {f"{kind} {i}": [value(kind, row[i]) for row in rows] for i, kind in enumerate(kinds)}


@settings(max_examples=250)
@given(tables(), dialects)
def test_any_table_in_any_dialect(file, contents, table, dialect):
    assert contents(read_table(file(written(*table, dialect)))) == expected(*table)


@given(tables(), dialects, dialects)
def test_remembered_formats_read_another_dialect(file, contents, table, first, second):
    formats = [
        column.format for column in read_table(file(written(*table, first))).columns.values()
    ]
    again = Rereader(formats, [], ReadOptions()).whole(file(written(*table, second)))
    assert contents(again) == expected(*table)


@settings(max_examples=25)
@given(tables(), dialects)
def test_cuts_between_threads_and_batches_change_nothing(file, contents, table, dialect):
    kinds, rows = table[0], table[1] * 40
    path = file(written(kinds, rows, dialect))
    with pytest.MonkeyPatch.context() as patch, thread_limit(3):
        patch.setattr(records, "_BYTES_WORTH_A_THREAD", 50)
        patch.setattr(records, "_ROWS_WORTH_CODES", 50)
        patch.setattr(decoding, "CHUNK", 2000)
        whole = read_table(path)
        reader = Rereader([column.format for column in whole.columns.values()], [], ReadOptions())
        batches = list(reader.batches(path))
    assert contents(whole) == expected(kinds, rows)
    for name, values in contents(whole).items():
        assert [value for batch in batches for value in contents(batch)[name]] == values
    assert batches[-1].where(len(batches[-1]) - 1) == whole.where(len(whole) - 1)


@settings(max_examples=300)
@given(st.text('ab1.,;"\n \t-', max_size=60) | st.binary(max_size=40))
def test_any_bytes_give_a_table_or_a_plain_refusal(file, content):
    try:
        table = read_table(file(content))
    except InputError as error:
        assert "data.csv" in str(error)  # noqa: PT017
    else:
        assert len(table) > 0
        assert all(len(column.values) == len(table) for column in table.columns.values())
