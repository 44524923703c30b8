import gzip
import json

import pytest

from tenfold import InputError
from tenfold.table import sources
from tenfold.table.dates import iso_text
from tenfold.table.options import ReadOptions
from tenfold.table.read import read_table
from tenfold.table.types import Names

ROWS = "Ann,31,1.5\nBob,45,2.25\nCé,28,3\n"
CLEAN = "name,age,score\n" + ROWS
EXPECTED = {"name": ["Ann", "Bob", "Cé"], "age": [31, 45, 28], "score": [1.5, 2.25, 3]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.rstrip(),
        *(CLEAN.replace(",", mark) for mark in ";\t|"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=:\n" + CLEAN.replace(",", ":"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        *(
            CLEAN.replace("\n", ending)
            for ending in ("\r\n", "\r", ",\n", ",,\n", "\n\n", "\n,,\n")
        ),
        "name,age,score\n" + ROWS.replace("\n", ",\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ",,"),
        "," + CLEAN.replace("\n", "\n,"),
        CLEAN.replace("Ann", ' "Ann" ').replace("31", '"31"'),
        gzip.compress(CLEAN.encode(), mtime=0),
        "Staff list\n\n" + CLEAN,
        "Staff list,,\nExported:,2024-01-01,\n,,\n" + CLEAN,
        "Staff, by age, 2024\n" + CLEAN,
        "# one, two, three, four, five\n" + CLEAN,
        "name,age,score\n,years,points\n" + ROWS,
        CLEAN + "\nSource: a survey, 2024\n",
        CLEAN + "Note: ages are in years,,\n",
        CLEAN + "Total,104,6.75\n",
        "```csv\n" + CLEAN + "```\n",
        CLEAN.replace("Bob", "name,age,score\nBob"),
    ],
)
def test_every_way_of_saving_gives_the_same_table(content, file, contents):
    assert contents(read_table(file(content))) == EXPECTED


def test_rows_that_are_left_out_are_counted(file):
    table = read_table(
        file("Title\n" + CLEAN.replace("Bob", ",,\n\nBob") + "Dan,7\n\nSource: a survey\n")
    )
    messages = " ".join(finding.message for finding in table.findings)
    for part in (
        "1 line above",
        "2 rows with no content, left out (line 4, 5)",
        "fewer than 3 cells",
        "from line 10",
    ):
        assert part in messages
    assert [table.where(row).split(" of ")[0] for row in range(4)] == [
        "line 3",
        "line 6",
        "line 7",
        "line 8",
    ]


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        (ROWS, ["column_1", "column_2", "column_3"], 3),
        ("1,2\n3,5\n", ["column_1", "column_2"], 2),
        ("x,s\nx,y\nb,s\nb,y\n", ["column_1", "column_2"], 4),
        ("cap,skin\nx,y\nb,s\n", ["cap", "skin"], 2),
        ("country,2019,2020\nPeru,5,8\nFiji,3,1\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n0.5,7,3\n0.1,9,4\n", ["0", "1", "2"], 2),
        (",a\n0,5\n1,7\n", ["column_1", "a"], 2),
        (' a ,a,,"b\nc",a_2\n1,2,3,4,5\n', ["a", "a_2_", "column_3", "b c", "a_2"], 1),
        ('"x","y"\n"1",5,6\n"2",7,8\n', ["column_1", "x", "y"], 2),
        ("^a.*$,*\n1,2\n", ["^a.*$", "*"], 1),
        ("price\n1,5\n2,25\n", ["price"], 2),
        ("name,age,x\nAnn,3,1\nJohn Smith,,\n", ["name", "age", "x"], 2),
    ],
)
def test_headers_and_names(content, names, n_rows, file):
    table = read_table(file(content))
    assert (list(table.columns), len(table)) == (names, n_rows)


def test_quotes(file, contents):
    table = read_table(file('a,b\n5" nail,1\n"x, ""y""\nz",2\n7" nail,3\n"Big" Joe,4\n'))
    assert contents(table) == {
        "a": ['5" nail', 'x, "y" z', '7" nail', '"Big" Joe'],
        "b": [1, 2, 3, 4],
    }
    assert table.where(2).startswith("line 5 ")


@pytest.mark.parametrize("label", ["彼敞哩钵" * 9, "€", "ÿþ", "👩‍🎨"])
def test_utf8_is_never_taken_for_another_encoding(label, file, contents):
    assert contents(read_table(file("a,b\n" + "x,1\n" * 70_000 + f"{label},2\n")))["a"][-1] == label


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (",,\n,,\n", "no rows"),
        ("a,b\n", "header but no rows"),
        (CLEAN + "Dan,1,2,3\n" + ROWS, "line 5 of .* has 4 cells"),
        (CLEAN + ROWS * 200 + "Dan,1,2,3\n", "line 605 of .* has 4 cells"),
        ("id,price\n1,2,50\n2,3,75\n3,1,20\n", "line 2 of .* has 3 cells"),
        (CLEAN + '"Dan,1,2\n' + ROWS, "line 5 .* not closed"),
        (CLEAN + '"Dan,1,2\n"Eve",3,4\n', "line 5 .* not closed"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(CLEAN.encode() * 50, mtime=0)[:-20], "cut short"),
        (b"PK\x03\x04junk", "damaged"),
        (b"PAR1junk", "damaged"),
        ('{"a": 1}\n{"a": }\n', "Line 2 .* not JSON"),
        (json.dumps({"a": [1, 2]}, indent=2), "one JSON document"),
        (json.dumps([["a", "b"], [1, 2]], indent=1), "rows are lists"),
        ("<TABLE>\n<tr><td>1,5</td></tr>\n</TABLE>", "web page"),
        ('<?xml version="1.0"?>\n<Workbook/>'.encode("utf-16"), "web page or XML"),
        ((",".join(["1"] * 100_001) + "\n") * 3, "100,001 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(content, message, file):
    with pytest.raises(InputError, match=message):
        read_table(file(content))


def test_a_file_that_would_expand_past_memory_is_refused(file, monkeypatch):
    path = file(gzip.compress(b"1,2\n" * 10**6) * 500)
    monkeypatch.setattr(sources, "available_bytes", lambda: 2e9)
    with pytest.raises(InputError, match="expands to about .* 2.0 GB of memory is free"):
        read_table(path)


def test_every_guess_at_the_layout_can_be_overruled(file, contents):
    path = file("я;б\n1;2\nTotal;3\nend;4\n".encode("cp1251"))
    options = ReadOptions(encoding="cp1251", separator=";", header_row=0, footer_rows=1)
    assert contents(read_table(path, options))["column_1"] == ["я", "1", "Total"]
    assert list(read_table(file("a,b\n1,2\n3,4\n"), ReadOptions(header_row=2)).columns) == [
        "1",
        "2",
    ]


def test_the_awkward_files(public_data, contents):
    for entry in json.loads((public_data / "awkward" / "expected.json").read_text()):
        table = read_table(public_data / "awkward" / entry["file"])
        assert len(table) == entry["rows"]
        for column, facts in zip(table.columns.values(), entry["columns"], strict=True):
            assert column.format.kind in (facts["kind"], *facts.get("also_acceptable", ()))
            assert column.name == facts["name"] or not entry["header"]
            if facts["name"] in entry["first_row_values"]:
                first = contents(table)[column.name][0]
                first = iso_text(first) if column.format.kind == "date" else first
                assert first == entry["first_row_values"][facts["name"]]


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        ("text,y\n" + "".join(f"this film was good {i},\n" for i in range(100)), 100),
        (
            "text,y\nfine,1\nbad,0\n"
            + "so so,1\n" * 20
            + "".join(f"film number {i}\n" for i in range(9)),
            31,
        ),
        ("c,x\na,pending\nb,2\nb,3\n", 3),
        ("x,c\n2,b\n3,a\npending,\n", 3),
        ("firm,x\nShell,10\nBP,12\nExxon,14\nTotal,11\n", 4),
        (CLEAN + "Total (all),104,6.75\nAverage,34.7,2.25\n", 3),
        ("a,b\n" + "".join(f"x{i},{i}\n" for i in range(20)) + "\n,190\n", 20),
        ("country,1/22/20,1/23/20\nPeru,5,8\nFiji,3,1\n", 2),
        ("id,400.5,401.5,402.5,y\n1,0.3,0.2,0.5,a\n2,0.1,0.7,0.2,b\n", 2),
        (("\ufeff" + CLEAN) * 2, 6),
    ],
    ids=range(10),
)
def test_rows_of_data_are_told_from_the_rest(content, n_rows, file):
    table = read_table(file(content))
    assert len(table) == n_rows
    assert "column_1" not in table.columns


def test_a_name_in_single_quotes_is_found_without_them():
    assert Names(["'age'", "'vote'"]).find("Vote") == "'vote'"


@pytest.mark.parametrize("cells", [(31, 44, 50, 20), ("old", "new", "old", "new")])
def test_a_label_given_as_the_target_does_not_make_its_row_the_header(cells, file):
    rows = "{},stay\n{},churn\n{},churn\n{},stay\n".format(*cells)
    table = read_table(file("age,status\n" + rows * 3), target="churn")
    assert (list(table.columns), len(table)) == (["age", "status"], 12)
