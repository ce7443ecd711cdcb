import datetime as dt
import gzip
import hashlib
import subprocess
import sys

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from mutatis.errors import InputError
from mutatis.files import _source, read_table

CLEAN = "sex,age,pay\nFemale,30,1.5\nMale,41,20.25\nFemale,52,3.5\n"
VALUES = {"sex": ["Female", "Male", "Female"], "age": [30, 41, 52], "pay": [1.5, 20.25, 3.5]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture
def column(read):
    def column(cells, **options):
        rows = "".join(f"{i};{cell}\n" for i, cell in enumerate(cells.split("|")))
        return read("n;x\n" + rows, **options).frame["x"]

    return column


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(",", ", "),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "Staff\n" + CLEAN,
        "Staff,,\n,,\n" + CLEAN,
        "Exported,2024-01-01\nBy,HR\n\n" + CLEAN,
        "Person,Person,Job\n" + CLEAN,
        "Person,,Job\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("pay\n", "pay\n,years,EUR\n"),
        CLEAN.replace("Male", "sex,age,pay\nMale"),
        CLEAN + "Total,,25.25\n",
        CLEAN + "\0\n\u200b\n",
        CLEAN.replace("Male", "Subtotal,30,1.5\nMale") + "Subtotal,93,23.75\nGrand Total,,25.25\n",
        CLEAN.replace("Male", "Female Total,30,1.5\nMale"),
        CLEAN.replace("Male", "Total,,1.5\nMale") + "Total,,23.75\n",
        CLEAN + "\nSource: payroll\n",
    ],
)
def test_layouts_give_the_clean_table(read, content):
    pd.testing.assert_frame_equal(read(content).frame, pd.DataFrame(VALUES))


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ("a,b\n1,x;y;z;w\n2,v\n", {"a": [1, 2], "b": ["x;y;z;w", "v"]}),
        ("a;b\n1;x, y, z\n2;u, v, w\n", {"a": [1, 2], "b": ["x, y, z", "u, v, w"]}),
        ("a;b\n1.234;0,5\n2;1\n", {"a": [1234, 2], "b": [0.5, 1]}),
        ('a,b\n1.234,"2,000"\n', {"a": [1.234], "b": [2000]}),
        (",a\n0,x\n1,y\n", {"column_1": [0, 1], "a": ["x", "y"]}),
        ("a,b\n1,x\ty;z\n2,u\n3,v\n", {"a": [1, 2, 3], "b": ["x y;z", "u", "v"]}),
        ("a\n1\n2\n", {"a": [1, 2]}),
        ("a,b\nx,1\nTotal,1\nx,3\n", {"a": ["x", "Total", "x"], "b": [1, 1, 3]}),
        ("a,b\nTotal,1\nPart,2\nTotal,3\n", {"a": ["Total", "Part", "Total"], "b": [1, 2, 3]}),
    ],
)
def test_small_tables(read, content, values):
    assert read(content).frame.to_dict("list") == values


def test_notes_and_hash(read):
    content = "Staff\n" + CLEAN + "\nfemale ,?,1\nTotal,,26.25\n"
    table = read(content, name="a[1]*'.csv")
    assert table.sha256 == hashlib.sha256(content.encode()).hexdigest()
    assert table.notes == (
        "Skipped 1 row above the names on line 2.",
        "Skipped 1 blank row.",
        "Skipped the totals on line 8.",
        "Merged 'female' into 'Female' in 'sex'.",
        "Read '?' as missing in 'age'.",
    )


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "Zürich"), ("cp1251", "Москва и область"), ("utf-8", "東京")]
)
def test_encodings(read, encoding, word):
    assert read(f"city,n\n{word},1\n{word},2\n".encode(encoding)).frame["city"][0] == word


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1|2.0|-3", [1, 2, -3]),
        ("1|n/a|#DIV/0!|?|-|", [1.0, *[np.nan] * 5]),
        ("$1,234.50|($2)|7", [1234.5, -2, 7]),
        ("1.234,5 €|2- €", [1234.5, -2]),
        ("1\u00a0234,5|\u22122", [1234.5, -2]),
        ("1,234,567|12,34,567", [1234567, 1234567]),
        ("12%|0.5 %", [12, 0.5]),
        ("36 months|1 month", [36, 1]),
        ("0.1|0.30000000000000004|1e-320", [0.1, 0.30000000000000004, 1e-320]),
        ("9007199254740993|1", [9007199254740993, 1]),
        ("TRUE|false", [True, False]),
        ("Male|male |MALE|male", ["male"] * 4),
        ("male|Male", ["Male"] * 2),
        ("Male|male", ["Male"] * 2),
    ],
)
def test_values_and_dtypes(column, cells, expected):
    pd.testing.assert_series_equal(column(cells), pd.Series(expected, name="x"), check_exact=True)


@pytest.mark.parametrize(
    "cells",
    [
        "2_1|2_2",
        "007|12|13",
        "None|Some",
        "< 0 DM|25 - 45",
        "0|1|2|3+|3+",
        "NA|US|FR",
        "1.2.3|1.2.4",
        "12345678901234567890|1",
    ],
)
def test_codes_stay_text(column, cells):
    assert column(cells).tolist() == cells.split("|")


@pytest.mark.parametrize(
    "cells",
    [
        "2024-01-31|2024/2/1",
        "31/01/2024|01/02/2024",
        "1/31/24|2/1/24 12:00 AM",
        "31.01.2024|2024-02-01T01:00+01:00",
        "31 Jan 2024|February 1, 2024",
    ],
)
def test_dates(column, cells):
    assert column(cells).tolist() == [dt.datetime(2024, 1, 31), dt.datetime(2024, 2, 1)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("4|about 5|6", r"Line 3, column 'x': 'about 5' is not a number(?s:.*)--categorical x"),
        ("about 5|4|6", "Line 2.*'about 5'"),
        ("1|1|1|2|2|x", "Line 7.*'x'"),
        ("$1|$2|€3", "Line 4.*'€3'"),
        ("5%|6%|0.07", "Line 4.*'0.07'"),
        ("1.5|2.5|3,5", "Line 4.*'3,5' does not fit"),
        ("7|1.234", r"Line 3, column 'x': '1.234' could be 1.234 or 1234.\nPass --decimal"),
        ("01/02/2024", r"Line 2.*2024-02-01 or 2024-01-02.\nPass --dayfirst"),
        ("2024-01-01|2024-02-30", "Line 3.*not a date"),
    ],
)
def test_doubtful_cells_are_named(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(cells)


def test_options_settle_doubts(column):
    assert column("1.234", decimal=".")[0] == 1.234
    assert column("1.234", decimal=",")[0] == 1234
    assert column("01/02/2024", dayfirst=True)[0].month == 2
    assert column("01/02/2024", dayfirst=False)[0].month == 1
    assert column("1.0|a |A|n/a", text=["x"]).tolist() == ["1.0", "a ", "A", "n/a"]
    with pytest.raises(InputError, match="Did you mean 'x'"):
        column("1", text=["xx"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (",,\n", "empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "not column names"),
        ("a,b\n,about\n1,2\n3,4\n", "Line 2, column 'b'"),
        ("a,a\n1,2\n3,4\n", "2 columns 'a'"),
        ("a,a\nx,y\nu,v\n", "2 columns 'a'"),
        ("a,,c\n1,2,3\n", "no name for column 2"),
        ('a,b\n"x\ny",2\n3\n', "Line 4 has 1 cell,"),
        ("a,b\n1,2\n3,4,5\n", "Line 3 has 3 cells"),
        ('a,b\n1,"x\n2,y\n', "Line 2 has a quoted cell"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        (b"PAR1\0\0", "damaged"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_broken_files(read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content)
    assert len(str(caught.value).splitlines()) <= 2


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_CELLS"])
def test_size_limits(read, monkeypatch, limit):
    monkeypatch.setattr(_source, limit, 200)
    with pytest.raises(InputError, match="over the limit of 200"):
        read(gzip.compress((CLEAN * 100).encode()))


def test_workbook(tmp_path):
    path, book = tmp_path / "staff.xlsx", openpyxl.Workbook()
    day = dt.datetime(2024, 2, 1)
    for row in [["Staff"], [], ["id", "x", "on"], ["007", 1.234, day], [8, "2,5", day]]:
        book.active.append(row)
    book.create_sheet("Other")
    book.save(path)
    expected = {"id": ["007", "8"], "x": [1.234, 2.5], "on": [day, day]}
    assert read_table(path).frame.to_dict("list") == expected
    book["Other"].append(["remarks"])
    book.save(path)
    with pytest.raises(InputError, match="'Sheet', 'Other'"):
        read_table(path)
    for sheet in ("Sheet", 1, "1"):
        assert read_table(path, sheet=sheet).frame.to_dict("list") == expected


def test_parquet_without_pyarrow(tmp_path):
    rows = "(1, 1.234, 'F', DATE '2024-02-01', true, 5), (2, NULL, 'f ', NULL, NULL, NULL)"
    path = tmp_path / "t[1]*.parquet"
    duckdb.sql(f"FROM (VALUES {rows}) t(id, x, sex, day, ok, n)").write_parquet(str(path))
    expected = {
        "id": ["1", "2"],
        "x": [1.234, np.nan],
        "sex": ["F", "F"],
        "day": np.array(["2024-02-01", "NaT"], dtype="datetime64[us]"),
        "ok": pd.array([True, None]),
        "n": [5, np.nan],
    }
    pd.testing.assert_frame_equal(read_table(path, text=["id"]).frame, pd.DataFrame(expected))
    script = (
        "import sys; sys.modules['pyarrow'] = None; import mutatis.files as files;"
        "print(files.csv_text(files.read_table(sys.argv[1]).frame[['x', 'sex']]), end='')"
    )
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert output == "x,sex\n1.234,F\n,F\n"


def test_parquet_keeps_single_precision_and_codes_and_drops_row_labels(tmp_path):
    table = pd.DataFrame({"p": np.float32([0.7, np.nan]), "code": [10, np.nan]}, index=["u", "v"])
    table.to_parquet(path := tmp_path / "t.parquet")
    expected = table.assign(code=["10", None]).reset_index(drop=True)
    pd.testing.assert_frame_equal(read_table(path, text=["code"]).frame, expected)
    labels = "__index_level_0__"
    assert read_table(path, text=[labels]).frame[labels].tolist() == ["u", "v"]


def test_public_data_agrees_with_pandas(data_dir):
    for path in sorted(data_dir.glob("*.csv")):
        expected = pd.read_csv(path, na_values="?")
        frame = read_table(path).frame
        if path.name == "compas.csv":  # Its charges are typed with stray spaces and capitals.
            for table in (frame, expected):
                table["c_charge_desc"] = (
                    table["c_charge_desc"].str.lower().str.split().str.join(" ")
                )
        pd.testing.assert_frame_equal(frame, expected, check_dtype=False, check_exact=True)
