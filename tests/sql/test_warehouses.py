"""What the manuals of Snowflake, SQL Server and BigQuery ask for. None of the three is run."""

import re

import pytest
import sqlglot

from rulegen import emit, parse
from rulegen.database.exports import written
from rulegen.errors import OptionError, RuleError
from rulegen.formats.parsing import Source

TEXT = "R&D && &{a} <% b %> {{ c }} {# d"
RULES = parse(f'PREDICT y INPUT job CATEGORY IF job = "{TEXT}" THEN "a" BECAUSE "{TEXT}" ELSE "b"')


@pytest.mark.parametrize("prefix", ["", "risk_"])
def test_snowflake_results_can_be_named_without_quotes(prefix):
    sql = emit(RULES, "sql", "snowflake", form="view", table="BANK.LOANS", prefix=prefix)
    view = sqlglot.parse_one(sql, "snowflake")
    names = [(prefix + name).upper() for name in ("prediction", "rule", "reason")]
    assert view.expression.named_selects == ["*", *names]
    assert view.this.name == "LOANS_SCORED"
    assert parse(sql, "sql") == RULES
    assert [*written(RULES, Source(sql), None, None).expressions] == ["outcome", "rule", "reason"]


def test_snowflakes_command_line_finds_no_variable():
    sql = emit(RULES, "sql", "snowflake", table="T")
    assert not re.search(r"&|<%|\{[{%#]", sql)
    with pytest.raises(RuleError, match="'&D' is not allowed"):
        emit(RULES, "sql", "snowflake", columns={"job": "R&D"})


def test_a_sql_server_view_names_no_database():
    sql = emit(RULES, "sql", "sqlserver", form="view", table="bank.dbo.loans")
    assert sql.startswith("CREATE VIEW [dbo].[loans_scored] AS")
    assert "FROM [bank].[dbo].[loans]" in sql
    with pytest.raises(OptionError, match=r'view="dbo\.v"'):
        emit(RULES, "sql", "sqlserver", view="bank.dbo.v", table="loans")


@pytest.mark.parametrize("target", ["y", "y NUMBER"])
def test_a_sql_server_case_has_a_result_with_a_type(target):
    rules = parse(f"PREDICT {target} INPUT x NUMBER IF x > 1 THEN NULL ELSE NULL")
    sql = emit(rules, "sql", "sqlserver")
    assert isinstance(sqlglot.parse_one(sql, "tsql").args["default"], sqlglot.exp.Cast)
    assert parse(sql, "sql") == rules


@pytest.mark.parametrize(
    ("options", "alias"),
    [
        ({"table": "bank.Job"}, "Job_"),
        ({"table": "bank.id", "keep": ["id", "id_"]}, "id__"),
        ({"table": "bank.loans"}, ""),
    ],
)
def test_a_bigquery_table_hides_no_column(options, alias):
    sql = emit(RULES, "sql", "bigquery", **options)
    tables = sqlglot.parse_one(sql, "bigquery").find_all(sqlglot.exp.Table)
    assert [table.alias for table in tables if table.db] == [alias]
    assert parse(sql, "sql") == RULES
