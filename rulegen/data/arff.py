"""Weka's ARFF files. SciPy's reader lacks strings and sparse rows, and liac-arff lacks dates."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from rulegen.data.frames import Frame
from rulegen.data.source import shown
from rulegen.data.text_file import TextFile
from rulegen.errors import DataError
from rulegen.options.data import FileOptions

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATES = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "Z": "%z", "X": "%z", "XXX": "%z"},
}

type Attribute = tuple[str, Callable[[str], Any], Any]
"""A name, what reads a value, and the value that a sparse row leaves out."""


def is_arff(file: TextFile) -> bool:
    lines = (line.strip() for line in file.lines())
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return bool(re.match(r"(?i)@relation\b", first))


def read_arff(file: TextFile, options: FileOptions) -> Frame:
    attributes: list[Attribute] = []
    rows: list[list[Any]] = []
    in_data = False
    for number, line in enumerate(file.lines(), 1):
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        try:
            match tokens:
                case []:
                    pass
                case _ if in_data:
                    rows.append(_row(tokens, attributes))
                case [keyword, name, *kind] if kind and keyword.lower() == "@attribute":
                    attributes.append(_attribute(_text(name), kind))
                case [keyword, *_] if keyword.lower() in ("@relation", "@data"):
                    in_data = keyword.lower() == "@data"
                case ["@inputs" | "@outputs" | "@output", *_]:  # KEEL adds these.
                    pass
                case _:
                    raise ValueError("expected @attribute NAME TYPE, or @data")
        except ValueError as error:
            raise DataError(f"{file.label}, line {number}: {error}") from None
    names = [name for name, *_ in attributes]
    return Frame(names, len(rows), lambda at: [row[at] for row in rows], options, file.label)


def _text(token: str) -> str:
    if token[0] not in "'\"" or token[0] != token[-1]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _attribute(name: str, kind: list[str]) -> Attribute:
    match kind[0].lower().partition("[")[0]:
        case "numeric" | "real" | "integer":
            return name, float, 0.0
        case "string":
            return name, str, None
        case "{":
            return name, str, _text(kind[1]) if len(kind) > 2 else None
        case "date":
            form = _date_format(_text(kind[1])) if len(kind) > 1 else None
            return name, lambda text: _moment(text, form), None
    raise ValueError(f"rules cannot test {shown(name)}, of the type {shown(kind[0])}")


def _date_format(java: str) -> str:
    def part(found: re.Match[str]) -> str:
        return _JAVA_DATES.get(found[0], found[0].strip("'"))

    return re.sub(r"'[^']*'|([A-Za-z])\1*", part, java)


def _moment(text: str, form: str | None) -> datetime:
    return datetime.strptime(text, form) if form else datetime.fromisoformat(text)


def _row(tokens: list[str], attributes: list[Attribute]) -> list[Any]:
    if len(tokens) > 3 and tokens[-3] == "{":
        raise ValueError("the row ends in a weight; make that an attribute, and give weights=")
    row = [default for *_, default in attributes]
    for at, token in _cells(tokens, len(attributes)):
        name, read, _ = attributes[at]
        try:
            row[at] = None if token == "?" else read(_text(token))
        except ValueError:
            raise ValueError(f"{shown(token)} is not of the type of {shown(name)}") from None
    return row


def _cells(tokens: list[str], width: int) -> Iterator[tuple[int, str]]:
    if tokens[0] != "{":
        if len(tokens) != width:
            raise ValueError(f"{len(tokens)} values, but there are {width} attributes")
        return enumerate(tokens)
    indices, values = tokens[1:-1:2], tokens[2:-1:2]
    is_whole = tokens[-1] == "}" and len(indices) == len(values)
    if not is_whole or not all(each.isdecimal() and int(each) < width for each in indices):
        raise ValueError(f"a sparse row is {{INDEX VALUE, ...}}, with indices below {width}")
    return zip(map(int, indices), values, strict=True)
