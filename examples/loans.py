"""Rules that predict decision, written by rulegen.

Call `predict(row)` with a mapping from column names to values, or score a file:

    python THIS_FILE.py rows.csv > predictions.csv

The rules are in `decide`. You can edit them there, and rulegen reads the edits back.
"""

from __future__ import annotations

import argparse
import csv
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from math import isnan, nan
from numbers import Integral, Number
from typing import Any, TextIO


def decide(row: Mapping[str, Any]) -> tuple[str, str]:
    """The name and the outcome of the first rule that the row matches."""
    income = v if type(v := row["income"]) is float else _number(v, "income")
    debt_ratio = v if type(v := row["debt_ratio"]) is float else _number(v, "debt_ratio")
    score = v if type(v := row["score"]) is float else _number(v, "score")
    late_payments = v if type(v := row["late_payments"]) is float else _number(v, "late_payments")
    housing = v if type(v := row["housing"]) is str and v else _category(v, "housing")
    purpose = v if type(v := row["purpose"]) is str and v else _category(v, "purpose")

    if score < 580.0:
        return "R1", "decline"
    if income <= 60050.0 and debt_ratio > 0.505:
        return "R2", "decline"
    if isnan(score) and purpose in {"business", "holiday"}:
        return "R3", "decline"
    if late_payments >= 3.0 and housing not in {"own", None}:
        return "R4", "decline"
    return "ELSE", "approve"


def predict(row: Mapping[str, Any]) -> str:
    """The outcome for a row. A column that the rules read must be there, even if only as None."""
    return decide(row)[1]


def fired_rule(row: Mapping[str, Any]) -> str:
    """The name of the rule that decides a row."""
    return decide(row)[0]


def reason(row: Mapping[str, Any]) -> str | None:
    """The reason written on the rule that decides a row, if it has one."""
    return _notes().get(fired_rule(row), {}).get("reason")


def predict_proba(row: Mapping[str, Any]) -> dict[Any, float]:
    """The probability of each class. Refused unless the rules are those that were counted."""
    if _CHECKSUM not in (ABOUT["counted_on"], None):
        raise ValueError("no probabilities: an edit has made the counts stale; run `rulegen refit`")
    classes, notes = ABOUT["classes"], _notes()[fired_rule(row)]
    listed = dict(zip(notes.get("classes", range(len(classes))), notes.get("p", ())))
    return {label: listed.get(i, notes.get("others", 0.0)) for i, label in enumerate(classes)}


def reasons(row: Mapping[str, Any], most: int = 4) -> list[str]:
    """The knock-outs that a row fails, and then the rules that cost it the most points."""
    if _CHECKSUM not in (ABOUT["counted_on"], None):
        raise ValueError("no reasons: `decide` has been edited; run `rulegen emit` on this file")
    return list(dict.fromkeys(_causes(row)))[:most]


def _causes(row: Mapping[str, Any]) -> list[str]:
    _rule = decide(row)[0]
    income = v if type(v := row["income"]) is float else _number(v, "income")
    debt_ratio = v if type(v := row["debt_ratio"]) is float else _number(v, "debt_ratio")
    score = v if type(v := row["score"]) is float else _number(v, "score")
    late_payments = v if type(v := row["late_payments"]) is float else _number(v, "late_payments")
    housing = v if type(v := row["housing"]) is str and v else _category(v, "housing")
    purpose = v if type(v := row["purpose"]) is str and v else _category(v, "purpose")
    _found: list[str] = []
    if score < 580.0:
        _found.append("Score is under 580")
    if income <= 60050.0 and debt_ratio > 0.505:
        _found.append("Income is 60050 or less, and debt ratio is over 0.505")
    if isnan(score) and purpose in {"business", "holiday"}:
        _found.append("Score is missing, and purpose is business or holiday")
    if late_payments >= 3.0 and housing not in {"own", None}:
        _found.append("Late payments is 3 or more, and housing is not own")
    return _found


def _checksum_of_rules() -> str | None:
    """A hash of `decide` as this file has it, or None if there is no source to have edited."""
    try:
        with open(__file__, encoding="utf-8") as file:
            source = re.findall(r"(?ms)^def decide\(.*?(?=^def )", file.read())[0]
    except (IndexError, NameError, OSError, ValueError):
        return None
    return format(zlib.crc32(re.sub(r"[\s(),]", "", source).encode()), "08x")


_CHECKSUM = _checksum_of_rules()


@cache
def _notes() -> dict[str, dict[str, Any]]:
    return {rule["name"]: rule for rule in ABOUT["rules"]}


def _is_null(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA is neither equal nor unequal to itself.
        return True


def _is_gap(value: Any, missing: tuple[Any, ...]) -> bool:
    if isinstance(value, str):
        text = value.strip()
        return text.lower() in {"", "?", "na", "n/a", "nan", "null"} or text in missing
    return _is_null(value)


def _unreadable(value: Any, column: str, wanted: str) -> ValueError:
    return ValueError(f"column {column!r} holds {value!r}, which is not {wanted}")


def _number(value: Any, column: str, missing: tuple[Any, ...] = ()) -> float:
    """A missing number is NaN, which fails every comparison but !=."""
    if type(value) not in (int, float) and _is_gap(value, missing):
        return nan
    try:
        number = float(value)
    except (OverflowError, TypeError, ValueError):
        raise _unreadable(value, column, "a number") from None
    return nan if number in missing else number


def _category(
    value: Any, column: str, missing: tuple[str, ...] = (), keep_blank: bool = False
) -> str | None:
    if isinstance(value, str):
        text = value
    elif _is_null(value):
        return None
    elif type(value).__name__ in ("bool", "bool_"):
        text = "true" if value else "false"
    elif type(value).__name__ == "Decimal" and value.is_finite() and value == int(value):
        text = str(int(value))
    elif isinstance(value, Number) and not isinstance(value, Integral):
        text = repr(float(value) + 0).removesuffix(".0")  # type: ignore[arg-type]
    else:
        text = str(value)
    return None if text in missing or not (text or keep_blank) else text


def _csv_rows(file: TextIO, delimiter: str) -> Iterator[dict[str, str | None]]:
    """The rows of a CSV file, without the spaces around their cells. An empty cell is None."""
    declared = {each["name"].casefold() for each in ABOUT.get("inputs", ())}
    lines = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = [title.strip() for title in next(filter(any, lines), [])]
        places = _places(header)
        has_only_inputs = declared.issuperset(map(str.casefold, header))
        blanks = 0  # Beside an ID, those that a spreadsheet leaves at the end are no rows.
        for cells in lines:
            cells = cells or [""]
            fits = len(cells) == len(header)
            if not "".join(cells).strip() and not (fits and has_only_inputs):
                blanks += fits
                continue
            if not fits:
                raise csv.Error(f"{len(cells)} fields, but the header has {len(header)}")
            yield from (dict.fromkeys(places) for _ in range(blanks))
            blanks = 0
            yield {name: cells[at].strip() or None for name, at in places.items()}
    except csv.Error as error:
        raise ValueError(f"line {lines.line_num}: {error}") from None


def _places(header: list[str]) -> dict[str, int]:
    """Where each column that the rules read stands. Case counts only between lookalikes."""
    asked_for: dict[str, None] = defaultdict(lambda: None)
    decide(asked_for)
    places = {}
    for name in asked_for:
        found = [at for at, title in enumerate(header) if title == name.strip()] or [
            at
            for at, title in enumerate(header)
            if title.casefold() == name.casefold() and title not in asked_for
        ]
        if len(found) > 1:
            raise ValueError(f"more than one column is named {name!r}")
        if not found:
            advice = "; is --delimiter right?" if len(header) == 1 else ""
            raise ValueError(f"no column is named {name!r} in the header {header!r:.80}{advice}")
        places[name] = found[0]
    return places


@cache
def _refuse_formula(text: str) -> None:
    if re.match(r"(?s)^\s*(=.|[-+@].*[(|])", text):
        raise ValueError(f"a spreadsheet would run {text!r} as a formula; pass --formulas keep")


def main() -> None:
    """Print the prediction for each row of a CSV file, as CSV."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("file", nargs="?", default="-", help="the rows; standard input if left out")
    parser.add_argument("--delimiter", default=",", help="the character between fields")
    parser.add_argument("--encoding", default="utf-8-sig", help="the text encoding, if not UTF-8")
    parser.add_argument("--explain", action="store_true", help="add the rule and its reason")
    parser.add_argument("--reasons", type=int, default=0, metavar="N", help="add N adverse reasons")
    parser.add_argument("--formulas", choices=["keep"], help="write text that a spreadsheet runs")
    given = parser.parse_args()
    source = sys.stdin.fileno() if given.file == "-" else given.file
    try:
        with (
            open(source, encoding=given.encoding, newline="") as file,
            open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out,
        ):
            writer = csv.writer(out, lineterminator="\n")
            titles = ["prediction", "rule", "reason"] if given.explain else ["prediction"]
            titles += [f"reason_{at + 1}" for at in range(given.reasons)]
            writer.writerow(titles)
            for row in _csv_rows(file, given.delimiter):
                name, outcome = decide(row)
                cell = str(outcome).lower() if isinstance(outcome, bool) else outcome
                cells = [cell, name, reason(row)] if given.explain else [cell]
                if given.reasons > 0:
                    cells = [*cells, *reasons(row, given.reasons), *[None] * given.reasons]
                    del cells[len(titles) :]
                for each in cells:
                    if isinstance(each, str) and not given.formulas:
                        _refuse_formula(each)
                writer.writerow(cells)
    except BrokenPipeError:
        pass
    except (LookupError, OSError, TypeError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


# What the rules carry beside their logic. rulegen reads it back, so leave it as it is.
ABOUT: dict[str, Any] = {
    "format": 1,
    "origin": {"rulegen": "0.1.0", "data": "af7eb738bdf9ba67", "inputs": "af8cff"},
    "target": "decision",
    "task": "classification",
    "classes": ["approve", "decline"],
    "inputs": [
        {"name": "income", "kind": "number"},
        {"name": "debt_ratio", "kind": "number"},
        {"name": "score", "kind": "number"},
        {"name": "late_payments", "kind": "number"},
        {"name": "housing", "kind": "category", "categories": ["mortgage", "own", "rent"]},
        {"name": "purpose", "kind": "category", "categories": ["business", "car", "education",
         "holiday", "home"]},
    ],
    "rules": [
        {"name": "R1", "rows": 220, "counts": [4, 216], "p": [0.024, 0.976],
         "fingerprint": "b96d98"},
        {"name": "R2", "rows": 283, "counts": [8, 275], "p": [0.033, 0.967],
         "fingerprint": "1c5523"},
        {"name": "R3", "rows": 90, "counts": [1, 89], "p": [0.026, 0.974], "fingerprint": "d954fd"},
        {"name": "R4", "rows": 218, "counts": [7, 211], "p": [0.038, 0.962],
         "fingerprint": "2ef9aa"},
        {"name": "ELSE", "rows": 2189, "counts": [2106, 83], "p": [0.962, 0.038],
         "fingerprint": "894331"},
    ],
    "counted_on": "54f696f3",
    "support": ["faabd6", "33e71d", "cef8bd", "80c599", "8db32f", "5cb2cb", "985ab9", "9c2cc7",
        "9031c4", "b32788", "8460fc", "8fe48a", "f31717", "03532a", "144d1e", "a049c4", "92bd36",
        "82c156", "f3a712", "66a94b", "0af0ca", "0a5768", "0d1034", "f0abf0", "ad298a", "c1e591",
        "8595a7", "126aa6", "bf830c", "7457ed"],
}

if __name__ == "__main__":
    main()
