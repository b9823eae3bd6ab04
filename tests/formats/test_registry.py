"""A format is an entry in the registry, and a language a table of spellings."""

import zlib

import pytest

from rulegen import formats, output_checks
from rulegen.errors import OptionError
from rulegen.formats.printer import COMMON_SPELLINGS, Printer, unwrapped
from rulegen.formats.registry import FORMATS, Format

RULES = formats.parse(
    "PREDICT y INPUT a NUMBER INPUT b NUMBER IF a / (b + 1) > 2 OR b IS MISSING THEN 1 ELSE 0"
)


def test_a_binary_format_is_saved_and_loaded(monkeypatch, tmp_path):
    packed = Format(
        name="packed",
        suffixes=(".packed",),
        write=lambda rules: zlib.compress(str(rules).encode()),
        read=lambda content, source: formats.parse(zlib.decompress(content).decode()),
        is_binary=True,
    )
    monkeypatch.setitem(FORMATS, "packed", packed)
    monkeypatch.setitem(output_checks._FORMATS, ".packed", "packed")
    for names in ("READABLE", "WRITABLE"):
        monkeypatch.setattr(formats, names, (*getattr(formats, names), "packed"))
    formats.save(RULES, tmp_path / "a.packed")
    assert formats.load(tmp_path / "a.packed") == RULES
    with pytest.raises(OptionError, match="not text"):
        formats.emit(RULES, "packed")


def test_a_table_of_spellings_is_a_language():
    table = COMMON_SPELLINGS | {"/": "div({}, {})", "OR": "{} || {}", "IS MISSING": "{} == null"}
    text = Printer(table, "row.{}".format, repr).condition(RULES.rules[0].conditions[0])
    assert unwrapped(text) == "(div(row.a, (row.b + 1.0)) > 2.0 || row.b == null)"
