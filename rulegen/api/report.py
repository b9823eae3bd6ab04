"""`report`: one self-contained HTML page about a rule base."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import get_ident
from typing import Any, Unpack

from rulegen.analysis.check import check
from rulegen.analysis.diff import diff
from rulegen.api.evaluate import evaluate_rows
from rulegen.atomic import StrPath
from rulegen.data.files import column_keys, repeatable
from rulegen.data.source import name_key, shown
from rulegen.data.table import Examples
from rulegen.formats import as_rule_base
from rulegen.model import RuleBase
from rulegen.options.analysis import ReportOptions
from rulegen.options.base import refuse_table_options
from rulegen.options.data import FileOptions
from rulegen.render.report.figures import of_counts, of_rows
from rulegen.render.report.page import Review, render_page
lazy from rulegen.options.keywords import ReportKeywords

log = logging.getLogger("rulegen")


def report(
    rules: RuleBase | StrPath,
    data: Any = None,
    *,
    earlier: RuleBase | StrPath | None = None,
    dialect: str | None = None,
    **options: Unpack[ReportKeywords],
) -> str:
    """The HTML of a report. Its figures come from `data`, or else from the counts in the rules.

    With `earlier` rules it shows what changed. `dialect` is that of the SQL on the page. `options`
    are `title`, `examples` and those of `evaluate`. The page holds no raw rows unless `examples`
    asks for some.

    >>> from rulegen import parse
    >>> rules = parse('PREDICT risk INPUT age NUMBER IF age < 25 THEN "high" ELSE "low"')
    >>> "age &lt; 25" in report(rules, {"age": [19, 40], "risk": ["high", "low"]})
    True
    """
    settings = ReportOptions.of(options)
    rule_base = as_rule_base(rules)
    before = None if earlier is None else as_rule_base(earlier)
    if data is None:
        refuse_table_options(settings, but=["title"])
        comparison = None if before is None else diff(before, rule_base)
        review = Review(of_counts(rule_base), check(rule_base), comparison=comparison)
    else:
        with repeatable(data) as source, _recorded_warnings() as warnings:
            review = _on_table(rule_base, before, source, settings)
        if isinstance(data, str | os.PathLike):  # The page names no folder.
            name = "standard input" if data == "-" else os.path.basename(data)
            warnings = [text.replace(os.fspath(source), name) for text in warnings]
            review = replace(review, table=name)
        review = replace(review, warnings=warnings)
    if before is not None:
        review = replace(review, earlier=os.path.basename(before.source or "the earlier rules"))
    return render_page(rule_base, review, settings.title, dialect)


def _on_table(
    rule_base: RuleBase, before: RuleBase | None, data: Any, settings: ReportOptions
) -> Review:
    given = settings.changed()
    reading = FileOptions.pick(given)
    is_settled = given.keys() & {"unlabelled", "target", "weights", "cost_matrix"}
    if not is_settled and name_key(rule_base.target) not in column_keys(data, [rule_base], reading):
        log.info(f"The table has no column {shown(rule_base.target)}, so errors are not measured.")
        settings = replace(settings, unlabelled=True)
    table, target, found = evaluate_rows(rule_base, data, settings, reading)
    checked = check(rule_base, None if target is None else Examples(table, target))
    comparison = None
    if before is not None:
        comparison = diff(before, rule_base, data, target=settings.target, **reading.changed())
    measured = of_rows(rule_base, table, target, found, settings.examples)
    return Review(measured, checked, comparison=comparison)


@contextmanager
def _recorded_warnings() -> Iterator[list[str]]:
    """This thread's warnings. Each is still logged, once, however often the table is read."""
    texts, thread = list[str](), get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING or record.thread != thread:
            return True
        if is_new := record.getMessage() not in texts:
            texts.append(record.getMessage())
        return is_new

    log.addFilter(note)
    try:
        yield texts
    finally:
        log.removeFilter(note)
