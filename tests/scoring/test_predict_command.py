import csv
import gzip
import io
import json

import pyarrow.parquet as pq
import pytest

from rulegen.data import delimited

RULES = """PREDICT y
INPUT x NUMBER
R1: IF x > 1 THEN "a,b" BECAUSE "x is \\"high\\""
R2: IF x IS MISSING THEN NULL
ELSE "+"
"""
TABLE = 'id,x,note\n007,1.50,"one, two"\n008,NA,"line\nbreak"\n009,0, padded \n'


@pytest.fixture
def predict(run, tmp_path):
    def invoke(*arguments, rules=RULES, table=TABLE):
        (tmp_path / "m.rules").write_text(rules)
        return run("predict", tmp_path / "m.rules", "-", *arguments, input=table)

    return invoke


def test_a_null_keeps_its_row(predict):
    assert predict().stdout == 'prediction\n"a,b"\n""\n+\n'


def test_kept_columns_are_unchanged(predict):
    result = predict("--keep-all", "--rule", "--reason")
    added = [
        ["prediction", "rule", "reason"],
        ["a,b", "R1", 'x is "high"'],
        ["", "R2", ""],
        ["+", "ELSE", ""],
    ]
    original = csv.reader(io.StringIO(TABLE))
    assert list(csv.reader(io.StringIO(result.stdout))) == [
        a + b for a, b in zip(original, added, strict=True)
    ]


def test_no_rows_give_a_header(predict):
    assert predict("--keep", "id", table="id,x\n").stdout == "id,prediction\n"


def test_numbers_are_written_in_full(predict):
    rules = "PREDICT y NUMBER INPUT x NUMBER R1: IF x > 0 THEN 0.1 + 0.2 * x ELSE NULL"
    lines = predict(rules=rules, table="x\n1\n0\n").stdout.splitlines()
    assert lines == ["prediction", repr(0.1 + 0.2), '""']


def test_order_and_count_hold_across_batches(predict, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 200)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)
    table = "id,x\n" + "".join(f"{row},{row % 3}\n" for row in range(500))
    expected = [f"{row}," + ('"a,b"' if row % 3 == 2 else "+") for row in range(500)]
    assert predict("--keep", "id", table=table).stdout.splitlines()[1:] == expected


def test_the_outputs_name_sets_its_format(predict, tmp_path):
    predict("--keep", "id", "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "id": ["007", "008", "009"],
        "prediction": ["a,b", None, "+"],
    }
    predict("--keep", "id", "-o", tmp_path / "out.tsv.gz")
    assert gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()).startswith(
        b"id\tprediction\n007\ta,b\n"
    )
    assert predict("-o", tmp_path / "out.xlsx").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "table", "message"),
    [
        ([], "z\n1\n", "no column 'x'"),
        ([], "x\n1\nmany\n", "line 3, column 'x': 'many' is not a number"),
        (["--keep", "nite"], TABLE, "did you mean 'note'"),
        (["--keep-all"], "x,prediction\n1,a\n", "--prefix"),
        (["--probabilities"], TABLE, "refit"),
    ],
)
def test_an_error_leaves_the_output_as_it_was(predict, tmp_path, arguments, table, message):
    output = tmp_path / "out.csv"
    output.write_text("before")
    result = predict(*arguments, "-o", output, table=table)
    assert (result.exit_code, output.read_text()) == (2, "before")
    assert message in result.stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_a_label_that_is_a_formula_needs_a_choice(predict):
    rules = 'PREDICT y ELSE "=SUM(A1)"'
    assert "--formulas" in predict(rules=rules).stderr
    assert predict("--formulas", "escape", rules=rules).stdout.split()[1:] == ["'=SUM(A1)"] * 3
    assert predict("--formulas", "keep", rules=rules).stdout.split()[1:] == ["=SUM(A1)"] * 3


def test_escaping_leaves_numbers_and_plain_text(predict):
    cells = ["=1+1", "-2+3", "@me", " +cmd|x", "-1.5", "+", "a=b"]
    table = "x,note\n" + "".join(f"0,{cell}\n" for cell in cells)
    lines = predict("--keep", "note", "--formulas", "escape", table=table).stdout.splitlines()
    expected = ["'" + cell for cell in cells[:4]] + cells[4:]
    assert [line.removesuffix(",+") for line in lines[1:]] == expected


def test_kept_formulas_stay_text_unless_the_exact_bytes_are_asked_for(predict):
    run, plain = ["=cmd|x", "-2+3", "@SUM(1)", " +A1"], ["-1.5e-3", "-ve", "+44 20", "@me", "a=b"]
    table = "x,=note\n" + "".join(f"0,{cell}\n" for cell in run + plain)

    def notes(*options):
        lines = predict("--keep", "=note", *options, table=table).stdout.splitlines()
        return [line.rpartition(",")[0] for line in lines]

    assert notes() == ["'" + cell for cell in ["=note", *run]] + plain
    assert notes("--formulas", "keep") == ["=note", *run, *plain]


def test_a_label_that_only_looks_like_a_sum_is_exact(predict):
    assert predict(rules='PREDICT y ELSE "-5-0"').stdout.split()[1:] == ["-5-0"] * 3


def test_json(predict, tmp_path):
    rows = [{"id": f"00{n}", "prediction": y} for n, y in [(7, "a,b"), (8, None), (9, "+")]]
    assert json.loads(predict("--keep", "id", "--json").stdout) == rows
    predict("--keep", "id", "-o", tmp_path / "out.jsonl")
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == rows
    assert json.loads(predict("--json", table="x\n").stdout) == []
    assert "one name" in predict("--json", "--keep-all", table="x,a,a\n1,2,3\n").stderr
