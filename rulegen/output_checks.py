"""What a file's name promises, and whether a file in an output's place may be replaced."""

import os
import re
from collections.abc import Collection

from rulegen.atomic import StrPath
from rulegen.errors import OptionError
from rulegen.formats.registry import FORMATS

# Formats that rulegen cannot write are here too, so that no file gets a name that misleads.
SUFFIXES = {
    "csv": (".csv",),
    "tsv": (".tsv",),
    "jsonl": (".jsonl", ".ndjson"),
    "parquet": (".parquet",),
    "html": (".html", ".htm"),
    "svg": (".svg",),
    "dot": (".dot", ".gv"),
    "another spreadsheet": (".xls", ".xlsm", ".xlsb", ".ods"),
    "another table": (".arrow", ".feather", ".orc", ".avro", ".arff", ".sav", ".dta", ".rds"),
    "a database": (".db", ".sqlite", ".sqlite3", ".duckdb"),
    "an archive": (".gz", ".zip", ".bz2", ".xz", ".zst", ".tar"),
    "a picture": (".png", ".jpg", ".jpeg", ".gif", ".webp"),
    "a document": (".pdf", ".doc", ".docx", ".pptx", ".tex", ".ipynb"),
    "other markup": (".xml", ".yaml", ".yml", ".toml"),
    "another model": (".pmml", ".onnx", ".pkl", ".pickle", ".joblib", ".drl"),
    "other code": (".c", ".cpp", ".cs", ".cjs", ".go", ".java", ".r", ".rs", ".sas", ".ts"),
} | {name: each.suffixes for name, each in FORMATS.items()}
_FORMATS = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}

# How rulegen's own output is known, in the formats that it does not read back.
_SIGNATURES = {
    "html": rb"(?s)<!DOCTYPE html>.*Written by rulegen",
    "svg": rb'<svg xmlns="http://www.w3.org/2000/svg" width="[\d.]+" height="[\d.]+" viewBox',
    "dot": rb"digraph tree \{",
    # The last two are what `tree` shows: a tree, a trace, a curve or a version space.
    "json": rb'\{\n  "(target|positive)": .*\n  "(classes|nodes|specific)"'
    rb'|\[\n  \{\n    "(path": \[\]|leaves": \d+,\n    "training")',
    "text": rb"(.*\n\|   )?.*\([\d.]+ rows?[,)]|.*\n\|   |The root: | *leaves +training|(S|G1): ",
} | {name: each.signature for name, each in FORMATS.items() if not each.read}
_SAMPLE_BYTES = 2**18  # Of each end; a report has its script after its signature.


def named_format(path: StrPath) -> str | None:
    """The format that a file's suffix stands for, if any.

    >>> named_format("risk.SQL"), named_format("risk.txt")
    ('sql', None)
    """
    return _FORMATS.get(os.path.splitext(path)[1].lower())


def require_suffix(path: StrPath, formats: Collection[str]) -> None:
    """Refuse a name that promises any other format than these."""
    if (named := named_format(path)) and named not in formats:
        *others, last = (SUFFIXES.get(name, (".txt",))[0] for name in formats)
        fitting = f"{', '.join(others)} or {last}" if others else last
        raise OptionError(
            f"cannot write {os.fspath(path)}: its suffix names another format; "
            f"name a {fitting} file"
        )


def has_content(path: StrPath) -> bool:
    """Whether writing here would replace anything. A device or a pipe holds nothing."""
    return os.path.isfile(path) and os.path.getsize(path) > 0


def is_same_file(one: StrPath | None, other: StrPath | None) -> bool:
    if not (one and other and os.path.isfile(one) and os.path.isfile(other)):
        return False
    return os.path.samefile(one, other)


def would_lose(path: StrPath, fault: str, advice: str = "name another file") -> OptionError:
    return OptionError(f"{os.fspath(path)} {fault}; {advice}, or replace it with force=True")


def require_own(path: StrPath, format: str) -> None:
    """Refuse to replace a page, picture or listing, unless rulegen wrote it."""
    if not has_content(path):
        return
    with open(path, "rb") as file:
        ends = file.read(_SAMPLE_BYTES)
        file.seek(max(file.tell(), os.path.getsize(path) - _SAMPLE_BYTES))
        ends += file.read()
    if not re.match(_SIGNATURES[format], ends.replace(b"\r\n", b"\n")):
        raise would_lose(path, f"holds something other than rulegen's {format} output")
