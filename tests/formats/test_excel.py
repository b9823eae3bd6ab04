"""Decision tables in Excel: written, edited as people do, and read back."""

import os
import shutil
import subprocess
from datetime import datetime
from zipfile import ZipFile

import openpyxl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

from rulegen import formats
from rulegen.cli.app import app
from rulegen.errors import OptionError, RuleError
from rulegen.formats.excel.reader import parse_excel
from rulegen.formats.excel.writer import emit_excel
from tests.strategies import programs, rule_bases

TEXT = r"""
# Agreed in May
PREDICT risk CLASSES ("bad", "good") POSITIVE "bad"
INPUT late NUMBER MISSING (-999, "n/a") MONOTONE UP MISSING HIGHEST BECAUSE "Late payments"
INPUT housing CATEGORY ("own", "rent", "O'Neil", "a, b", ...) COST 2.5  # From the form
INPUT code CATEGORY ("007", "1-2", "TRUE", "=1+1", "not", "_x0041_", "01", "1") FIXED
INPUT rate NUMBER UNIT "%"
INPUT owner BOOLEAN
INPUT since DATE
INPUT Reason CATEGORY
LET load = late * rate
LET strain = IF load > 40 THEN "high" ELSE "low"
LET score = POINTS 600 ODDS 0.02 AT 600 HALVE EVERY 20
    arrears: IF late >= 3 THEN -45 BECAUSE "=HYPERLINK(\"x\")"
    IF strain = "high" AND code IN ("1-2", "TRUE", "=1+1", "not", "_x0041_") THEN -30
END  # Of the card
R1: IF housing IN ("own", "rent") AND late > 2 THEN "refer" BECAUSE "Often late"
PINNED R2: IF code = "007" AND 1 < rate <= 9.5 AND owner AND since < 2026-01-31 THEN "bad"
R3: IF score < 560 AND Reason NOT STARTS WITH "x" AND late > rate THEN "bad"
ELSE "good"
TEST "late owner": housing = "own", late = 3, rate = NULL EXPECT score = 555, risk = "refer"
# The end
"""
RULES = formats.parse(TEXT)


@pytest.fixture
def path(tmp_path):
    formats.save(RULES, tmp_path / "policy.xlsx")
    return tmp_path / "policy.xlsx"


def under(sheet, heading, row=2):
    return sheet.cell(row, [cell.value for cell in sheet[1]].index(heading) + 1)


def edit(path, change):
    book = openpyxl.load_workbook(path)
    change(book["Rules"])
    book.save(path)


def type_in(path, heading, value):
    edit(path, lambda sheet: setattr(under(sheet, heading), "value", value))


@pytest.fixture
def wide(tmp_path):
    """One rule with no tests, and a column for each input."""
    head = TEXT[: TEXT.index("LET")]
    formats.save(formats.parse(f'{head} IF TRUE THEN "bad" ELSE "good"'), tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx", head


@settings(max_examples=60)
@given(st.one_of(rule_bases(), programs()))
def test_any_program_reads_back(rule_base):
    assert parse_excel(emit_excel(rule_base)) == rule_base


def test_cells_read_as_they_are_typed_and_none_is_a_formula(path):
    assert formats.load(path) == RULES
    assert [rule.line for rule in formats.load(path).rules] == [2, 3, 4]
    assert path.read_bytes() == emit_excel(RULES)
    book = openpyxl.load_workbook(path)
    sheet = book["Rules"]
    assert [under(sheet, key).value for key in ("late", "housing")] == ["> 2", "own, rent"]
    assert sheet.freeze_panes == "B2"
    assert any(under(sheet, "Then").coordinate in v for v in sheet.data_validations.dataValidation)
    assert {c.data_type for page in book for row in page for c in row if c.value} == {"s"}


@pytest.mark.parametrize(
    "text", ["\u201cx", "x\u2018", "or missing", "x or", "any", "\u2026", "<1"]
)
def test_text_that_looks_like_a_test_reads_back(text):
    values = f'("a\u201d", "{text}", "b\u2019")'
    rules = formats.parse(
        f'PREDICT y INPUT x CATEGORY {values} IF x IN {values} THEN "{text}" '
        f'IF x = "{text}" THEN "a" ELSE "b"'
    )
    assert parse_excel(emit_excel(rules)) == rules


def test_a_long_list_of_values_reads_back():
    values = ", ".join(f'"value {n}"' for n in range(5000))
    rules = formats.parse(f'PREDICT y INPUT x CATEGORY ({values}, ...) ELSE "a"')
    assert parse_excel(emit_excel(rules)) == rules


@pytest.mark.parametrize(
    ("heading", "typed", "meant"),
    [
        ("late", "\u2265 2,5", "late >= 2.5"),
        ("late", "1-2", "1 <= late <= 2"),
        ("late", 3, "late = 3"),
        ("late", "<> 3", "late != 3"),
        ("late", "<1 or >5", "late < 1 OR late > 5"),
        ("late", "> 2 * rate", "late > 2 * rate"),
        ("rate", "< 9.5% or missing", "rate < 9.5 OR rate IS MISSING"),
        ("housing", "Own; \u201cfree\u201d or rent", 'housing IN ("own", "free", "rent")'),
        ("housing", "not O\u2019Neil", 'housing != "O\'Neil"'),
        ("housing", "a, b", 'housing = "a, b"'),
        ("code", 7, 'code = "007"'),
        ("code", True, 'code = "TRUE"'),
        ("owner", "WAHR", "owner"),
        ("since", datetime(2026, 1, 2), "since = 2026-01-02"),
        ("Also", "late > rate\nand code = \u201ex\u201c", 'late > rate AND code = "x"'),
    ],
)
def test_what_people_type(wide, heading, typed, meant):
    path, head = wide
    type_in(path, heading, typed)
    text = f'{head} IF {meant} THEN "bad" ELSE "good" FORMAT 2'
    assert formats.load(path) == formats.parse(text)


@pytest.mark.parametrize(
    ("heading", "typed", "message"),
    [
        ("late", "> 1,000", "B2: 1,000 may be 1000 or 1"),
        ("late", "2,5", "B2: write a number with a decimal point"),
        ("late", "> two", "B2: 'two' is not"),
        ("late", "> 2 +", "B2: unexpected"),
        ("late", "> 2 # or 3", "B2: unexpected '#'"),
        ("late", "> 2) OR (TRUE", "B2: the brackets"),
        ("late", "=1+1", "B2: this is a formula"),
        ("housing", "> 2", "C2: '> 2' is no value"),
        ("housing", "not own and not rent", "C2: 'own and not rent' is no value"),
        ("code", datetime(2026, 1, 2), "D2: the spreadsheet has made a date"),
        ("code", 1, 'D2: this may be "01" or "1"'),
        ("since", "< 1/2/2026", "G2: write a date with its year first"),
        ("Then", None, "J2: this needs a value"),
    ],
)
def test_a_bad_cell_is_named(wide, heading, typed, message):
    type_in(wide[0], heading, typed)
    with pytest.raises(RuleError, match=f"a.xlsx, sheet Rules, cell {message}"):
        formats.load(wide[0])


def test_a_renamed_sheet_of_tests_is_not_passed_over(path):
    edit(path, lambda sheet: setattr(sheet.parent["Tests"], "title", "Cases"))
    with pytest.raises(RuleError, match="if 'Cases' was that sheet, name it Tests again"):
        formats.load(path)


def test_a_merged_cell_holds_for_each_row_and_a_struck_one_is_refused(path):
    edit(path, lambda sheet: sheet.merge_cells("B2:B3"))
    assert RULES.rules[0].conditions[1] in formats.load(path).rules[1].conditions
    edit(path, lambda sheet: setattr(sheet["A2"], "font", Font(strike=True)))
    with pytest.raises(RuleError, match="A2: this is struck through"):
        formats.load(path)


def test_only_an_untouched_workbook_is_replaced(path, tmp_path):
    other = formats.parse(TEXT.replace("late > 2", "late > 4"))
    formats.save(other, path)
    edit(path, lambda sheet: sheet.parent.create_sheet("My sums"))
    openpyxl.Workbook().save(data := tmp_path / "data.xlsx")
    for kept in (path, data):
        before = kept.read_bytes()
        with pytest.raises(OptionError, match="force=True"):
            formats.save(RULES, kept)
        assert kept.read_bytes() == before
    with pytest.raises(RuleError, match="holds no rules"):
        formats.load(data)
    formats.save(RULES, path, force=True)
    assert formats.load(path) == RULES
    with pytest.raises(RuleError, match="damaged"):
        parse_excel(path.read_bytes()[:900])


def test_commands_write_and_read_a_workbook(tmp_path):
    rules, book = str(tmp_path / "policy.rules"), str(tmp_path / "policy.xlsx")
    formats.save(RULES, rules)
    assert CliRunner().invoke(app, ["emit", rules, "-o", book]).exit_code == 0
    assert CliRunner().invoke(app, ["diff", rules, book]).exit_code == 0
    type_in(book, "late", "> 4")
    assert "late > 4" in CliRunner().invoke(app, ["diff", rules, book]).output
    assert "--force" in CliRunner().invoke(app, ["emit", rules, "-o", book]).output


def test_an_edited_workbook_survives_a_german_libreoffice(path, tmp_path):
    if not (program := shutil.which("soffice")):
        give_up = pytest.fail if os.environ.get("RULEGEN_REQUIRE_ALL") else pytest.skip
        give_up("the workbook was not saved by a spreadsheet: install libreoffice-calc")

    def damage(sheet):
        sheet.insert_rows(2, 2)
        typed = {"late": "1-2", "housing": "\u201cown\u201d", "code": 7, "owner": True}
        for heading, value in (typed | {"rate": 0.095, "Then": "Bad", "Rule": "new"}).items():
            under(sheet, heading).value = value
        under(sheet, "rate").number_format = "0.0%"
        sheet.insert_rows(1)
        sheet["A1"] = "Credit policy"

    shutil.copy(path, edited := tmp_path / "edited.xlsx")
    edit(edited, damage)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [program, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out"]
    german = os.environ | {"LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"}
    subprocess.run([*command, path, edited], check=True, capture_output=True, env=german)
    assert formats.load(tmp_path / "out/policy.xlsx") == RULES
    new = 'new: IF 1 <= late <= 2 AND housing = "own" AND code = "007" AND rate = 9.5 AND owner'
    meant = formats.parse(TEXT.replace("R1:", f'{new} THEN "bad"\nR1:'))
    assert formats.load(tmp_path / "out/edited.xlsx") == meant


def test_a_very_wide_sheet_holds_only_its_filled_cells(tmp_path):
    inputs = "".join(f"INPUT x{n} NUMBER\n" for n in range(150))
    lines = "".join(f"IF x{n} > {n} THEN 1\n" for n in range(150))
    rules = formats.parse(f"PREDICT y\n{inputs}{lines}ELSE 0")
    formats.save(rules, path := tmp_path / "wide.xlsx")
    assert formats.load(path) == rules
    with ZipFile(path) as book:
        assert book.read("xl/worksheets/sheet1.xml").count(b"<c ") < 10 * 150
