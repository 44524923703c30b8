"""Small files that stand for a table too large to hold are refused before it is made."""

import json

import pytest
import xlsxwriter

from tenfold import InputError
from tenfold.core import memory
from tenfold.table.read import read_table


@pytest.fixture(autouse=True)
def one_gigabyte(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)


def test_a_stray_cell_in_a_far_corner(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2])
        sheet.write("XFD1048576", "stray")
    with pytest.raises(InputError, match="a.xlsx.*column XFD and row 1,048,576.*Delete"):
        read_table(tmp_path / "a.xlsx")


def test_objects_that_each_have_their_own_keys(file):
    lines = "\n".join(json.dumps({f"key{row}": 1}) for row in range(20_000))
    with pytest.raises(InputError, match="20,000 rows with 20,000 different keys"):
        read_table(file(lines, "a.jsonl"))


def test_a_number_too_long_for_python(file):
    with pytest.raises(InputError, match="Line 2 of .* is not JSON"):
        read_table(file('{"a": 1}\n{"a": ' + "9" * 5000 + "}", "a.jsonl"))


def test_a_wide_table_of_short_rows(file):
    full = ",".join(f"c{column}" for column in range(20_000)) + "\n"
    with pytest.raises(InputError, match="lines of .*data.csv, with 20,000 columns"):
        read_table(file(full * 20 + "1,2\n" * 200_000))
