"""The files of C4.5 and C5.0: rows in `.data`, `.test` or `.cases`, described by `.names`."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from rulegen.data.frames import Frame
from rulegen.data.source import Cells, listed, shown
from rulegen.data.text_file import TextFile
from rulegen.errors import DataError
from rulegen.options.data import FileOptions

log = logging.getLogger("rulegen")

_ROWS = (".data", ".test", ".cases")
_NAMES = (".names", ".c45-names")
_MEASURES = ("continuous", "date", "time", "timestamp")
_ORDERED = "[ordered]"
_CLASS = "class"  # C4.5 gives its last column no name.


@dataclass(frozen=True)
class _Attribute:
    name: str
    values: tuple[str, ...]
    """Its categories, or the one word that gives its type."""


class Cases(Frame):
    """Measures are read as a CSV file's cells are; all else is a category."""

    def __init__(self, file: TextFile, attributes: list[_Attribute], options: FileOptions) -> None:
        self._lines, rows = [], []
        for number, line in enumerate(file.lines(), 1):
            if cells := _items(_without_comment(line).strip().removesuffix(".")):
                if len(cells) != len(attributes):
                    raise DataError(
                        f"{file.label}, line {number}: {len(cells)} values, "
                        f"but its .names file has {len(attributes)} columns"
                    )
                self._lines.append(number)
                rows.append([None if cell in ("?", "N/A") else cell for cell in cells])
        self._attributes = attributes
        names = ["" if each.values == ("ignore",) else each.name for each in attributes]
        super().__init__(names, len(rows), lambda at: [r[at] for r in rows], options, file.label)

    def column(self, position: int) -> Cells:
        first, *others = self._attributes[position].values
        texts: Any = pa.array(self.fetch(position), pa.string())
        if first.startswith(_ORDERED):
            order = [first.removeprefix(_ORDERED).strip(), *others, *texts.drop_null().to_pylist()]
            code_of = {text: code for code, text in enumerate(dict.fromkeys(order))}
            codes = pa.array(map(code_of.get, texts.to_pylist()), pa.int32())
            texts = pa.DictionaryArray.from_arrays(codes, list(code_of), ordered=True)
        return Cells(self, self.names[position], texts, untyped=not others and first in _MEASURES)

    def place(self, row: int) -> str:
        return f"line {self._lines[row]}"


def read_cases(path: str, options: FileOptions) -> Cases | None:
    """The rows, given either file. None if no `.names` file describes them: many are only prose."""
    stem, suffix = os.path.splitext(path)
    if suffix not in (*_ROWS, *_NAMES):
        return None
    for names in [path] if suffix in _NAMES else [stem + each for each in _NAMES]:
        if os.path.isfile(names) and (attributes := _attributes(TextFile(names, names, options))):
            rows = path if suffix in _ROWS else stem + ".data"
            if not os.path.isfile(rows):
                raise DataError(f"{path} only names the columns, and there is no {rows}")
            return Cases(TextFile(rows, rows, options), attributes, options)
    if suffix in _NAMES:
        raise DataError(f"{path} is not in C4.5's form; read {stem}.data with header=False")
    return None


def _attributes(file: TextFile) -> list[_Attribute] | None:
    entries = list(_entries(file))
    attributes: list[_Attribute] = []
    derived: list[str] = []
    left_out: set[str] = set()
    for entry in entries[1:]:
        parts = re.fullmatch(r"((?:[^:\\]|\\.)+):(=?)(.+)", entry)
        if not parts or not (values := tuple(_items(parts[3]))):
            return None
        name = _items(parts[1])[0]
        if parts[2]:
            derived.append(name)
        elif name in ("attributes excluded", "attributes included"):
            every = {each.name for each in attributes}
            left_out = set(values) if name.endswith("excluded") else every - set(values)
        elif len(values) == 1 and not re.fullmatch(r"\S+|discrete \d+", values[0]):
            return None
        else:
            attributes.append(_Attribute(name, values))
    if not attributes:
        return None
    if derived:
        log.warning(f"{file.label}: the formulas for {listed(derived)} are not worked out")
    classes = tuple(_items(entries[0].partition(":")[0]))
    if len(classes) > 1 or classes == ("continuous",):
        attributes.append(_Attribute(_CLASS, classes))
        log.info(f"{file.label}: the last column is named {shown(_CLASS)}")
    left_out -= set(classes)
    return [_Attribute(a.name, ("ignore",)) if a.name in left_out else a for a in attributes]


def _entries(file: TextFile) -> Iterator[str]:
    """An entry ends at a full stop before a space, or at a line's end unless more must follow."""
    text = "\n".join(_without_comment(line).strip() for line in file.lines())
    joined = re.sub(r"(?<=[,:=])\n+", " ", text)
    return filter(None, map(str.strip, re.split(r"(?<!\\)\.(?=\s|$)|\n", joined)))


def _without_comment(line: str) -> str:
    return re.split(r"(?<!\\)\|", line)[0] if "|" in line else line


def _items(text: str) -> list[str]:
    items = re.split(r"(?<!\\),", text) if text else []
    if "\\" in text:
        items = [re.sub(r"\\(.)", r"\1", item) for item in items]
    return [" ".join(item.split()) for item in items]
