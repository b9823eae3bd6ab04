"""SQL as a rule base: what rulegen emitted, edited or not, and what people write by hand."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from rulegen.errors import OptionError, suggestion
from rulegen.formats.assembly import assemble, infer_task
from rulegen.formats.parsing import Source, Token
from rulegen.formats.sql.arithmetic import STATED
from rulegen.formats.sql.collations import Collations
from rulegen.formats.sql.comment import PATTERN, Description, read_comment
from rulegen.formats.sql.companions import warn_of_stale_columns, with_risk_checked
from rulegen.formats.sql.conversion import Conversion
from rulegen.formats.sql.dbt import unescape_from_dbt
from rulegen.formats.sql.definitions import Definitions, Emitted, HandWritten, labels_of
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.inference import Kinds
from rulegen.formats.sql.inputs import Names, column_names, name_for
from rulegen.formats.sql.nodes import Node
from rulegen.formats.sql.normal_form import NEVER
from rulegen.formats.sql.remarks import comments_in, opening_comments
from rulegen.formats.sql.scopes import Column, Scopes
from rulegen.formats.sql.statements import Item, choose_item, find_items, place_of
from rulegen.formats.sql.syntax import MAX_DEPTH, together
from rulegen.formats.sql.tokens import Refusal, tokenise, without_tests
from rulegen.model import Comments, Formula, Input, Kind, Let, Rule, RuleBase, Task, alternatives_in
from rulegen.options.sql import SqlOptions
from rulegen.phrases import keyword
from rulegen.process_settings import SharedSetting

log = logging.getLogger("rulegen")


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
    if half := re.search("[\ud800-\udfff]", file.text):
        line = file.text.count("\n", 0, half.start()) + 1
        raise file.error_at(line, None, "this text holds half of a surrogate pair")
    description = description_of(file)
    if description is None and options.dialect is None:
        problem = f"say which engine this SQL is for, with dialect=: {', '.join(DIALECTS)}"
        raise file.error_at(1, None, problem)
    dialect = description.dialect if description else DIALECTS[str(options.dialect)]
    if description and description.is_dbt:
        file = Source(unescape_from_dbt(file.text), source, same_newlines=False)
    with file.locating(), _ROOM_TO_RECURSE:
        try:
            return Reader(file, dialect, description, options).read()
        except Refusal as refusal:
            raise file.error(refusal.token, str(refusal)) from None
        except RecursionError:
            raise file.error_at(1, None, "too many columns are computed from each other") from None


@contextmanager
def _raised_recursion_limit() -> Iterator[None]:
    """Each level of an expression takes several calls."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(usual + 12 * MAX_DEPTH)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)


_ROOM_TO_RECURSE = SharedSetting(_raised_recursion_limit)


def description_of(file: Source) -> Description | None:
    """What rulegen's comment says. Text in the rules could look like it, but comes before it."""
    found = [*PATTERN.finditer(file.text)]
    if not found:
        return None
    with file.locating(file.text.count("\n", 0, found[-1].start()) + 1):
        return read_comment(found[-1][1])


def find_expression(
    file: Source, dialect: Dialect, description: Description | None, alias: str | None
) -> tuple[Item, bool]:
    """The expression to read, and whether rulegen's comment is about it."""
    reader = Reader(file, dialect, description, SqlOptions(alias=alias))
    return replace(
        reader.item, tokens=[*without_tests(reader.item.tokens, dialect)]
    ), reader.description is not None


class Reader:
    """Finds the `item` to read among a file's `items`. `everything` is its tokens and comments."""

    def __init__(
        self, file: Source, dialect: Dialect, description: Description | None, options: SqlOptions
    ) -> None:
        self.file, self.dialect, self.options = file, dialect, options
        self.types = {name.lower(): kind for name, kind in options.types.items()}
        self.everything = everything = [
            *tokenise(file.text, dialect, not description, file.is_long)
        ]
        labels = labels_of(description) if description else {}
        self.tokens = [
            token.as_type("LABEL") if token.type == "COMMENT" else token
            for token, following in zip(everything, [*everything[1:], None], strict=False)
            if token.type != "COMMENT" or (token in labels and following == "(")
        ]
        comments = [t for t in everything if t.type == "COMMENT" and PATTERN.fullmatch(t)]
        if not self.tokens:
            raise file.error_at_end("there is no SQL here")
        if len(comments) > 1:
            raise Refusal(comments[1], "this is a second rule base; keep one in a file")
        self.items = items = find_items(self.tokens, dialect)
        described = (
            _described(items, comments[0], description) if comments and description else None
        )
        alias = options.alias
        is_chosen = described is not None and alias is None
        self.item: Item = (
            described
            if described and is_chosen
            else choose_item(self.tokens, items, alias, dialect)
        )
        self.description = description if self.item is described else None

    def read(self) -> RuleBase:
        return self._emitted(self.description) if self.description else self._hand_written()

    def _converted(
        self,
        root: Node,
        definitions: Definitions,
        columns: Mapping[Column, str],
        declared: Mapping[str, Input],
        comments: Mapping[int | Node, Comments],
    ) -> tuple[list[Rule], Names]:
        description, text = self.description, self.file.text

        def given(node: Node) -> Kind | None:
            if node.kind == "column" and columns[node.detail] in declared:
                return declared[columns[node.detail]].kind
            names = [columns[node.detail], node.detail.name] if node.kind == "column" else []
            names += [name_for(node.text(text))] if node.kind == "opaque" and self.types else []
            stated = next(filter(None, (self.types.get(name.lower()) for name in names)), None)
            return Kind.NUMBER if stated in STATED else stated and Kind(stated)

        found = definitions.found.values()
        kinds = Kinds((each.node for each in found), root, given)
        names = Names(text, columns, kinds, declared, description.lists if description else ())
        stored = (
            {name.lower(): kind for name, kind in description.stored.items()} if description else {}
        )
        collations = Collations(self.dialect, self.options.collation, description is not None)
        conversion = Conversion(kinds, names, collations, stored | self.types, comments)
        for definition in found:  # In this order none waits for another.
            if definition.kind or not description:
                conversion.define(definition)
        kind = description.gives if description else None
        rules = conversion.main_list(root, kind, self.item.alias or "score")
        self._refuse_unknown_types([*columns.values(), *(c.name for c in columns), *names.declared])
        return rules, names

    def _refuse_unknown_types(self, names: list[str]) -> None:
        described = self.description and self.description.metadata.frame.target
        names += [described or self.item.alias or "prediction"]
        for name in self.options.types:
            is_in_text = re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", self.file.text)
            if name.lower() not in map(str.lower, names) and (self.description or not is_in_text):
                raise OptionError(f"types: the SQL has no column {name!r}{suggestion(name, names)}")

    def _hand_written(self) -> RuleBase:
        item, scopes = self.item, Scopes(self.tokens, self.items, self.dialect)
        definitions = HandWritten(self.file, self.dialect, scopes)
        root = definitions.node(item)
        head, own = comments_in(self.everything, item)
        clauses: dict[int | Node, Comments] = dict(own.items())
        for source, definition in definitions.found.items():
            assert isinstance(source, Item)
            above, more = comments_in(self.everything, source)
            clauses.update([*more.items(), (definition.node, Comments(tuple(above)))])
        columns = column_names(definitions.columns.values())
        rules, names = self._converted(root, definitions, columns, {}, clauses)
        rules, lets = _finished(rules, names.lets.values())
        used = _read_by(rules, lets)
        self._refuse_hollow(rules, names)
        names.log_notes(used, self.dialect)
        target = item.alias or "prediction"
        inputs = [each for name, each in names.declared.items() if name not in names.lets]
        # A column that only a supplied part reads is the caller's concern.
        inputs = [each for each in inputs if each.name in used or not names.supplied]
        task = infer_task((rule.outcome for rule in rules), names.declared)
        if target.lower() in self.types and target not in columns.values():
            is_number = self.types[target.lower()] in ("number", *STATED)
            task = Task.REGRESSION if is_number else Task.CLASSIFICATION
        comments = Comments((*opening_comments(self.everything, item), *head))
        frame = RuleBase(target, task, tuple(inputs), (), rules[-1], comments=comments)
        return assemble(replace(frame, source=self.file.name, lets=tuple(lets)), rules)

    def _refuse_hollow(self, rules: Sequence[Rule], names: Names) -> None:
        """Rules that only hand on what the caller supplies would hide the CASE."""
        match rules:
            case [Rule(outcome=Formula(str() as name))] if name in names.supplied:
                why = names.supplied[name]
                cases = [token for token in self.item.tokens if token.type == "CASE"][:1]
                advice = [
                    f"; {keyword('alias', place_of(each))} reads the CASE inside it"
                    for each in cases
                ]
                raise Refusal(
                    why.token, f"nothing would be left for rules, since {why}{''.join(advice)}"
                )

    def _emitted(self, description: Description) -> RuleBase:
        metadata, spellings = description.metadata, description.spellings
        definitions = Emitted(self.file, description, self.tokens, self.items, self.item)
        root = definitions.by_rule(self.item)
        columns = {}
        for (key, _), column in definitions.columns.items():
            known = definitions.inputs.get(key)
            columns[column] = known.name if known else column.name
            if not known and column.name in description.declared:
                problem = f"the input {column.name!r} is read from another column"
                raise Refusal(self.item.tokens[0], problem)
        declared, changed = dict(description.declared), dict[str, Input]()
        while True:
            rules, names = self._converted(root, definitions, columns, declared | changed, {})
            if not names.unmarked:
                break
            changed |= names.without_markers()
        read = {name: spellings.let(let, changed) for name, let in names.lets.items()}
        lets = {let.name: let for let in spellings.unused} | read
        rules = spellings.rules(_named_once(rules), changed, None)
        rules, ordered = _finished(rules, lets.values(), metadata.lets)
        used = _read_by(rules, ordered)
        if problems := [why for name, why in names.supplied.items() if name in used]:
            raise together([self.file.error(why.token, str(why)) for why in problems])
        names.log_notes(used, self.dialect)
        frame = metadata.frame
        if (
            any(isinstance(label, bool) for label in frame.classes)
            and self.dialect.truths[1] == "1"
        ):
            rules = [
                replace(r, outcome=bool(r.outcome)) if r.outcome in (0, 1) else r for r in rules
            ]
        inputs = (
            each
            for name, each in names.declared.items()
            if name not in lets and name not in metadata.lets and name not in names.supplied
        )
        metadata = replace(metadata, frame=replace(frame, inputs=tuple(inputs)))
        rule_base = metadata.complete(rules, self.file.name, ordered)
        warn_of_stale_columns(rule_base, description, self.items, self.item)
        return with_risk_checked(rule_base, description, self.items, definitions, root)


def _described(items: Sequence[Item], comment: Token, description: Description) -> Item | None:
    if description.alias is None:
        found = [item for item in items if item.holds(comment)]
    else:
        found = [item for item in items if item.alias == description.alias]
    found = found or [item for item in items if item.branches] or [*items]
    return found[0] if len(found) == 1 else None


def _read_by(rules: Sequence[Rule], lets: Iterable[Let]) -> set[str]:
    tests = {id(test): test for rule in rules for test in rule.conditions}  # Rules share them.
    read = [*(each.inputs for each in tests.values()), *(let.inputs for let in lets)]
    return set[str]().union(*read, *(rule.outcome_inputs for rule in rules))


def _named_once(rules: Sequence[Rule]) -> list[Rule]:
    firsts = {rule.name: rule for rule in reversed(rules)}
    return [replace(r, name="") if r.name and firsts[r.name] is not r else r for r in rules]


def _finished(
    rules: Sequence[Rule], lets: Iterable[Let], kept: Iterable[str] = ()
) -> tuple[list[Rule], list[Let]]:
    """The rules that can hold, and the named values that they need or that are to be `kept`."""
    rules, waiting, ordered = _possible(rules), {let.name: let for let in lets}, list[Let]()
    places = {name: place for place, name in enumerate(waiting)}

    def add(names: Iterable[str]) -> None:
        for name in names:
            if let := waiting.pop(name, None):
                let = let.with_rules(_possible(let.rules))
                add(let.inputs)
                ordered.append(let)

    add([*kept, *(name for rule in rules for name in rule.inputs)] if waiting else [])
    if not kept:
        ordered.sort(key=lambda let: places[let.name])
    if ordered or all(rule.is_plain for rule in rules):
        return rules, ordered
    # One rule for each side of an OR may leave a list that needs no format 2.
    split = [
        replace(rule, conditions=each) if not at else Rule("", each, rule.outcome, line=rule.line)
        for rule in rules
        for at, each in enumerate(alternatives_in(rule.conditions))
    ]
    return (split if all(rule.is_plain for rule in split) else rules), ordered


def _possible(rules: Iterable[Rule]) -> list[Rule]:
    found = []
    for rule in rules:
        if rule.conditions == NEVER:
            log.warning("the WHEN on line %s is never true, and gives no rule", rule.line)
        else:
            found.append(rule)
    return found
