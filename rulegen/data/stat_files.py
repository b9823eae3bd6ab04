"""The files of SAS, SPSS and Stata, through pyreadstat."""

import logging
import os
import re
from dataclasses import replace
from importlib import import_module
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.data.frames import Frame, python_values, text_of
from rulegen.data.source import Cells, listed, shown
from rulegen.errors import DataError
from rulegen.options.data import FileOptions

log = logging.getLogger("rulegen")

_OPENINGS = {
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{3}",
}


def stat_format(opening: bytes) -> str | None:
    return next((name for name, magic in _OPENINGS.items() if re.match(magic, opening)), None)


class StatFile(Frame):
    """Values that the file declares missing are missing. Codes may have labels."""

    def __init__(self, path: str, label: str, form: str, options: FileOptions) -> None:
        try:
            library = import_module("pyreadstat")
        except ImportError:
            raise DataError(
                f"{label} is a file of SAS, SPSS or Stata; to read it, pip install 'rulegen[stats]'"
            ) from None
        settings: dict[str, Any] = {"output_format": "dict", "encoding": options.encoding}
        catalog = _catalog(path) if form == "sas7bdat" else None
        try:
            columns, about = getattr(library, f"read_{form}")(path, **settings)
            sets = library.read_sas7bcat(catalog, **settings)[1] if catalog else about
        except (library.ReadstatError, library.PyreadstatError, UnicodeError) as error:
            advice = "; give encoding=" * ("encoding" in str(error) or "codec" in str(error))
            raise DataError(f"cannot read {label}: {error}{advice}") from None
        self._measures = about.variable_measure
        self._labels = {
            name: {text_of(code): text for code, text in sets.value_labels.get(key, {}).items()}
            for name, key in about.variable_to_label.items()
        }
        values = list(columns.values())
        super().__init__(
            columns, len(values[0]) if values else 0, values.__getitem__, options, label
        )

    def labelled(self, cells: Cells, *, if_all: bool = False) -> Cells:
        if not (labels := self._labels.get(cells.name)) or self.is_called_number(cells.name):
            return cells
        distinct = pc.unique(cells.values).drop_null().sort()
        codes = [code for code in map(text_of, python_values(distinct)) if code]
        if if_all and not all(code in labels for code in codes):
            if named := [f"{code} = {labels[code]}" for code in codes if code in labels]:
                log.warning(
                    f"column {shown(cells.name)} keeps its values, since only some have labels: "
                    f"{listed(named)} (missing_in= names those that mean a missing value)"
                )
            return cells
        # A marker may be given as its code.
        markers = (*self.options.missing, *self.options.missing_in.get(cells.name, ()))
        texts = [
            "" if not code or code in markers else labels.get(code, code)
            for code in map(text_of, python_values(distinct))
        ]
        index_of = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        indices = pa.array([index_of[text] for text in texts], pa.int32())
        named_values = pa.DictionaryArray.from_arrays(
            indices.take(pc.index_in(cells.values, distinct)),
            pa.array(list(index_of), pa.string()),
            ordered=self._measures.get(cells.name) == "ordinal",
        )
        return replace(cells, values=named_values)


def _catalog(path: str) -> str | None:
    """SAS keeps value labels in a file of their own."""
    stems = (os.path.splitext(path)[0], os.path.join(os.path.dirname(path), "formats"))
    return next(filter(os.path.isfile, (f"{stem}.sas7bcat" for stem in stems)), None)
