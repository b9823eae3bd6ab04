"""Where Arrow or NumPy does the work in bulk, the result is that of the plain way."""

import json
from datetime import date, datetime
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulegen.data import json_files
from rulegen.data.csv_syntax import Syntax, _quotes_pair_up
from rulegen.data.files import open_source
from rulegen.data.frames import text_of
from rulegen.data.output import write_batches
from rulegen.errors import DataError
from rulegen.options.data import FileOptions


@given(st.integers(0, 130), st.lists(st.sampled_from(['"a"', '"', '""', ",", "\n", "b", " "])))
def test_quotes_that_pair_up_are_plain(indent, pieces):
    syntax = Syntax(",", trim=True)
    for end in range(len(pieces) + 1):
        text = ("," * indent + "".join(pieces[:end])).encode()
        assert (
            not _quotes_pair_up(text, ",") or pc.match_substring_regex(text, syntax._plain).as_py()
        )


def test_quotes_pair_up_wherever_they_fall_among_the_words_of_bits():
    assert all(_quotes_pair_up(b'"%s","""",""' % (b"," * size), ",") for size in range(200))
    assert not any(_quotes_pair_up(b'"a","%s' % (b"," * size), ",") for size in range(200))


def json_cells(path):
    try:
        with open_source(path, [], FileOptions()) as source:
            positions = range(len(source.names))
            n_rows, columns = source.load(positions), map(source.column, positions)
            found = [(c.name, c.untyped, [*map(text_of, c.values.to_pylist())]) for c in columns]
            assert sum(size for size, _ in source.batches(positions)) == n_rows
            return found
    except DataError as error:
        return str(error)


@pytest.mark.parametrize(
    "line",
    [
        *('{"n": 2.5}', '{"n": "x"}', '{"n": true}', '{"n": [1]}', '{"gap": 3}', '{"new": "é"}'),
        *('{"f": 9007199254740993}', '{"n": 99999999999999999999}', '{"f": NaN}', '{"t": 7}'),
        *('{"n": 1, "n": 2}', '{"t": "\\ud800"}', '{"t": "2026-01-31"}', "", "{}", "null", "[1]"),
        *('{"n": 1} {"n": 2}', '{"n": 1} null', '{"n":', '{"n": 01}', '{"t": "\udcff"}'),
        pytest.param('{"n": ' + "[" * 200_000 + "]" * 200_000 + "}", id="deep"),
    ],
)
def test_json_lines_mean_the_same_to_both_parsers(tmp_path, monkeypatch, line):
    usual = "".join(f'{{"n": {n}, "f": {n}.1, "t": "a{n}", "gap": null}}\n' for n in range(60))
    path = tmp_path / "t.jsonl"
    path.write_bytes(f"{usual}{line}\n{usual}".encode(errors="surrogateescape"))
    monkeypatch.setattr(json_files, "_BLOCK_BYTES", 500)
    monkeypatch.setattr(json_files, "_HELD_ROWS", 100)
    found = json_cells(path)
    monkeypatch.setattr(json_files, "_table", lambda *_: None)
    assert found == json_cells(path)


@pytest.mark.parametrize("form", ["json", "jsonl"])
def test_json_is_written_as_python_would_write_it(tmp_path, form):
    columns = {
        "f": [3.0, -0.0, 0.1, 1e15, 1e22, 1.5e-7, None, float("nan"), float("inf"), float("-inf")],
        'a "key"': ["é", "", None],
        "escaped": ['a"\\\n\x00', "b"],
        "n": [2**62, None],
        "b": [True, None],
        "day": [date(26, 1, 31), None],
        "moment": [datetime(2026, 1, 31, 1, 2, 3, 40)],
        "amount": [Decimal("1.50")],
        "nested": [[1, 2]],
        "nothing": [None],
    }
    path, shown = tmp_path / f"t.{form}", partial(json.dumps, default=text_of)
    for name, values in columns.items():
        due = [{name: {"inf": "inf", "-inf": "-inf", "nan": None}.get(str(v), v)} for v in values]
        array = pa.array(values)
        coded = array if name == "nested" else array.dictionary_encode()
        write_batches([[(name, each)] for each in (array[:0], array, coded)], str(path), form)
        text = path.read_text()
        rows = json.loads(text) if form == "json" else [*map(json.loads, text.splitlines())]
        assert shown(rows) == shown(due * 2)
