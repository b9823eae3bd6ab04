"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import io
from datetime import date, datetime
from random import Random

import pytest

from rulegen.data import delimited
from rulegen.data.reader import read_inputs
from rulegen.errors import DataError
from rulegen.model import Input, Kind
from tests.data.support import contents, learned, scored, values, with_column

CLEAN = "town,debt,y\nMünchen,1.5,yes\nKöln,1200.25,no\nMünchen,-3,no\n"
EXPECTED = {
    "town": ["München", "Köln", "München"],
    "debt": [1.5, 1200.25, -3],
    "y": ["yes", "no", "no"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

VARIANTS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "two byte-order marks": ("\ufeff" + CLEAN).encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace(",no", ', "no"'),
    "title": "Debts, 2024\n\n" + CLEAN,
    "title over semicolons": "Debts, 2024;;\r\n;;\r\n" + GERMAN,
    "title that names the target": "Target,y\n\n" + CLEAN,
    "groups of columns": "Where,Money,\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("yes\n", "yes\n\n  \n") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "index column": ",town,debt,y\n0,München,1.5,yes\n1,Köln,1200.25,no\n2,München,-3,no\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_result(file, variant):
    examples = learned(file(VARIANTS[variant]))
    assert (contents(examples), examples.unlabelled) == (EXPECTED, 0)
    inputs = [Input("DEBT", Kind.NUMBER), Input("town", Kind.CATEGORY)]
    table = read_inputs(file(VARIANTS[variant]), inputs)
    assert table.columns["DEBT"].values.tolist() == EXPECTED["debt"]


def test_a_few_accents_are_windows_1252(file):
    cells = ["né à Zürich", "£5"]
    assert contents(learned(file(with_column(cells).encode("cp1252"))))["x"] == cells


@pytest.mark.parametrize(
    ("word", "encoding", "shown"), [("Köln", "mac-roman", "Kšln"), ("Москва", "cp1251", "Ìîñêâà")]
)
def test_another_code_page_shows_in_the_warning(file, caplog, word, encoding, shown):
    path = file(with_column([word, "b"]).encode(encoding))
    assert contents(learned(path, encoding=encoding))["x"] == [word, "b"]
    assert not caplog.text
    learned(path)
    assert f"if {shown!r} looks wrong, give encoding=" in caplog.text


def test_a_word_that_does_not_decode_is_shown(file):
    with pytest.raises(DataError, match=r"has 'K.ln', which is not utf-8.*encoding="):
        learned(file(with_column(["Köln", "b"]).encode("cp1252")), encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<table border="1">\n<tr><td>a, b</td></tr>', "is HTML or XML"),
        (b"SQLite format 3\0" + bytes(99), "is a database"),
        ("x,y\n1,a,\n2,b,\n", "end the header in one too"),
        ('{"x": {"0": 1, "1": 2}, "y": {"0": "a", "1": "b"}}', "which holds struct$"),
    ],
)
def test_what_is_no_plain_table_is_named(file, content, message):
    with pytest.raises(DataError, match=message):
        learned(file(content))


def test_an_option_for_another_format_is_named(file, caplog):
    learned(file(CLEAN), sheet="March", delimiter=",")
    assert ("sheet= has no effect" in caplog.text, "delimiter=" in caplog.text) == (True, False)


@pytest.mark.parametrize(
    ("text", "message", "remedy", "expected"),
    [
        (
            "y,x\na,1\n\nb\n",
            'line 4: 1 field.*short_lines="pad"',
            {"short_lines": "pad"},
            [1, None],
        ),
        (
            with_column(["1", "2", "oops", "4"]),
            "line 4, column 'x': 'oops'.*missing=",
            {"missing": "oops"},
            [1, 2, None, 4],
        ),
        (
            with_column(["1", "2", "3b", "1"]),
            "categorical=",
            {"categorical": "x"},
            ["1", "2", "3b", "1"],
        ),
        (
            with_column(['"1,234"', "5"]),
            "line 2.*may be 1234 or 1.234.*decimal=",
            {"decimal": "point"},
            [1234, 5],
        ),
        (
            with_column(["1,5", "2.5", "3,5"], ";"),
            "line 3.*another decimal mark",
            {"categorical": "x"},
            ["1,5", "2.5", "3,5"],
        ),
        ("x;z;y\n1.234;0,5;a\n7;1;b\n", "may be 1.234 or 1234", {"decimal": "comma"}, [1234, 7]),
        (
            with_column(["01/02/2026", "03/04/2026"]),
            'line 2.*date_format="%d/%m/%Y" or date_format="%m/%d/%Y"',
            {"date_format": "%m/%d/%Y"},
            [date(2026, 1, 2), date(2026, 3, 4)],
        ),
        (
            with_column(["31/01/26", "30/01/26"]),
            'date_format="%d/%m/%y"',
            {"date_format": "%d/%m/%y"},
            [date(2026, 1, 31), date(2026, 1, 30)],
        ),
        (
            with_column(["2026-01-30", "2026-02-30", "2026-03-30"]),
            "line 3.*not a date",
            {"missing": "2026-02-30"},
            [date(2026, 1, 30), None, date(2026, 3, 30)],
        ),
        (
            "z,z,x,y\n1,2,3,a\n1,2,4,b\n",
            "columns 1 and 2 are both named 'z'.*ignore=",
            {"ignore": ["z"]},
            [3, 4],
        ),
    ],
)
def test_ambiguity_is_refused_and_its_option_settles_it(file, text, message, remedy, expected):
    with pytest.raises(DataError, match=message):
        learned(file(text))
    assert contents(learned(file(text), **remedy))["x"] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,a\n2,b,c\n", "line 3: 3 fields"),
        ('x,y\n1,a\n2,"b\n3,a\n4,b\n', "line 3: a quote is left open"),
        ('x,y\n1,a\n2,"b', "line 3: a quote is left open"),
        (gzip.compress(b'x,y\r1,"a"\r2,"b""c', mtime=0), "line 3: a quote is left open"),
        ('x,y\n1,"a\n2,"b"\n3,a\n', "line 2: a quote"),
        ("who,x,y\na,1,1.5\nb,2,2.5\na,3,4.5\nTotal,6,8.5\n", "line 5: remove this row of totals"),
    ],
)
def test_no_row_is_lost_or_made_up(file, text, message):
    with pytest.raises(DataError, match=message):
        learned(file(text))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "?", "NA", "N/A", "NaN", "null", "1e-7"], [1, *[None] * 6, 1e-7]),
        (
            ["a", "NA", "None", "null", "?", "", "a", "a"],
            ["a", "NA", "None", "null", "?", None, "a", "a"],
        ),
        (["yes", "no"], ["yes", "no"]),
        (["01234", "5"], ["01234", "5"]),
        (["0", "0.5", "-0.25", "0e3"], [0, 0.5, -0.25, 0]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["2", "4", "more", "2", "4", "more"], ["2", "4", "more", "2", "4", "more"]),
        (
            ["1234567890123456", "1234567890123457", "1.7e308"],
            [1234567890123456, 1234567890123457, 1.7e308],
        ),
        (['"a\nb"', '"say ""x"""', "back\\slash", "😀"], ["a\nb", 'say "x"', "back\\slash", "😀"]),
        (["01/02/2026", "13/02/2026"], [date(2026, 2, 1), date(2026, 2, 13)]),
        (
            ["1/2/2026 1:05 PM", "1/13/2026 12:00 AM"],
            [datetime(2026, 1, 2, 13, 5), datetime(2026, 1, 13)],
        ),
        (
            ["31.01.2024", "2024/02/01", "3 Feb 2024"],
            [date(2024, 1, 31), date(2024, 2, 1), date(2024, 2, 3)],
        ),
        (
            ["2024-01-02T03:00:00+02:00", "2024-01-02 03:00:00.5"],
            [datetime(2024, 1, 2, 1), datetime(2024, 1, 2, 3, 0, 0, 500_000)],
        ),
    ],
)
def test_cells(file, cells, expected):
    assert contents(learned(file(with_column(cells))))["x"] == expected


@pytest.mark.parametrize(
    ("kind", "cell", "other"),
    [(Kind.DATE, "01/02/2026", "13/02/2026"), (Kind.NUMBER, '"1,234"', '"1,234.5"')],
)
def test_at_scoring_no_other_row_settles_a_doubt(file, kind, cell, other):
    with pytest.raises(DataError, match="line 2"):
        scored(file(with_column([cell, other])), kind)


def test_at_scoring_the_declared_kind_decides(file):
    path = file(with_column(["007", "1.50"]))
    assert scored(path, Kind.CATEGORY) == ["007", "1.50"]
    assert scored(path, Kind.NUMBER) == [7, 1.5]


def test_a_blank_row_shifts_no_answer(file, caplog):
    assert scored(file("x\n1\n\n3\n"), Kind.NUMBER) == [1, None, 3]
    table = file("id,x\na,1\n,\nc,3\n,\n")
    assert scored(table, Kind.NUMBER) == [1, None, 3]
    assert "kept 1 empty row" in caplog.text
    assert scored(table, Kind.NUMBER, empty_rows="keep") == [1, None, 3, None]
    assert scored(table, Kind.NUMBER, empty_rows="skip") == [1, 3]
    assert learned(file(CLEAN.replace("yes\n", "yes\n,,\n"))).unlabelled == 0
    long = file("id,x\na,1\n" + ",\n" * 140_000 + "c,3\n" + ",\n" * 70_000)
    assert scored(long, Kind.NUMBER, encoding="cp1252") == [1, *[None] * 140_000, 3]


def test_spaces_that_the_rules_know_are_kept(file):
    declared = Input("x", Kind.CATEGORY, categories=("a", "a "))
    column = read_inputs(file(with_column(["a ", "a", "b "])), [declared]).columns["x"]
    assert column.categories == ("a", "a ", "b")


def test_what_comes_late_in_a_long_file_counts(file, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)
    cells = ["1.50", "2"] * 200
    assert contents(learned(file(with_column([*cells, "007"]))))["x"] == [*cells, "007"]
    handed_over = with_column(cells) + "\n \n" + '3,"a\nb"\n4,a\n'
    assert contents(learned(file(handed_over)))["x"] == [*map(float, cells), 3, 4]
    with pytest.raises(DataError, match="line 407, column 'x': 'oops'"):
        learned(file(handed_over + "oops,b\n"))


def test_a_repeated_header_is_named(file, caplog):
    part = "x, y\np, a\nq, b\n"
    learned(file(part + "x, a\n"))
    assert "repeats the header" not in caplog.text
    learned(file(part.encode("utf-8-sig") * 2))
    assert caplog.text.count("repeats the header") == 1


def test_the_header_line_can_be_named(file):
    path = file("x,y\n9,z\nx,y\n1,a\n2,b\n")
    assert contents(learned(path, header_line=3)) == {"x": [1, 2], "y": ["a", "b"]}
    with pytest.raises(DataError, match="no row that starts on line 9"):
        learned(path, header_line=9)


def test_spaces_can_be_content(file):
    path = file(with_column(["p", " p", "p "]))
    assert contents(learned(path, trim=False))["x"] == ["p", " p", "p "]


def test_an_empty_cell_is_a_null_even_where_blanks_are_kept(file):
    declared = [Input("x", Kind.CATEGORY, keeps_blank=True)]
    from_file = read_inputs(file(with_column(["p", "", '""', " "])), declared)
    assert values(from_file.columns["x"]) == ["p", None, None, None]
    assert values(read_inputs({"x": ["", None]}, declared).columns["x"]) == ["", None]


@pytest.mark.parametrize("seed", range(30))
def test_any_cells_survive_any_cut_into_blocks(file, monkeypatch, seed):
    random = Random(seed)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", random.choice([9, 16, 50, 999]))
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)
    parts = ["a", "é", ",", '"', "\n", "\r\n", "\r", " "]
    cells = [f"<{''.join(random.choices(parts, k=random.randrange(4)))}>" for _ in range(40)]
    text = io.StringIO()
    end, quoting = random.choice(["\n", "\r\n", "\r"]), random.choice([0, csv.QUOTE_ALL])
    writer = csv.writer(text, lineterminator=end, quoting=quoting)
    writer.writerows([["A\ntitle"], ["x", "y", "z"], *([cell, 1, 2] for cell in cells)])
    encoding = random.choice(["utf-8", "utf-16", "cp1252"])
    path = file((text.getvalue() + f"{end}Source: the ledger{end}").encode(encoding))
    assert scored(path, Kind.CATEGORY, encoding=encoding) == cells
    line = len(text.getvalue().splitlines()) + 1
    with pytest.raises(DataError, match=f"line {line}: 4 fields"):
        scored(file(text.getvalue() + f"1,2,3,4{end}"), Kind.CATEGORY)
