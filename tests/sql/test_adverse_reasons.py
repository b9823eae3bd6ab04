"""A statement's reasons are the library's."""

from rulegen import emit, predict_reasons
from tests.engines import ROW
from tests.scoring.test_reasons import ROWS, every_file


@every_file
def test_sql_gives_the_same_reasons(engine, rules):
    engine.load("scratch", rules.inputs, ROWS)
    sql = emit(rules, "sql", engine.name, table="scratch", keep=[ROW], reasons=3)
    found = sorted(engine.query(sql.strip(";\n")), key=lambda row: row[0])
    assert [[*row[-3:]] for row in found] == predict_reasons(rules, ROWS, 3).tolist()
