"""No command replaces data or a person's work unasked, or writes under a name that misleads."""

import shlex
import shutil
from pathlib import Path

import pytest

import rulegen
from rulegen.errors import OptionError
from rulegen.formats.hand_edits import has_edited_declarations
from rulegen.formats.sql.dialects import DIALECTS

TABLE = "id,x,y\n" + "".join(f"{n},{n % 10},{'ab'[n % 10 > 4]}\n" for n in range(12))
LEARN = "learn t.csv -t y --ignore id --preset id3"
STORED = Path(__file__).parents[1] / "formats"


@pytest.fixture
def cli(run, tmp_path, monkeypatch):
    """Run a command beside a table and its learned rules, and expect an exit status."""
    monkeypatch.chdir(tmp_path)

    def expect(command, status=0):
        result = run(*shlex.split(command))
        assert result.exit_code == status, result.stderr
        return result

    Path("t.csv").write_text(TABLE)
    expect(f"{LEARN} -o m.rules")
    return expect


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def refused(cli, command, name):
    """The message, once it is known that the file stays, and that --force replaces it."""
    before = Path(name).read_bytes()
    message = cli(f"{command} -o {name}", 2).stderr
    assert "--force" in message
    assert Path(name).read_bytes() == before
    cli(f"{command} -o {name} --force")
    assert Path(name).read_bytes() != before
    return message


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("R1:", "# Agreed with audit.\nR1:"),
        ("R1:", "PINNED R1:"),
        ("R1:", "small:"),
        ("4.5", "3.5"),
        ('THEN "a"', 'THEN "a" BECAUSE "small"'),
        ("INPUT x NUMBER", "INPUT x NUMBER COST 5"),
        ("INPUT x NUMBER", "INPUT x NUMBER LET twice = 2 * x"),
    ],
)
@pytest.mark.parametrize("is_recounted", [False, True])
def test_learning_keeps_off_an_edited_file(cli, old, new, is_recounted):
    edit("m.rules", old, new)
    if is_recounted:
        cli("refit m.rules t.csv --in-place")
    assert "refit" in refused(cli, LEARN, "m.rules")


@pytest.mark.parametrize("name", ["o.rules", "o.py", "o.sql", "o.md", "o.txt"])
def test_learning_again_replaces_an_untouched_file(cli, name):
    cli(f"{LEARN} -o {name}")
    before = Path(name).read_text()
    Path("t.csv").write_text(TABLE + "12,9,b\n")
    cli(f"{LEARN} -o {name}")
    assert Path(name).read_text() != before


@pytest.mark.parametrize("name", ["o.js", "o.dmn"])
def test_an_export_that_is_not_read_back_is_replaced_until_it_is_edited(cli, name):
    cli(f"emit m.rules -o {name}")
    edit(name, "\n", "\r\n")
    cli(f"emit m.rules -o {name}")
    edit(name, "4.5", "3.5")
    refused(cli, "emit m.rules", name)


def test_learned_declarations_are_no_edits():
    rules = rulegen.learn(
        {"x": [1, 2, 8, 9], "y": [*"aabb"]}, "y", input_costs={"x": 1}, missing="-1"
    )
    assert not has_edited_declarations(rulegen.parse(str(rules)))


@pytest.mark.parametrize("name", ["o.py", "o.sql"])
def test_an_export_follows_its_rule_file_until_it_is_edited_itself(cli, name):
    for old, new in [("R1:", "# One.\nPINNED R1:"), ("4.5", "3.5"), ("One", "Two"), ("3.5", "2.5")]:
        edit("m.rules", old, new)
        cli(f"emit m.rules -o {name}")
    edit(name, "2.5", "1.5")
    assert "edited rules" in refused(cli, "emit m.rules", name)


def test_a_copy_with_the_same_comments_is_refitted_again(cli):
    edit("m.rules", "R1:", "# Agreed.\nPINNED R1:")
    cli("refit m.rules t.csv -o next.rules")
    Path("t.csv").write_text(TABLE + "12,9,b\n")
    cli("refit m.rules t.csv -o next.rules")
    edit("next.rules", "# Agreed.", "# Only here.")
    refused(cli, "refit m.rules t.csv", "next.rules")


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "form",
    [
        "",
        "--table t",
        "--form view --table 'bank.\"a b\"' --keep id --keep 'a b' --prefix risk_",
        "--view v --table t",
        "--form dbt --table bank.loans",
    ],
)
def test_sql_keeps_its_dialect_form_and_mapping(cli, dialect, form):
    cli(f"emit m.rules --dialect {dialect} --columns x=amount {form} -o v.sql")
    written = Path("v.sql").read_text()
    for command in ("emit v.sql", "emit m.rules", "refit v.sql t.csv", "check v.sql --fix"):
        cli(f"{command} -o v.sql")
        assert Path("v.sql").read_text() == written
    cli("emit v.sql -o copy.sql")
    assert Path("copy.sql").read_text() == cli("emit v.sql --to sql").stdout == written
    assert rulegen.emit("v.sql", "sql") == written
    Path("v.sql").write_text(written.replace("4.5", "3.5"))
    cli("refit v.sql t.csv -o v.sql")
    assert Path("v.sql").read_text().count("3.5") == written.count("4.5") > 0


@pytest.mark.parametrize("dialect", ["sqlite", "snowflake"])
def test_a_stored_view_stays_a_view(cli, dialect):
    stored = STORED / f"format-1-{dialect}.sql"
    shutil.copy(stored, "v.sql")
    cli("emit v.sql -o v.sql")
    text = Path("v.sql").read_text()
    assert text.startswith("CREATE VIEW")
    assert f'"dialect":"{dialect}"' in text
    assert rulegen.load("v.sql") == rulegen.load(stored)


def test_options_overrule_the_kept_layout(cli):
    cli("emit m.rules --dialect postgresql --view v --table t --columns x=amount -o v.sql")
    cli("emit v.sql --form expression --dialect duckdb -o v.sql")
    expected = rulegen.emit("m.rules", "sql", "duckdb", columns={"x": "amount"})
    assert Path("v.sql").read_text() == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('FROM "t"', 'FROM "t" JOIN u USING (id) WHERE u.live'),
        ("SELECT", "-- Owned by the risk team.\nSELECT"),
        ("*,", "x * 2 AS twice,"),
        ('\nFROM "t"', ', 1 AS one\nFROM "t"'),
        ("*/;", "*/;\nGRANT SELECT ON v TO ann;"),
    ],
)
def test_what_a_person_added_to_sql_stays(cli, old, new):
    cli("emit m.rules --dialect postgresql --view v --table t -o v.sql")
    edit("v.sql", old, new)
    refused(cli, "refit v.sql t.csv", "v.sql")


@pytest.mark.parametrize("command", [LEARN, "emit m.rules", "emit h.sql --dialect duckdb"])
def test_hand_written_sql_stays(cli, command):
    Path("h.sql").write_text("SELECT CASE WHEN x > 1 THEN 'a' END AS y FROM t JOIN u USING (id)")
    refused(cli, command, "h.sql")


def test_a_stored_export_is_replaced_unless_it_has_a_comment(cli):
    shutil.copy(STORED / "format-1.py.txt", "o.py")
    cli("emit m.rules -o o.py")
    edit("o.py", "import re", "# Owned by the risk team.\nimport re")
    refused(cli, "emit o.py", "o.py")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (LEARN, "rows.txt"),
        ("emit m.rules", "README.md"),
        ("check m.rules --fix", "rows.dat"),
        ("predict m.rules t.csv", "rows.csv"),
        ("explain m.rules t.csv", "rows.csv"),
        ("report m.rules", "rows"),
        ("tree t.csv -t y", "rows.txt"),
        ("tree t.csv -t y", "rows.json"),
    ],
)
def test_a_data_file_stays(cli, command, name):
    Path(name).write_text(TABLE)
    refused(cli, command, name)


@pytest.mark.parametrize(
    "command",
    [
        *(f"predict m.rules t.csv --keep id --rule -o p.{end}" for end in ("csv", "tsv", "csv.gz")),
        *(f"predict m.rules t.csv --prefix a_ -o p.{end}" for end in ("json", "jsonl", "parquet")),
        "explain m.rules t.csv -o p.csv",
        "report m.rules t.csv -o p.html",
        *(f"tree t.csv -t y -o p.{end}" for end in ("txt", "svg", "dot", "json")),
        *(f"tree t.csv -t y --show trace -o p.{end}" for end in ("txt", "json")),
        *(f"tree big.csv -t y --show curve -o p.{end}" for end in ("txt", "svg", "json")),
        "tree big.csv -t y --show regions --columns x z -o p.svg",
        "learn big.csv -t y --plot p.svg",
    ],
)
def test_a_command_replaces_its_own_output(cli, command):
    rows = (f"{n % 10},{n % 7},{'ab'[n % 10 > 4]}\n" for n in range(200))
    Path("big.csv").write_text("x,z,y\n" + "".join(rows))
    cli(command)
    cli(command)


@pytest.mark.parametrize(
    "command",
    [
        *(f"emit m.rules -o k.{end}" for end in ("xls", "java", "csv", "rules.gz")),
        "emit m.rules --to python -o k.sql",
        f"{LEARN} -o k.csv --force",
        "refit m.rules t.csv -o k.parquet",
        "predict m.rules t.csv -o k.rules",
        "report m.rules -o k.pdf",
        "tree t.csv -t y -o k.py",
    ],
)
def test_a_suffix_of_another_format_is_refused(cli, command):
    assert "names another format" in cli(command, 2).stderr
    assert not [*Path().glob("k.*")]


def test_learning_writes_sql_in_a_dialect(cli):
    cli(f"{LEARN} -o m.sql --dialect duckdb")
    assert Path("m.sql").read_text() == rulegen.emit("m.rules", "sql", "duckdb")
    assert "--dialect is for writing SQL" in cli(f"{LEARN} --dialect duckdb", 2).stderr


def test_save_has_the_same_care(cli):
    learned = rulegen.load("m.rules")
    for threshold in (1, 2):  # A program replaces the rules that it built before.
        built = rulegen.parse(f'PREDICT y INPUT x NUMBER IF x > {threshold} THEN "a" ELSE "b"')
        rulegen.save(built, "b.rules")
    with pytest.raises(OptionError, match="hand-written rules"):
        rulegen.save(learned, "b.rules")
    rulegen.save(learned, "b.rules", force=True)
    assert rulegen.load("b.rules") == learned
