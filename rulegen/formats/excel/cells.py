"""What people type in a cell, as the rule language; and the cell for a value or a test."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.dsl.literals import Literals
from rulegen.formats.dsl.printer import label_text, name_text, number_text, quoted, value_text
from rulegen.formats.parsing import Lines, ParseError, Source, shortened
from rulegen.model import Condition, Formula, Kind, Member, Missing, Outcome, Range, Substring
from rulegen.model.conditions import MIRRORED

_TEXT = r'"(?:[^"\\\n]|\\.)*+"'
_QUOTED = rf"{_TEXT}|`(?:[^`\\\n]|\\.)*+`|'(?:[^'\\\n]|\\.)*+'"
_CURLY = re.compile(
    rf"({_TEXT}|`[^`]*`)|(?<!\w)"
    r"(?:[\u201c-\u201e\u00ab]([^\u201c-\u201e\u00ab\u00bb\"]*)[\u201c\u201d\u00bb\"]"
    r"|[\u2018\u201a]([^\u2018\u2019]*)[\u2018\u2019])"
)
_SIGNS = str.maketrans(
    {"\u2264": "<=", "\u2265": ">=", "\u2260": "!=", "\u2212": "-", "\u2013": "-", "\u00a0": " "}
)
_SEPARATOR = re.compile(rf"(?i){_TEXT}|([,;\n]|\sor\s)")
# What would end the cell's part of a statement, and so give the cell a say in the others.
_STRUCTURE = re.compile(r"(?i)[#:\[]|(?<![\w.-])(?:IF|THEN|ELSE|BECAUSE|INPUT|PREDICT)(?![\w.-])")
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_SIGN = r"(<=|>=|<|>)"
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero", "vero", "waar"), "TRUE"),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso", "onwaar"), "FALSE"),
}
_NO_TEST = ("", "-", "\u2013", "\u2014", "any")
_NO_VALUE = ("missing", "null")
_COMPUTED = "value of "
# In place of a category that is not known, this was more likely meant as a test.
_MISPLACED = re.compile(r"(?i)^(?:[<>]|!=|(?:not|and|or|except)\s)|\s(?:and|but|except)\s")
# Text that would be taken for a word, a sign or a quote of a test, alone or in a list.
_LIKE_A_TEST = re.compile(
    r"(?i)[=!\u2260]|<>|(?:is|not|in|or|value of|(?:start|end)s? with|contains?|does)\b"
    r'|.*(?:["\u201c-\u201e\u00ab\u00bb\u2018\u201a]|\sor$)|(?:\.{3}|\u2026)$'
)


def prose_cell(text: str, reserved: bool = False) -> str:
    """Text as it is, or in quotes where a cell would not keep it."""
    is_plain = text and text.isprintable() and text == text.strip() and text[0] != '"'
    return text if is_plain and not reserved else quoted(text)


def prose(cell: Any) -> str:
    """The text that `prose_cell` stands for."""
    text = shown(cell)
    if not re.fullmatch(_TEXT, text):
        return text
    try:
        return Literals(Source(text)).name(Lines(text).token("TEXT", 0, len(text)))
    except ParseError as error:
        raise RuleError(error.problem) from None


def shown(cell: Any) -> str:
    """A cell of any type as text."""
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, int | float | date):
        return str(cell) if type(cell) is int else value_text(cell)
    return "" if cell is None else str(cell).strip()


def fragment(cell: Any) -> str:
    """A piece of the rule language, which must keep to its own place in a statement."""
    parts = re.split(f"({_QUOTED})", _straightened(shown(cell)))
    parts[::2] = [re.sub(r"\s", " ", part.translate(_SIGNS)) for part in parts[::2]]
    bare = re.sub(r"\d:\d\d(:\d\d)?", "", " ".join(parts[::2]))
    if found := _STRUCTURE.search(bare):
        raise RuleError(f"unexpected {found[0]!r}")
    depth = 0
    for bracket in re.findall(r"[()]", bare):
        if (depth := depth + (1 if bracket == "(" else -1)) < 0:
            break
    if depth:
        raise RuleError("the brackets do not pair up")
    return "".join(parts)


def is_ticked(cell: Any) -> bool:
    word = shown(cell).lower()
    if word not in (*_TRUTHS, "", "x"):
        raise RuleError("expected yes, no or nothing")
    return word == "x" or _TRUTHS.get(word) == "TRUE"


def items(cell: Any) -> list[Any]:
    """The parts of a list such as `own, rent`."""
    if not isinstance(cell, str):
        return [] if cell is None else [cell]
    text = _straightened(cell)
    cuts = [at for found in _SEPARATOR.finditer(text) if found[1] for at in found.span()]
    ends = [0, *cuts, len(text)]
    parts = (text[start:end].strip() for start, end in zip(ends[::2], ends[1::2], strict=True))
    return list(filter(None, parts))


def _straightened(text: str) -> str:
    return _CURLY.sub(lambda found: found[1] or f'"{(found[2] or found[3] or "").strip()}"', text)


def _folded(text: str) -> str:
    """What is left of text once a spreadsheet has corrected it."""
    return text.translate(_SIGNS).replace("\u2019", "'").casefold()


@dataclass(frozen=True)
class Column:
    """The cells under an input, a named value or an outcome. With no kind they hold any label."""

    name: str = ""
    kind: Kind | None = None
    known: tuple[str, ...] = ()
    unit: str = ""

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.known)

    @cached_property
    def _lookalikes(self) -> dict[str | float, list[str]]:
        """The known values, by what a spreadsheet may turn them into."""
        found: dict[str | float, list[str]] = {}
        for text in self.known:
            found.setdefault(_folded(text), []).append(text)
            if re.fullmatch(_NUMBER, text):
                found.setdefault(float(text.replace(",", ".")), []).append(text)
        return found

    @property
    def _takes_text(self) -> bool:
        return self.kind in (Kind.CATEGORY, None)

    def value(self, cell: Any) -> str:
        """One value, in the rule language.

        >>> Column("code", Kind.CATEGORY, ("007",)).value(7), Column("x", Kind.NUMBER).value("2,5")
        ('"007"', '2.5')
        """
        is_moment = self.kind in (Kind.DATE, Kind.TIMESTAMP)
        if not (isinstance(cell, str | int | float) or (is_moment and isinstance(cell, date))):
            raise RuleError(
                f"the spreadsheet has made a date or a time of this ({shown(cell)}); "
                "format the cell as text and type it again"
            )
        if self._takes_text:
            return self._label(cell)
        if self.kind is Kind.BOOLEAN:
            return _TRUTHS.get(shown(cell).lower()) or fragment(cell)
        if is_moment and re.match(r"\d+[./]\d+[./]\d", shown(cell)):
            raise RuleError("write a date with its year first, as in 2026-01-31")
        return self._number(cell) if isinstance(cell, str) else shown(cell)

    def _label(self, cell: Any) -> str:
        text = _straightened(shown(cell))
        if re.fullmatch(_TEXT, text):
            return text
        if text in self._exact and isinstance(cell, str):
            return quoted(text)
        alike = self._lookalikes.get(cell if type(cell) in (int, float) else _folded(text), [])
        if len(alike) > 1:
            choices = " or ".join(map(quoted, alike))
            raise RuleError(f"this may be {choices}; type the one that you mean, with its quotes")
        if alike:
            return quoted(alike[0])
        if '"' in text or (self.kind and _MISPLACED.search(text.translate(_SIGNS))):
            raise RuleError(f"{shortened(text)} is no value; if it is text, put it all in quotes")
        if self.kind is None and text.lower() in ("true", "false"):
            return text.upper()
        if self.kind is None and re.fullmatch(_NUMBER, text):
            return self._number(text)
        return quoted(text)

    def _number(self, cell: str) -> str:
        text = fragment(cell)
        bare = text.removeprefix(self.unit).removesuffix(self.unit).strip()
        if not re.fullmatch(_NUMBER, bare):
            return text
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3}|\.\d\d0)", bare):
            whole, part = re.sub("[.,]", "", bare), number_text(float(bare.replace(",", ".")))
            raise RuleError(f"{bare} may be {whole} or {part}; type one of those")
        return bare.replace(",", ".")

    def values(self, cell: Any) -> list[str]:
        if isinstance(cell, str) and cell in self._exact and '"' not in cell:
            return [quoted(cell)]
        if self.kind is Kind.NUMBER and isinstance(cell, str) and re.search(r"\d,\d", cell):
            raise RuleError("write a number with a decimal point, and a list as 1, 2")
        return [self.value(each) for each in items(cell)]

    def outcome(self, cell: Any) -> str:
        text = shown(cell)
        if not text:
            raise RuleError("this needs a value")
        if text.lower() in _NO_VALUE:
            return "NULL"
        if text.lower().startswith(_COMPUTED):
            return fragment(text[len(_COMPUTED) :])
        return self.value(cell)

    def test(self, cell: Any) -> str | None:
        """The condition that a cell stands for, if any.

        >>> Column("age", Kind.NUMBER).test("> 24 and <= 48 or missing")
        '24 < age <= 48 OR age IS MISSING'
        """
        name = name_text(self.name)
        if cell is not None and not isinstance(cell, str):
            return f"{name} = {self.value(cell)}"
        text = shown(cell)
        if text.lower() in _NO_TEST:
            return None
        if found := re.fullmatch(r"(?i)(?:is )?(not )?(?:missing|null)", text):
            return f"{name} IS {'NOT ' * bool(found[1])}MISSING"
        text, or_missing = re.subn(r"(?i)(?:\sor|[,;])\s*(?:is )?missing$", "", text)
        test = self._substring(text) if self._takes_text else self._range(fragment(text))
        return (test or self._member(text.strip())) + f" OR {name} IS MISSING" * or_missing

    def _substring(self, text: str) -> str | None:
        pattern = r"(?is)(?:does )?(not )?(?:(start|end)s? with|contains?)\s+(.+)"
        if not (found := re.fullmatch(pattern, text)):
            return None
        if len(items(found[3])) != 1:
            raise RuleError("this test takes one text; put it in quotes")
        place = f"{found[2].upper()}S WITH" if found[2] else "CONTAINS"
        part = Column(kind=Kind.CATEGORY).value(found[3])
        return f"{name_text(self.name)} {'NOT ' * bool(found[1])}{place} {part}"

    def _range(self, text: str) -> str | None:
        name = name_text(self.name)
        if found := re.fullmatch(rf"(?i){_SIGN}([^<>]+?)(?: and |[,;] ){_SIGN}([^<>]+)", text):
            low, high = self.value(found[2]), self.value(found[4])
            return f"{low} {MIRRORED[found[1]]} {name} {found[3]} {high}"
        if found := re.fullmatch(rf"(?i){_SIGN}(?!>)(.+?)(?: or ({_SIGN}.+))?", text):
            other = f" OR {self._range(found[3])}" if found[3] else ""
            return f"{name} {found[1]} {self.value(found[2])}{other}"
        spans = ("between (.+) and (.+)", "(.+) to (.+)", rf"({_NUMBER}) ?(?:-|\.\.) ?({_NUMBER})")
        for found in filter(None, (re.fullmatch(span, text, re.IGNORECASE) for span in spans)):
            return f"{name} BETWEEN {self.value(found[1])} AND {self.value(found[2])}"
        return None

    def _member(self, text: str) -> str:
        opening = re.match(r"(?i)(?:is\s+)?(?:(not\s+|!=|<>|\u2260)|=?=?)\s*(in\s*\()?", text)
        assert opening is not None
        rest = text[opening.end() :]
        rest = rest.removesuffix(")") if opening[2] else rest
        if any(shown(each).lower() in _NO_VALUE for each in items(rest)):
            raise RuleError('"or missing" goes last; if it is text, put it in quotes')
        values = ", ".join(self.values(rest))
        return f"{name_text(self.name)} {'NOT ' * bool(opening[1])}IN ({values})"

    def value_cell(self, value: Any) -> str:
        """Text has quotes only where it would be misread without."""
        if not isinstance(value, str):
            return label_text(value) if self.kind is None else shown(value)
        is_plain = prose_cell(value) == value and items(value) == [value]
        if is_plain and value.lower() not in _NO_TEST + _NO_VALUE and not _LIKE_A_TEST.match(value):
            try:
                return value if self._label(value) == quoted(value) else quoted(value)
            except RuleError:
                pass
        return quoted(value)

    def values_cell(self, values: Iterable[Any]) -> str:
        values = list(values)
        text = ", ".join(map(self.value_cell, values))
        return ", ".join(map(quoted, values)) if len(values) > 1 and text in self._exact else text

    def outcome_cell(self, outcome: Outcome | date) -> str:
        if isinstance(outcome, Formula):
            text = label_text(outcome)
            is_clear = self.kind is Kind.NUMBER and not re.match(
                r"(?i)(missing|null|value)\b", text
            )
            return text if is_clear else _COMPUTED + text
        return "missing" if outcome is None else self.value_cell(outcome)

    def test_cell(self, test: Condition) -> str:
        """A test on this column's name alone."""
        match test:
            case Missing(negated=negated):
                return "not " * negated + "missing"
            case Substring(place=place, text=part, negated=negated):
                words = f"does not {place.lower()}" if negated else place.lower()
                words = re.sub(r"(?<=not )(start|end|contain)s", r"\1", words)
                return f"{words} {Column(kind=Kind.CATEGORY).value_cell(part)}"
            case Member(values=values, negated=negated):
                text = "not " * negated + self.values_cell(values)
            case Range(interval=span):
                ends = (">", span.low_closed, span.low), ("<", span.high_closed, span.high)
                text = " and ".join(
                    f"{sign}{'=' * is_closed} {shown(bound)}"
                    for sign, is_closed, bound in ends
                    if bound is not None
                )
            case _:
                raise TypeError(f"{test} is not a test on one name")
        return text + " or missing" * test.or_missing
