"""SQL as a rule base: what rulegen emitted, edited or not, and what people write by hand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lark import Token

from rulegen.errors import OptionError, suggestion
from rulegen.formats.assembly import assemble, infer_task
from rulegen.formats.parsing import Source
from rulegen.formats.sql.cases import Yields, risk_column, yielded_values
from rulegen.formats.sql.collations import column_collation
from rulegen.formats.sql.comment import PATTERN, Description, read_comment
from rulegen.formats.sql.conversion import Conversion
from rulegen.formats.sql.dbt import unescape_from_dbt
from rulegen.formats.sql.dialects import DIALECTS, Dialect
from rulegen.formats.sql.literals import mixed_results
from rulegen.formats.sql.normal_form import Spellings
from rulegen.formats.sql.statements import Item, choose_item, find_items
from rulegen.formats.sql.syntax import parse_expression
from rulegen.formats.sql.tokens import Refusal, tokenise
from rulegen.limits import MAX_RULES
from rulegen.model import Kind, Rule, RuleBase, Task
from rulegen.model.evidence import first_stale
from rulegen.options.sql import SqlOptions


def parse_sql(text: str, source: str | None = None, **sql_options: Any) -> RuleBase:
    """The rules of a CASE expression, alone or in a statement. `source` names its file.

    >>> sql = "SELECT CASE WHEN NOT age > 30 OR age IS NULL THEN 'young' END AS band FROM people"
    >>> print(parse_sql(sql, dialect="postgresql"))
    PREDICT band CLASSES ("young")
    INPUT age NUMBER
    <BLANKLINE>
    R1: IF (age <= 30 OR age IS MISSING) THEN "young"
    ELSE NULL
    <BLANKLINE>
    FORMAT 1
    <BLANKLINE>
    """
    options = SqlOptions.of(sql_options)
    file = Source(text, source, same_newlines=False)
    description = description_of(file)
    if description is None and options.dialect is None:
        problem = f"say which engine this SQL is for, with --dialect {'|'.join(DIALECTS)}"
        raise file.error_at(1, None, problem)
    dialect = description.dialect if description else DIALECTS[str(options.dialect)]
    if description and description.is_dbt:
        file = Source(unescape_from_dbt(file.text), source, same_newlines=False)
    with file.locating():
        try:
            return _read(file, dialect, description, options)
        except Refusal as refusal:
            raise file.error(refusal.token, str(refusal)) from None


def description_of(file: Source) -> Description | None:
    """What rulegen's comment says. Text in the rules could look like it, but comes before it."""
    found = [*PATTERN.finditer(file.text)]
    if not found:
        return None
    with file.locating(file.text.count("\n", 0, found[-1].start()) + 1):
        return read_comment(found[-1][1])


def _read(
    file: Source, dialect: Dialect, description: Description | None, options: SqlOptions
) -> RuleBase:
    item, is_described = find_expression(file, dialect, description, options.alias)
    whens = [token for token in item.tokens if token.type == "THEN"]
    if len(whens) > MAX_RULES:
        raise Refusal(item.tokens[0], f"{len(whens):,} rules are over the limit of {MAX_RULES:,}")
    expression = parse_expression(file, item.tokens, dialect)
    types = {name.lower(): Kind(kind) for name, kind in options.types.items()}
    collation = column_collation(options.collation)
    if description is None or not is_described:
        conversion = Conversion(expression, dialect, {}, types, collation)
        return _hand_written(conversion, item, dialect, options, file.name)
    frame = description.metadata.frame
    known = {description.columns.get(each.name, each.name): each for each in frame.inputs}
    conversion = Conversion(expression, dialect, known, types, collation)
    rules = conversion.rules(description.spellings)
    _refuse_coercion(conversion, dialect)
    if any(isinstance(label, bool) for label in frame.classes) and dialect.truths[1] == "1":
        rules = [_with_truth(rule) for rule in rules]
    inputs = {**frame.inputs_by_name, **conversion.inputs}
    _refuse_unknown_types(options, [*known, *inputs, frame.target])
    frame = replace(frame, inputs=tuple(inputs.values()))
    rule_base = replace(description.metadata, frame=frame).complete(rules, file.name)
    if rule_base.positive is None:
        return rule_base

    def plainly(column: Item) -> list[Rule]:
        parsed = parse_expression(file, column.tokens, dialect)
        return Conversion(parsed, dialect, known, types, collation).rules(Spellings())

    # The risk has a CASE of its own, and an edit to that alone is an edit to the answer.
    for yields, column in companions(file, description, rule_base).items():
        if yields in ("probability", "risk"):
            due = zip(plainly(item), yielded_values(rule_base, yields), strict=False)
            stated = [(rule.conditions, rule.outcome) for rule in plainly(column)]
            for index, (rule, share) in enumerate(due):
                if stated[index : index + 1] != [(rule.conditions, share)]:
                    return _stale_at(rule_base, index)
    return rule_base


def _stale_at(rule_base: RuleBase, index: int) -> RuleBase:
    rules = list(rule_base.all_rules)
    if found := rules[index].evidence:
        rules[index] = replace(rules[index], evidence=replace(found, fingerprint=""))
    return replace(rule_base, rules=tuple(rules[:-1]), default=rules[-1])


def companions(file: Source, description: Description, rule_base: RuleBase) -> dict[Yields, Item]:
    """The columns beside an emitted SELECT's prediction whose values the rules still give."""
    if description.alias is None:
        return {}
    dialect, prefix = description.dialect, description.alias[: -len("prediction")]
    names: dict[Yields, str] = {"rule": f"{prefix}rule", "reason": f"{prefix}reason"}
    if first_stale(rule_base) is None:
        names["probability"] = f"{prefix}probability"
        if rule_base.positive is not None:
            names["risk"] = risk_column(rule_base.positive, dialect, prefix)
    tokens = [token for token in tokenise(file.text, dialect) if token.type != "COMMENT"]
    # Snowflake's are in upper case, but in lower case in exports of release 0.1.0.
    items = {(each.alias or "").upper(): each for each in find_items(tokens, dialect)}
    return {yields: items[name.upper()] for yields, name in names.items() if name.upper() in items}


def find_expression(
    file: Source, dialect: Dialect, description: Description | None, alias: str | None
) -> tuple[Item, bool]:
    """The expression to read, and whether rulegen's comment is about it."""
    everything = [*tokenise(file.text, dialect)]
    tokens = [token for token in everything if token.type != "COMMENT"]
    comments = [t for t in everything if t.type == "COMMENT" and PATTERN.fullmatch(t)]
    if not tokens:
        raise file.error_at_end("there is no SQL here")
    if len(comments) > 1:
        raise Refusal(comments[1], "this is a second rule base; keep one in a file")
    items = find_items(tokens, dialect)
    described = _described(items, comments[0], description) if comments and description else None
    item = described if described and alias is None else choose_item(items, alias)
    return item, item is described


def _described(items: Sequence[Item], comment: Token, description: Description) -> Item | None:
    if description.alias is None:
        found = [item for item in items if item.holds(comment)]
    else:
        found = [item for item in items if item.alias == description.alias]
    found = found or [item for item in items if item.branches] or [*items]
    return found[0] if len(found) == 1 else None


def _with_truth(rule: Rule) -> Rule:
    return replace(rule, outcome=bool(rule.outcome)) if rule.outcome in (0, 1) else rule


def _refuse_coercion(conversion: Conversion, dialect: Dialect) -> None:
    values = [getattr(result, "value", 0.0) for result in conversion.results]
    if mixed := mixed_results(values, dialect):
        node = next(
            r.node for r, v in zip(conversion.results, values, strict=True) if v is mixed[1]
        )
        raise node.refusal(
            f"the results {mixed[0]!r} and {mixed[1]!r} differ in type, and {dialect.title} would"
            " convert one; write them alike"
        )


def _refuse_unknown_types(options: SqlOptions, names: Sequence[str]) -> None:
    for name in options.types:
        if name.lower() not in map(str.lower, names):
            raise OptionError(f"types: the SQL has no column {name!r}{suggestion(name, names)}")


def _hand_written(
    conversion: Conversion, item: Item, dialect: Dialect, options: SqlOptions, source: str | None
) -> RuleBase:
    rules = conversion.rules(Spellings())
    _refuse_coercion(conversion, dialect)
    target = item.alias or "prediction"
    task = infer_task(rule.outcome for rule in rules)
    _refuse_unknown_types(options, [*conversion.inputs, target])
    for name, kind in options.types.items():
        if name.lower() == target.lower() and target not in conversion.inputs:
            task = Task.REGRESSION if kind == "number" else Task.CLASSIFICATION
    inputs = tuple(conversion.inputs.values())
    return assemble(RuleBase(target, task, inputs, (), rules[-1], source=source), rules)
