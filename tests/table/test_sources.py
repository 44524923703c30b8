import datetime as dt
import decimal
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from tenfold import InputError
from tenfold.table import decoding
from tenfold.table.options import ReadOptions
from tenfold.table.read import Rereader, read_table
from tenfold.table.write import beside_input, cleaned, write_rows

DAY = 86400.0


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


def test_a_workbook_gives_its_first_table_with_exact_values(tmp_path, contents):
    rows = [[1.5e-12 * i, "007", dt.date(1970, 1, 2), True, 25.461, "1,5"] for i in range(1500)]
    rows[-1][0] = "lost"
    data = [
        [],
        ["Title"],
        [],
        ["x", "code", "day", "ok", "y", "z"],
        *rows,
        [],
        ["Source: a survey"],
    ]
    path = workbook(
        tmp_path / "a.xlsx", cover=[["Report"], ["By", "us"]], data=data, other=[["q", "r"], [1, 2]]
    )
    table = read_table(path)
    assert [values[1] for values in contents(table).values()] == [
        1.5e-12,
        "007",
        DAY,
        "true",
        25.461,
        1.5,
    ]
    assert any("'lost' on row 1,504" in finding.message for finding in table.findings)
    for sheet in ("Other", 3):
        assert contents(read_table(path, ReadOptions(sheet=sheet))) == {"q": [1], "r": [2]}
    with pytest.raises(InputError, match="Did you mean 'data'"):
        read_table(path, ReadOptions(sheet="dta"))


def test_frames_parquet_and_json_agree(tmp_path, contents):
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None], "Int64"),
            "f": pd.array([None, 2.5], "Float64"),
            "ok": pd.array([True, None], "boolean"),
            "s": pd.array(["x", None], "string"),
            "c": pd.Categorical(["u", None]),
            "t": pd.to_datetime(["1970-01-02 01:00", None]).tz_localize("Etc/GMT-1"),
            "id": pd.array([2**60 + 1, None], "Int64"),
        }
    )
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True, date_format="iso")
    expected = {
        "n": [1, None], "f": [None, 2.5], "ok": ["true", None], "s": ["x", None], "c": ["u", None],
        "t": [DAY, None], "id": [str(2**60 + 1), None],
    }  # fmt: skip
    arrow = frame.copy().convert_dtypes(dtype_backend="pyarrow")
    for source in (
        frame,
        arrow,
        pl.from_pandas(frame),
        tmp_path / "a.parquet",
        tmp_path / "a.jsonl",
    ):
        assert contents(read_table(source)) == expected


def test_odd_frames(contents, file):
    frame = pd.DataFrame(
        [[1, "2", decimal.Decimal("1.5"), dt.timedelta(minutes=1)]], columns=[0, "a", "a", "d"]
    )
    assert contents(read_table(frame)) == {"0": [1], "a": [2], "a_2": [1.5], "d": [60]}
    nested = file('{"a": {"b": 1}, "c": NaN}\n\n{"c": "2,5"}\n')
    assert contents(read_table(nested)) == {"a.b": [1, None], "c": [None, 2.5]}
    with pytest.raises(InputError, match="ndarray"):
        read_table(np.ones((2, 2)))


def test_files_stack_by_name(file, tmp_path, contents):
    file("a,b\n1,x\n", "part1.csv")
    file("B;A;c\ny;2,5;7\n", "part2.csv")
    table = read_table(str(tmp_path / "part*.csv"))
    assert contents(table) == {"a": [1, 2.5], "b": ["x", "y"], "c": [None, 7]}
    assert table.where(1) == f"line 2 of {tmp_path / 'part2.csv'}"
    assert "lacks 'c'" in table.findings[0].message


def test_a_join_never_changes_the_main_rows(file, contents):
    main = file("id,size\n007,1\n8,2\n9,3\n,4\n007,5\n")
    one = file("id,size,city\n7,10,Oslo\n8,20,Rome\n99,0,Lima\n", "people.csv")
    many = file("who,paid,item\n7,1,a\n7,5,b\n7,,b\n9,4,c\n", "orders.csv")
    table = read_table(main, ReadOptions(join=[one, many], on=["id", "id=who"]))
    assert contents(table) == {
        "id": ["007", "8", "9", None, "007"],
        "size": [1, 2, 3, 4, 5],
        "people.size": [10, 20, None, None, 10],
        "city": ["Oslo", "Rome", None, None, "Oslo"],
        "orders.count": [3, 0, 1, 0, 3],
        "orders.paid.mean": [3, None, 4, None, 3],
        "orders.paid.min": [1, None, 4, None, 1],
        "orders.paid.max": [5, None, 4, None, 5],
        "orders.item.commonest": ["b", None, "c", None, "b"],
    }
    assert any("2 of 5 rows found no 'id'" in finding.message for finding in table.findings)
    with pytest.raises(InputError, match="No 'size' in .* matches"):
        read_table(main, ReadOptions(join=one, on="size=id"))


def test_a_join_does_not_bring_a_copy_of_the_target(file):
    options = ReadOptions(join=file("id,y,z\n1,0,5\n", "other.csv"), on="id")
    assert list(read_table(file("id,y\n1,0\n"), options, target="y").columns) == ["id", "y", "z"]


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        ("a;b\n1.234,5;25/03/2024\n", "a;b\n1.234;01/02/1970\n", [1234, 31 * DAY]),
        ("a;b\n1.234,5;25/03/2024\n", "a,b\n1.25,01/13/1970\n", [1.25, 12 * DAY]),
        ("a,b\n1.5,2.5\n", "a;b\n1,234;2,5\n", [1.234, 2.5]),
        ("a,b\n1.5,2.5\n", "a;b\n1,234;2\n", [1.234, 2]),
        ("a,b\n01,DE\n02,FR\n03,NA\n", "b,a\nNA,1\n", ["1", "NA"]),
        ("1,x\n2.5,y\n3,x\n", "4,y\n", [4, "y"]),
    ],
)
def test_one_new_row_is_read_as_remembered_unless_it_contradicts(
    training, new, expected, file, contents
):
    formats = [column.format for column in read_table(file(training)).columns.values()]
    table = Rereader(formats, [], ReadOptions()).whole(file(new))
    assert [values[0] for values in contents(table).values()] == expected


def test_a_late_cell_settles_the_early_batches(file, monkeypatch):
    formats = [column.format for column in read_table(file("a,b\n03/25/2024,1\n")).columns.values()]
    monkeypatch.setattr(decoding, "CHUNK", 4000)
    batches = list(
        Rereader(formats, [], ReadOptions()).batches(
            file("a,b\n" + "01/02/1970,1\n" * 2000 + "25/02/1970,1\n")
        )
    )
    assert len(batches) > 3
    assert batches[0].columns["a"].values[0] == 31 * DAY


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx"])
def test_a_cleaned_table_reads_back(suffix, file, tmp_path, contents):
    table = read_table(
        file("n;code;day;id;t\n1.234,5;007;25.03.2024;12345678901234567890;x y\n;010;;2;\n")
    )
    write_rows([cleaned(table)], tmp_path / f"clean{suffix}")
    assert contents(read_table(tmp_path / f"clean{suffix}")) == contents(table)


def test_text_cannot_run_as_a_formula(file, tmp_path):
    risky, safe = (
        ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =x", "{=1}"],
        ["-1", "-1.5e3", "+7", "-5%", "-", "a=b"],
    )
    table = read_table(file("=name\tn\n" + "".join(f"{cell}\t1\n" for cell in risky + safe)))
    rows = beside_input(table, {"prediction": ["=2"] * len(table)})
    write_rows([rows], tmp_path / "out.csv")
    out = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    assert out["'=name"].to_list() == [f"'{cell}" for cell in risky[:-1]] + ["{=1}", *safe]
    assert set(out["prediction"]) == {"'=2"}
    write_rows([rows], tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet
    assert "=1+1" in sheet


def test_keys_that_differ_by_case_stay_apart(file, contents):
    other = file("id,z\naXb,1\nAxB,2\nqrs,3\n", "other.csv")
    table = read_table(file("id,y\nAxB,0\naXb,0\nQRS,0\n"), ReadOptions(join=other, on="id"))
    assert contents(table)["z"] == [2, 1, 3]


def test_each_stacked_file_has_its_own_formats(file, contents):
    parts = ["x,d\n1.5,13/01/1970\n1.125,01/02/1970\n", "x;d\n1,125;01/02/1970\n2,5;01/13/1970\n"]
    table = read_table([file(part, f"{i}.csv") for i, part in enumerate(parts)])
    assert contents(table) == {
        "x": [1.5, 1.125, 1.125, 2.5],
        "d": [12 * DAY, 31 * DAY, DAY, 12 * DAY],
    }


def test_joins_keep_odd_keys_and_each_others_columns(contents):
    main = {"id": ["1.1", "1.10", "12A", *"345678"]}
    others = [pd.DataFrame({"id": main["id"] * 2, "z": np.arange(18) % 9 * n}) for n in (1, 10)]
    table = contents(read_table(main, ReadOptions(join=others, on="id")))
    assert (table["joined.z.max"][:3], table["joined_2.z.max"][:3]) == ([0, 1, 2], [0, 10, 20])


def test_a_workbooks_times_and_hidden_sheets(tmp_path, contents):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        hidden, sheet = book.add_worksheet(), book.add_worksheet()
        for row in range(12):
            hidden.write_row(row, 0, [1, 2, 3])
        sheet.write_row(0, 0, ["t", "n"])
        sheet.write_datetime(1, 0, dt.time(1, 30), book.add_format({"num_format": "h:mm"}))
        sheet.write(1, 1, 5)
        sheet.activate()
        hidden.hide()
    assert contents(read_table(tmp_path / "a.xlsx")) == {"t": [5400], "n": [5]}


def test_a_percentage_without_its_sign_is_pointed_out(file):
    formats = [read_table(file("p\n50%\n")).columns["p"].format]
    reader = Rereader(formats, [], ReadOptions())
    assert not reader.whole(file("p\n0.5\n")).findings
    assert "counts as 5000%" in reader.whole(file("p\n50\n")).findings[0].message


def test_an_empty_column_without_a_name_does_not_shift_the_others(file, contents):
    assert list(read_table(file("1,,3\n2,,5\n")).columns) == ["column_1", "column_3"]
    formats = [column.format for column in read_table(file("1,5,3\n2,7,4\n")).columns.values()]
    table = Rereader(formats, [], ReadOptions()).whole(file("7,,30,1\n"))
    assert contents(table) == {"column_1": [7], "column_2": [None], "column_3": [30]}


def test_years_that_come_first_are_remembered_and_settle_no_other_order(file, contents):
    text = "a,b\n70/01/02,01/02/1970\n70/01/03,13/01/1970\n"
    table = read_table(file(text), ReadOptions(date_order="ymd"))
    assert contents(table) == {"a": [DAY, 2 * DAY], "b": [31 * DAY, 12 * DAY]}
    reader = Rereader([table.columns["a"].format], [], ReadOptions())
    parts = [file(text, name) for name in ("1.csv", "2.csv")]
    assert contents(reader.whole(parts)) == {"a": [DAY, 2 * DAY] * 2}


def test_a_dict_of_arrays_keeps_their_types(contents):
    table = read_table({"x": np.array([1.125]), "n": np.array([3]), "price": ["1,5"]})
    assert contents(table) == {"x": [1.125], "n": [3], "price": [1.5]}
    assert table.columns["n"].format.stored_as == "number"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        *(({"a": [1, 2], "b": b}, "'a' has 2 values. Give 'b' a list") for b in ([1], 3, "xy")),
        (pd.DataFrame({"a": [1, 2]}).to_dict(), "dict of dicts"),
    ],
)
def test_a_dict_that_is_no_table_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)


def test_a_frame_among_files_is_not_passed_over(file):
    path, frame = file("a\n1\n"), pd.DataFrame({"a": [2]})
    assert len(read_table((frame, frame))) == 2
    with pytest.raises(InputError, match="only files, or only frames"):
        read_table([path, frame])


def test_odd_names_of_files(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(read_table(file("a\n1\n", "~$data.csv").name)) == 1
    with pytest.raises(InputError, match="name is empty"):
        read_table("")


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
def test_a_thousands_dot_is_not_written_out_as_a_decimal_one(suffix, file, tmp_path):
    table = read_table(file("a;b;c\n1.234;1.234;1.234\n12.500;1.234,5;0.5\n"))
    write_rows([beside_input(table, {})], path := tmp_path / f"out{suffix}")
    out = (pl.read_parquet if suffix == ".parquet" else pl.read_excel)(path)
    assert out.rows() == [("1.234", "1.234", 1.234), ("12.500", "1.234,5", 0.5)]


def test_a_workbooks_own_numbers_never_take_a_thousands_dot(tmp_path, contents):
    rows = [["a", "b", "c"], [1.125, "1.125", 1.125], [2.5, "2.500", "1,5"]]
    path = workbook(tmp_path / "a.xlsx", data=rows)
    assert contents(read_table(path))["c"] == [1.125, 1.5]
    table = read_table(path, ReadOptions(decimal=","))
    assert contents(table) == {"a": [1.125, 2.5], "b": [1125, 2500], "c": [1.125, 1.5]}


@pytest.mark.parametrize("text", ['{"a": "é"}\n{"a": "b"}\n', ' [{"a": "é"},\n{"a": "b"}]'])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "cp850"])
def test_json_is_decoded_as_other_text_is(text, encoding, file, contents):
    options = ReadOptions(encoding=encoding if encoding == "cp850" else None)
    assert contents(read_table(file(text.encode(encoding)), options)) == {"a": ["é", "b"]}
