"""rulegen emit, the table views, and what a start costs."""

import os
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

from rulegen.errors import OptionError
from rulegen.formats import emit, load, parse
from rulegen.formats.folders import cache_folder

STORED = Path(__file__).parent / "format-1.rules"
MARKUP = parse("""PREDICT `<b>` INPUT c CATEGORY
    `a|b`: IF c = "<i>|`" THEN "<u>" BECAUSE "see [this](http://x) *now*" ELSE "$x$" """)


@pytest.mark.parametrize("name", ["out.rules", "out.py", "out.sql"])
def test_the_suffix_chooses_the_format(name, tmp_path, run):
    assert run("emit", STORED, "-o", tmp_path / name).exit_code == 0
    assert run("emit", tmp_path / name).stdout == emit(load(STORED))


def test_sql_options_ask_for_sql(run):
    assert run("emit", STORED, "--dialect", "duckdb").stdout == emit(STORED, "sql", "duckdb")


def test_emitted_sql_is_translated_to_another_dialect(tmp_path, run):
    run("emit", STORED, "-o", tmp_path / "a.sql")
    result = run("emit", tmp_path / "a.sql", "--to", "sql", "--dialect", "postgresql")
    assert result.stdout == emit(STORED, "sql", "postgresql")


def test_a_failure_leaves_the_output_as_it_was(tmp_path, run):
    (tmp_path / "out.py").write_text("precious")
    result = run("emit", tmp_path / "absent.rules", "-o", tmp_path / "out.py")
    assert (result.exit_code, (tmp_path / "out.py").read_text()) == (2, "precious")
    assert "absent.rules" in result.stderr


def test_a_misspelt_format_or_option_is_refused():
    with pytest.raises(OptionError, match="did you mean 'python'"):
        emit(MARKUP, "pyton")
    with pytest.raises(OptionError, match="did you mean 'table'"):
        emit(MARKUP, "python", tabel="t")


def test_markdown_keeps_markup_as_text():
    assert emit(MARKUP, "markdown").splitlines()[2] == (
        '| `a\\|b` | `` c = "<i>\\|`" `` | `"<u>"` | `see [this](http://x) *now*` |'
    )


def test_markdown_shows_counts_only_while_they_hold():
    text = emit(parse(emit(STORED).replace("score < 600", "score < 601")), "markdown")
    assert "| 113 | 97.3% |" in text
    assert "| 47 |" not in text


def test_the_notebook_view_keeps_markup_as_text():
    tags, texts, reader = set(), [], HTMLParser()
    reader.handle_starttag, reader.handle_data = lambda tag, _: tags.add(tag), texts.append
    reader.feed(MARKUP._repr_html_())
    assert not tags & {"b", "i", "u"}
    assert 'c = "<i>|`"' in texts


def emit_in_a_new_process(cache):
    code = f"""import sys, rulegen
print(rulegen.emit({str(STORED)!r}, "python"), end="")
assert not {{"numpy", "numba", "duckdb", "pyarrow"}} & set(sys.modules)"""
    settings = {**os.environ, "XDG_CACHE_HOME": str(cache), "PYTHONUTF8": "1"}
    return subprocess.check_output([sys.executable, "-c", code], env=settings).decode()


def test_the_cache_may_be_cold_warm_cut_short_or_impossible(tmp_path):
    expected = emit(STORED, "python")
    assert emit_in_a_new_process(tmp_path) == emit_in_a_new_process(tmp_path) == expected
    kept = list(tmp_path.glob("*/*"))
    for path in kept:
        path.write_bytes(path.read_bytes()[:200])
    assert len(kept) > 2
    assert emit_in_a_new_process(tmp_path) == emit_in_a_new_process(kept[0]) == expected


@pytest.mark.skipif(os.name == "nt", reason="permission bits are POSIX")
def test_a_cache_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    os.chmod(cache_folder.__wrapped__(), 0o777)
    assert cache_folder.__wrapped__() is None
