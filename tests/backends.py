"""A rule base's answers from every back end, each one really run."""

import rulegen
from tests.engines import EMBEDDED, engine_named


def python_module(rule_base):
    """The names that the emitted Python defines."""
    names = {"__name__": "emitted"}
    exec(rulegen.emit(rule_base, "python"), names)
    return names


def answers(rule_base, rows):
    """By back end, the outcome for each row. Rows are dicts that hold every input."""
    predict = python_module(rule_base)["predict"]
    reread = rulegen.parse(rulegen.emit(rule_base, "dsl"), "dsl")
    found = {
        "library": library_answers(rule_base, rows),
        "dsl": library_answers(reread, rows),
        "python": [predict(row) for row in rows],
    }
    for name in EMBEDDED:
        sql = rulegen.emit(rule_base, "sql", dialect=name)
        found[name] = engine_named(name).run(sql, rule_base.inputs, rows)
    return found


def agreed_answers(rule_base, rows):
    """The outcome for each row, once every back end has been seen to give it."""
    found = answers(rule_base, rows)
    assert found == dict.fromkeys(found, found["library"]), f"{found}\n{rule_base}"
    return found["python"]


def library_answers(rule_base, rows, **options):
    outcomes = rulegen.predict(rule_base, rows, **options).tolist()
    return [None if outcome != outcome else outcome for outcome in outcomes]  # NaN stands for NULL.
