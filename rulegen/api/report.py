"""`report`: one self-contained HTML page about a rule base."""

from typing import Any, Unpack

from rulegen.analysis.check import check
from rulegen.atomic import StrPath
from rulegen.data.reader import read_labelled
from rulegen.formats import as_rule_base
from rulegen.model import RuleBase
from rulegen.model.pending import require_plain_list
from rulegen.options.base import refuse_table_options
from rulegen.options.review import ReportOptions
from rulegen.render.report.figures import measure
from rulegen.render.report.page import render_page
lazy from rulegen.options.keywords import ReportKeywords


def report(
    rules: RuleBase | StrPath,
    data: Any = None,
    *,
    dialect: str | None = None,
    **options: Unpack[ReportKeywords],
) -> str:
    """The HTML of a report. Its figures come from `data`, or else from the counts in the rules.

    `dialect` is that of the SQL on the page. `options` are `title`, `examples`, `target` and those
    that say how a table is read. The page holds no raw rows unless `examples` asks for some.

    >>> from rulegen import parse
    >>> rules = parse('PREDICT risk INPUT age NUMBER IF age < 25 THEN "high" ELSE "low"')
    >>> "age &lt; 25" in report(rules, {"age": [19, 40], "risk": ["high", "low"]})
    True
    """
    settings = ReportOptions.of(options)
    rule_base = as_rule_base(rules)
    require_plain_list(rule_base, "report")
    examples = None
    if data is None:
        refuse_table_options(settings, but=["title"])
    else:
        examples = read_labelled(data, rule_base, settings, target=settings.target)
    checked = check(rule_base, examples)
    measured = measure(rule_base, examples, settings.examples)
    return render_page(rule_base, measured, checked, settings.title, dialect)
