"""The statements around the expression, and users' own templates."""

from dataclasses import replace

import jinja2
import pytest

from rulegen import emit, parse
from rulegen.errors import OptionError, RuleError
from rulegen.model import Input, Kind
from rulegen.model.evidence import class_evidence, with_evidence
from tests.engines import ROW, engine_named

HOSTILE = "{{ 7 * 7 }} {% endraw %} {# {{ '{' }} '); -- é😀"
RULES = with_evidence(
    parse(f"""
        PREDICT risk CLASSES ("bad", "good")
        INPUT age NUMBER
        INPUT job CATEGORY
        young: IF age <= 30 THEN "bad" BECAUSE "{HOSTILE}"
        odd: IF job = "{HOSTILE}" THEN "good"
        ELSE "good"
    """),
    class_evidence([[8, 0], [0, 8], [2, 2]]),
)
ROWS = [{"age": 20.0, "job": None}, {"age": 40.0, "job": HOSTILE}, {"age": None, "job": "cook"}]
SCORED = [(0, "bad", "young", 0.9, HOSTILE), (1, "good", "odd", 0.9, None)]
SCORED += [(2, "good", "ELSE", 0.5, None)]


def test_select(engine):
    engine.load("loans", RULES.inputs, ROWS)
    sql = emit(RULES, "sql", engine.name, table="loans", keep=[ROW])
    assert sorted(engine.query(sql)) == SCORED


def test_view(engine):
    engine.load("loans", RULES.inputs, ROWS)
    sql = emit(RULES, "sql", engine.name, form="view", table="loans")
    # In Spark the table is a temporary view, which only another such can read.
    engine.query(sql.replace("VIEW", "TEMPORARY VIEW") if engine.name == "spark" else sql)
    try:
        rows = engine.query(
            f"SELECT {ROW}, prediction, {engine.quote('rule')}, probability, reason, age"
            " FROM loans_scored"
        )
    finally:
        engine.query("DROP VIEW loans_scored")
    assert sorted(rows) == [(*each, row["age"]) for each, row in zip(SCORED, ROWS, strict=True)]


def test_a_dbt_model_keeps_text_from_jinja():
    engine, column = engine_named("duckdb"), "{{ job }}\r"
    rows = [{"age": row["age"], column: row["job"]} for row in ROWS]
    engine.load("loans", [RULES.inputs[0], Input(column, Kind.CATEGORY)], rows)
    model = emit(
        RULES, "sql", "duckdb", form="dbt", table="it's", keep=ROW, columns={"job": column}
    )
    compiled = jinja2.Template(model).render(ref={"it's": "loans"}.get)
    assert engine.query(f"SELECT * FROM ({compiled})") == SCORED
    assert parse(model, "sql") == RULES
    assert parse(compiled, "sql").rules == RULES.rules
    assert "FROM {{ source('a', 'b') }}" in emit(RULES, "sql", "duckdb", form="dbt", table="a.b")


def test_stale_probabilities_are_left_out(caplog):
    sql = emit(replace(RULES, rules=RULES.rules[1:]), "sql", table="loans")
    assert "AS `rule`" in sql
    assert "AS `probability`" not in sql
    assert "AS `reason`" not in sql
    assert "refit" in caplog.text


def test_results_must_not_take_an_inputs_name():
    with pytest.raises(RuleError, match="prefix="):
        emit(RULES, "sql", table="t", columns={"job": "Reason"})
    sql = emit(RULES, "sql", table="t", columns={"job": "Reason"}, prefix="risk_")
    assert "AS `risk_reason`" in sql
    assert parse(sql, "sql") == RULES


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"form": "view"}, "give table="),
        ({"form": "expression", "table": "t"}, "need the form"),
        ({"form": "select", "table": "t", "view": "v"}, "does not go with"),
        ({"form": "dbt", "table": "t"}, "name it with dialect="),
        ({"table": "a..b"}, "not a table's name"),
        ({"columns": {"agee": "x"}}, "did you mean 'age'"),
        ({"tabel": "t"}, "did you mean 'table'"),
    ],
)
def test_bad_options(options, problem):
    with pytest.raises(OptionError, match=problem):
        emit(RULES, "sql", **options)


def test_the_command(run, tmp_path):
    (tmp_path / "risk.rules").write_text(emit(RULES), encoding="utf-8")
    options = ["--dialect", "postgresql", "--view", "s.v", "--table", "t", "--columns", "age=years"]
    sql = run("emit", tmp_path / "risk.rules", "--to", "sql", *options).stdout
    assert sql.startswith('CREATE VIEW "s"."v" AS')
    assert """NULLIF("years"::float8, 'NaN') AS "_age\"""" in sql


@pytest.fixture
def render(tmp_path):
    def rendered(template, **options):
        (tmp_path / "own.j2").write_text(template)
        return emit(RULES, "sql", template=tmp_path / "own.j2", **options)

    return rendered


def test_a_template(render):
    sql = render(
        """SELECT {{ "rulegen_row" | identifier }}, {{ case }} {{ comment }} AS risk,
        {{ rule_case }}, {{ probability_case }},
        CASE {% for rule in rules %} WHEN {{ rule.when }} THEN {{ rule.reason }} {% endfor %}
        ELSE {{ default.reason }} END, {{ plain.target | literal }}, {{ inputs[0].read }}
        FROM {{ table }}""",
        table="loans",
    )
    engine = engine_named("sqlite")
    engine.load("loans", RULES.inputs, ROWS)
    expected = [(*each, "risk", row["age"]) for each, row in zip(SCORED, ROWS, strict=True)]
    assert engine.query(sql) == expected
    assert parse(sql, "sql") == RULES


@pytest.mark.parametrize(
    ("template", "problem"),
    [
        ("\n{{ case.__class__.__mro__ }}", ":2: access to attribute '__class__'"),
        ("{{ rules.clear() }}", "unsafe"),
        ("{% include 'own.j2' %}", "no loader"),
        ("\n\n{{ cas }}", ":3: 'cas' is undefined"),
        ("\n{% for %}", ":2: Expected an expression"),
        ("{{ 1 / 0 }}", ":1: division by zero"),
        ("{{ case * 10000000000 }}", "over the limit"),
        ("{% for _ in range(99999) %}{{ case * 999 }}{% endfor %}", "over the limit"),
    ],
)
def test_a_template_is_sandboxed(render, template, problem):
    with pytest.raises(OptionError, match=problem):
        render(template)
