"""A statement's reasons are the library's."""

import rulegen
from rulegen import emit, parse, predict_reasons
from rulegen.formats.adverse_reasons import causes
from tests.engines import ROW
from tests.scoring.test_reasons import POLICY, ROWS, every_file
from tests.sql.support import examples_of, load_side_by_side
from tests.sql.test_programs import statement
from tests.strategies import programs_with_rows


@every_file
def test_sql_gives_the_same_reasons_and_reads_back(engine, rules):
    engine.load("scratch", rules.inputs, ROWS)
    sql = emit(rules, "sql", engine.name, table="scratch", keep=[ROW], reasons=3)
    found = sorted(engine.query(sql.strip(";\n")), key=lambda row: row[0])
    assert [[*row[-3:]] for row in found] == predict_reasons(rules, ROWS, 3).tolist()
    assert parse(sql, "sql") == rules


def test_rewriting_sql_keeps_its_reasons(tmp_path):
    rulegen.save(POLICY, tmp_path / "m.sql", dialect="duckdb", table="t", reasons=2)
    before = (tmp_path / "m.sql").read_text()
    rulegen.save(rulegen.load(tmp_path / "m.sql"), tmp_path / "m.sql")
    assert (tmp_path / "m.sql").read_text() == before


def test_random_programs(engine):
    pairs = [pair for pair in examples_of(programs_with_rows(()), 60) if causes(pair[0])]
    for base, rows in pairs[:: 8 if engine.name == "spark" else 1]:
        rows = [*filter(engine.can_hold, rows)]
        [columns] = load_side_by_side(engine, "wide", [(base, rows)], len(rows))
        found = statement(engine, base, "wide", columns=columns, reasons=2)
        assert [[*row[-2:]] for row in found] == predict_reasons(base, rows, 2).tolist(), base
