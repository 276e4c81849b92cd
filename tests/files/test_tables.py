import gzip

import polars as pl
import pytest

from secondhand.errors import InputError
from secondhand.files.headers import find_column
from secondhand.files.tables import numbers, read_table, write_table

CLEAN = "shop,sold,share\nNA,3,0.5\nEU,12,0.25\n"
TABLE = {"shop": ["NA", "EU"], "sold": [3, 12], "share": [0.5, 0.25]}


def read_text(tmp_path, text, name="t.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return read_table(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\nEU", "\n\n  \nEU") + ",,\n\n",
        "Sales,,\n,,\n" + CLEAN,
        'Exported 2 Jan\nby "ops"\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"shop ","sold","share"\n"NA","3","0.5"\n"EU","12","0.25"',
        '{"shop":"NA","sold":3,"share":0.5}\n\n{"shop":"EU","sold":12,"share":0.25}\n',
        '[{"shop":"NA","sold":3,"share":0.5},\n{"shop":"EU","sold":12,"share":0.25}]',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(tmp_path, text):
    assert read_text(tmp_path, text, "t [1].csv").to_dict(as_series=False) == TABLE


def test_every_container_gives_the_same_table(tmp_path):
    frame = pl.DataFrame(TABLE)
    frame.write_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "t.jsonl.gz").write_bytes(gzip.compress(frame.write_ndjson().encode()))
    for source in (*tmp_path.iterdir(), frame, frame.lazy(), frame.to_pandas()):
        assert read_table(source).to_dict(as_series=False) == TABLE


def test_a_column_may_turn_from_whole_numbers_to_fractions_far_down(tmp_path):
    frame = read_text(tmp_path, "a,b\n" + "1,x\n" * 5000 + "0.5,y\nn/a,z\n")
    assert frame["a"].tail(3).to_list() == [1.0, 0.5, None]


@pytest.mark.parametrize("cells", ['"1,234.5";7', "1.234,5;7", "1\u00a0234,5;7"])
def test_thousands_marks_are_read_where_a_cell_shows_what_they_are(tmp_path, cells):
    assert read_text(tmp_path, f"a;b\n{cells}\n12;8\n")["a"].to_list() == [1234.5, 12]


@pytest.mark.parametrize("cell", ["−1234.5", "(1234.5)", "(1,234.50)", "1.234,5-"])
def test_a_negative_may_be_typeset_or_written_as_in_accounts(tmp_path, cell):
    frame = read_text(tmp_path, f"a;label\n{cell};(1)\n12;(2)\n")
    assert frame.rows() == [(-1234.5, "(1)"), (12, "(2)")]


def test_json_as_python_writes_it_may_hold_nan(tmp_path):
    frame = read_text(tmp_path, '{"a": NaN, "b": "1"}\n{"a": 2, "b": "2"}\n')
    assert frame.fill_nan(None).rows() == [(None, 1), (2, 2)]


def test_a_comma_that_could_mark_thousands_is_not_guessed(tmp_path):
    frame = read_text(tmp_path, "a;b\n1,234;1\n7;2\n")
    with pytest.raises(InputError, match="Row 1, column 'a': the value is '1,234'"):
        numbers(frame["a"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"a,a\n1,2\n", "2 columns are called 'a'"),
        (b"a,b\n1,2\n1,2\n1,2,3\n", "line 4: 3 fields"),
        pytest.param(b"a,b\n" + b"1,2\n" * 300 + b"1,2,3\n", "line 302: 3 fields", id="far down"),
        pytest.param(b"a,b\r" + b"1,2\r" * 300 + b"1,2,3\r", "line 302: 3 fields", id="returns"),
        ("a,b\n1,é\n".encode("utf-16"), "not UTF-8"),
        (b'{"a": 1}\n{"a": 2,}\n', "line 2: not valid JSON"),
        (b"PAR1 cut short", "Could not read"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Could not read"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t")


def test_columns_are_found_in_any_letter_case():
    assert find_column(["Action", "x"], "action") == "Action"
    assert find_column(["Action", "action"], "action") == "action"
    assert find_column(["x"], "action") is None


def test_codes_keep_their_leading_zeros(tmp_path):
    frame = read_text(tmp_path, "zip ,n\n00501,1\n10001,2\n")
    assert frame.to_dict(as_series=False) == {"zip": ["00501", "10001"], "n": [1, 2]}


def test_a_code_keeps_its_zeros_however_far_down_it_first_comes(tmp_path):
    frame = read_text(tmp_path, "user,n\n" + "7,1\n" * 5000 + "007,2\n")
    assert frame.tail(2).rows() == [("7", 1), ("007", 2)]


@pytest.mark.parametrize("columns", [1001, 2000])
def test_a_wide_table_is_written_and_read_whole(tmp_path, columns):
    frame = pl.DataFrame(
        {f"x{n}": [n, n + 0.5] if n % 2 else [n, n] for n in range(columns)}, strict=False
    )
    write_table(frame, tmp_path / "t.csv")
    assert pl.read_csv(tmp_path / "t.csv").equals(frame)
    assert read_table(tmp_path / "t.csv").equals(frame)


def test_text_written_for_a_spreadsheet_is_no_formula_and_reads_back_unchanged(tmp_path):
    frame = pl.DataFrame({"offer": ["=1+1", "-10%", "plain"], "change": [-1.5, 0.0, 2.0]})
    write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1:3] == ["'=1+1,-1.5", "'-10%,0.0"]
    assert read_table(tmp_path / "t.csv").equals(frame)
