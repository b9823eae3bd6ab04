"""What the report's template is given."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup, escape

from rulegen.analysis.diff import Comparison
from rulegen.analysis.findings import CheckResult
from rulegen.analysis.monotonicity import monotonicity
from rulegen.analysis.phrases import answer_text, row_text
from rulegen.errors import RulegenError
from rulegen.formats import emit
from rulegen.formats.dsl import condition_text, label_text, outcome_text, value_text
from rulegen.formats.sql.dialects import dialect_named
from rulegen.formats.templates import environment
from rulegen.model import Input, RuleBase, Task
from rulegen.model.categories import common_rows
from rulegen.model.scalar import unmet_expectations
from rulegen.phrases import listing
from rulegen.render.report import terms
from rulegen.render.report.chain import chain
from rulegen.render.report.charts import flow_steps
from rulegen.render.report.figures import Measured
from rulegen.render.report.form import form_model, form_script
from rulegen.render.report.lists import label_colours, list_views
from rulegen.scoring.figures import Band, Evaluation
from rulegen.scoring.input_figures import InputFigures
from rulegen.scoring.text import input_warnings
from rulegen.version import VERSION


@dataclass(frozen=True)
class Review:
    """All that was found. `warnings` came from reading the table, which is named `table`."""

    measured: Measured
    checked: CheckResult
    table: str = ""
    warnings: Sequence[str] = ()
    earlier: str = ""
    comparison: Comparison | None = None


@dataclass(frozen=True)
class _InputView:
    """`share` is that of the rows whose deciding rule reads the input, in a file of one list."""

    input: Input
    readers: int
    share: float | None
    figures: InputFigures | None


@dataclass(frozen=True)
class _Export:
    title: str
    text: str = ""
    refusal: str = ""


def render_page(rule_base: RuleBase, review: Review, title: str | None, dialect: str | None) -> str:
    measured = review.measured
    found = measured.table or measured.stored
    lists = list_views(rule_base, measured, review.checked.findings)
    has_flow = rule_base.rules and not rule_base.points_name
    return _ENVIRONMENT.get_template("report.html.j2").render(
        base=rule_base,
        title=title or f"Rules for {rule_base.target}",
        file=os.path.basename(rule_base.source or ""),
        version=VERSION,
        is_regression=rule_base.task is Task.REGRESSION,
        positive=found.positive if found else rule_base.positive,
        best_cut=_best_cut(found.bands if found else ()),
        review=review,
        measured=measured,
        found=found,
        drift=measured.table.drift if measured.table else None,
        warnings=[*review.warnings, *_input_warnings(measured.table)],
        colours=label_colours(rule_base, found.labels if found else ()),
        lists=lists,
        anchors={view.name: view.id for each in lists for view in each.rules},
        chain=chain(rule_base),
        steps=flow_steps([r.coverage or 0.0 for r in found.rules]) if found and has_flow else [],
        inputs=_input_views(rule_base, found),
        tests=[(test, unmet_expectations(rule_base, test)) for test in rule_base.tests],
        traces={each.test: each.trace for each in review.checked.findings if each.test},
        directions=monotonicity(rule_base),
        exports=list(_exports(rule_base, dialect)),
        form=form_model(rule_base, lists, measured),
        script=form_script(rule_base),
        TERMS=terms.TERMS,
        ACTION_TERMS=terms.ACTION_TERMS,
        CUMULATIVE_TERMS=terms.CUMULATIVE_TERMS,
    )


def _best_cut(bands: Sequence[Band]) -> Band | None:
    """The band down to which alerts catch the most beyond what chance would."""
    gains = {band: (band.recall or 0.0) - band.alert_rate for band in bands}
    return max((band for band in bands if gains[band] > 0), key=gains.__getitem__, default=None)


def _input_warnings(found: Evaluation | None) -> Iterator[str]:
    """As in `evaluate`, but no rare values: they may be names, and the page is passed on."""
    if found is not None:
        for each in found.inputs:
            common = {v: n for v, n in each.new_values.items() if n >= common_rows(found.rows)}
            yield from input_warnings(replace(each, new_values=common))


def _input_views(rule_base: RuleBase, found: Evaluation | None) -> list[_InputView]:
    readers = Counter(name for rule in rule_base.every_rule for name in rule.inputs)
    readers.update(name for let in rule_base.lets if not let.rules for name in let.inputs)
    shares: dict[str, float] = defaultdict(float)
    if found and not rule_base.lets:
        for rule, own in zip(rule_base.all_rules, found.rules, strict=True):
            for name in rule.inputs:
                shares[name] += own.coverage or 0.0
    figures = {each.name: each for each in found.inputs} if found else {}
    views = [
        _InputView(each, readers[each.name], shares.get(each.name), figures.get(each.name))
        for each in rule_base.inputs
    ]
    return sorted(views, key=lambda view: (-(view.share or 0), -view.readers))


def _exports(rule_base: RuleBase, dialect: str | None) -> Iterator[_Export]:
    title = f"SQL for {dialect_named(dialect or 'sqlite').title}"
    # A CASE alone has no room for the risk, and repeats a named value wherever it is read.
    table = None if rule_base.positive is None and not rule_base.lets else "your_table"
    try:
        yield _Export(title, emit(rule_base, "sql", dialect, table=table))
    except RulegenError as error:
        yield _Export(title, refusal=str(error))
    yield _Export("Python", emit(rule_base, "python"))
    yield _Export("Rule file", emit(rule_base))


def _verbatim(text: str) -> Markup:
    """A browser would read a bare carriage return as a line feed, and change the copied code."""
    return escape(text).replace("\r", Markup("&#13;"))


_ENVIRONMENT = environment(
    answer=answer_text,
    condition=condition_text,
    label=label_text,
    listing=listing,
    number=terms.number,
    outcome=outcome_text,
    place=lambda percent: f"{percent:.3f}".rstrip("0").rstrip(".") + "%",
    present=terms.present,
    row=lambda pairs: row_text(dict(pairs)),
    share=terms.share,
    value=value_text,
    verbatim=_verbatim,
)
