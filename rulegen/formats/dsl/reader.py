"""A rule base from the text of a .rules file."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import starmap
from typing import Any

from rulegen.errors import suggestion
from rulegen.formats.assembly import assemble, distinct_labels, infer_task, require_known_format
from rulegen.formats.comments import CommentQueue
from rulegen.formats.dsl.expressions import Expressions
from rulegen.formats.dsl.literals import Literals
from rulegen.formats.dsl.printer import name_text
from rulegen.formats.dsl.syntax import GRAMMAR
from rulegen.formats.metadata import read_origin
from rulegen.formats.parsing import Branch, Node, Source, Token, UnknownInputError
from rulegen.model import (
    ELSE,
    Comments,
    Direction,
    Evidence,
    Formula,
    Input,
    Kind,
    Label,
    Let,
    Origin,
    Points,
    Rule,
    RuleBase,
    RuleList,
    Scale,
    StoredTest,
    Task,
)
from rulegen.model.expression_checks import Declared
from rulegen.model.program import outcome_kind
from rulegen.model.risk import are_risk_tiers
from rulegen.model.rules import MISSING_RANKS, NO_COMMENTS, RISING
from rulegen.model.validation import label_key

_FORMAT_LINE = re.compile(r"^[ \t]*FORMAT[ \t]+([0-9]{1,9})\b", re.IGNORECASE | re.MULTILINE)
_MOST_UNKNOWN = 100
_ONCE = {"target": "PREDICT", "default": "ELSE", "format": "FORMAT", "origin": "ORIGIN"}
_LETS = ("let", "let_list", "let_points")

Statement = tuple[Branch, Comments]


def parse_dsl(text: str, source: str | None = None) -> RuleBase:
    """The rule base in a text. A fault raises a ParseError that names `source` and the place."""
    located = Source(text, source)
    # A later format may not fit this grammar, so its number is looked for first.
    if stated := _FORMAT_LINE.search(located.text):
        with located.locating(located.text.count("\n", 0, stated.start()) + 1):
            require_known_format(int(stated.group(1)))
    return _FileReader(located).read()


class _FileReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._literals = Literals(source)
        tokens: list[Token] = []
        statements: list[Any] = GRAMMAR.parse(source, tokens).children
        self._comments = CommentQueue(tokens, source.text)
        self._single: dict[str, Statement] = {}
        self._inputs: list[Statement] = []
        self._rules: list[Statement] = []
        self._logic: list[Branch] = []
        self._tests: list[Statement] = []
        pieces = [piece for statement in statements for piece in (statement, *_inner(statement))]
        self._comments_on = {
            piece: self._comments.take(piece.start_pos, _own_end(piece))
            for piece in pieces
            if piece.data not in ("format", "origin")  # Their comments pass to what follows.
        }
        for statement in statements:
            self._file(statement, self._comments_on.get(statement, NO_COMMENTS))

    def _file(self, tree: Branch, comments: Comments) -> None:
        """Sort one statement by its kind."""
        if tree.data in (*_LETS, "rule", "default"):
            self._logic.append(tree)
        if tree.data in self._single:
            raise self._source.error(tree, f"there can be only one {_ONCE[tree.data]}")
        if tree.data in _ONCE:
            self._single[tree.data] = (tree, comments)
        elif tree.data == "input":
            self._inputs.append((tree, comments))
        elif tree.data == "stored_test":
            self._tests.append((tree, comments))
        elif tree.data in _LETS:
            return
        elif "default" in self._single:
            raise self._source.error(tree, "a rule after the ELSE is never tried; move it up")
        else:
            self._rules.append((tree, comments))

    def read(self) -> RuleBase:
        if "target" not in self._single:
            raise self._source.error_at(1, None, "the file needs a line such as PREDICT risk")
        target, head_comments = self._single["target"]
        _, name, stated, positive = target.children
        inputs = tuple(self._input(*statement) for statement in self._inputs)
        origin = self._origin()
        has_lets = any(tree.data in _LETS for tree in self._logic)
        as_written = self._format() > 1 or has_lets or bool(self._tests)
        lets, rules, known = self._read_logic(inputs, as_written)
        if "default" not in self._single:
            problem = "the rules must end with ELSE and an outcome"
            if self._logic and self._logic[-1].data == "let_list":
                problem += f"; the last ELSE belongs to LET {name_text(lets[-1].name)}"
            raise self._source.error_at_end(problem)
        if not as_written and not _fit_format_1(rules, has_classes=isinstance(stated, Branch)):
            lets, rules, known = self._read_logic(inputs, as_written=True)
        counted = [tree.children[-1] for tree, _ in (*self._rules, self._single["default"])]
        with self._source.locating(target.children[0].line):
            has_risk = positive is not None or are_risk_tiers(origin)
            task, classes = self._task(stated, rules, counted, known, has_risk)
            places = {label_key(label): index for index, label in enumerate(classes)}
            frame = RuleBase(
                self._literals.name(name),
                task,
                inputs,
                (),
                rules[-1],
                classes,
                origin,
                head_comments,
                self._comments.rest(),
                self._source.name,
                None if positive is None else self._label(positive.children[1]),
                tuple(lets),
            )
            results = _results(frame, rules) if self._tests else {}
            tests = tuple(self._test(*each, frame, results) for each in self._tests)
            rules = [
                rule if tree is None else replace(rule, evidence=self._evidence(tree, places))
                for rule, tree in zip(rules, counted, strict=True)
            ]
            return assemble(replace(frame, tests=tests), rules)

    def _read_logic(
        self, inputs: tuple[Input, ...], as_written: bool
    ) -> tuple[list[Let], list[Rule], Declared]:
        """Goes on past a rule with an undeclared input, so that `check` can list them."""
        known = {each.name: each for each in reversed(inputs)}
        named = {self._literals.name(t.children[1]) for t in self._logic if t.data in _LETS}
        expressions = Expressions(self._source, known, named, as_written)
        lets: list[Let] = []
        rules: list[Rule] = []
        unknown: list[UnknownInputError] = []
        for tree in self._logic:
            try:
                if tree.data not in _LETS:
                    rules.append(self._rule(tree, expressions))
                    continue
                lets.append(let := self._let(tree, expressions))
                if let.name in known:
                    problem = f"{let.name!r} already names an input or a value"
                    raise self._source.error(tree.children[1], problem)
                known[let.name] = let.as_input(known)
            except UnknownInputError as error:
                unknown.append(error)
                if len(unknown) == _MOST_UNKNOWN or tree.data in _LETS:
                    break
        if unknown:
            unknown[0].later = tuple(unknown[1:])
            raise unknown[0]
        return lets, rules, known

    def _let(self, tree: Branch, expressions: Expressions) -> Let:
        keyword, name, sign, *rest = tree.children
        self._spelt([sign], "=")
        inner = _inner(tree)
        closing = self._comments_on[inner.pop()] if tree.data == "let_points" else Comments()
        rules = tuple(self._rule(each, expressions) for each in inner)
        for counts in filter(None, (each.children[-1] for each in inner)):
            raise self._source.error(counts, "only the rules of the main list have counts")
        definition: Formula | RuleList | Points = RuleList(rules)
        if tree.data == "let":
            definition = Formula(expressions.operand(rest[0]))
        elif tree.data == "let_points":
            scale = rest[2] and self._scale(*rest[2].children)
            definition = Points(self._literals.signed(rest[1]), rules, scale)
        comments = self._comments_on[tree]
        return Let(self._literals.name(name), definition, comments, closing, keyword.line)

    def _scale(self, _: Token, odds: Branch, at: Token, score: Branch, *rest: Any) -> Scale:
        *words, points = rest
        self._spelt([at], "at")
        sign = 1 if self._spelt(words, "double every", "halve every") == "double every" else -1
        number = self._literals.number
        return Scale(number(odds), number(score), sign * number(points))

    def _test(
        self, tree: Branch, comments: Comments, frame: RuleBase, results: Mapping[str, Input | None]
    ) -> StoredTest:
        keyword, name, given, _, expected = tree.children
        return StoredTest(
            self._literals.name(name),
            self._bindings(given, frame.inputs_by_name, "an INPUT"),
            self._bindings(expected, results, "the target or a LET"),
            comments,
            keyword.line,
        )

    def _bindings(
        self, tree: Branch | None, allowed: Mapping[str, Input | None], noun: str
    ) -> tuple[tuple[str, Any], ...]:
        """Names with their values. One that stands for None takes a label of any kind."""
        found = []
        for token, sign, value in (each.children for each in (tree.children if tree else ())):
            if (name := self._literals.name(token)) not in allowed:
                problem = f"{name!r} is not {noun}{suggestion(name, allowed)}"
                raise self._source.error(token, problem)
            if sign.type != "IS":
                self._spelt([sign], "=")
            written = None if isinstance(value, Token) else self._literals.signed(value)
            if written is not None and (declared := allowed[name]):
                written = self._literals.value_for(declared, written, value)
            found.append((name, written))
        return tuple(found)

    def _task(
        self, stated: Any, rules: list[Rule], counted: list[Any], known: Declared, has_risk: bool
    ) -> tuple[Task, tuple[Label, ...]]:
        """The task and the classes: those listed, then any that only counts or rules name."""
        if isinstance(stated, Token):
            return Task.REGRESSION, ()
        listed = [] if stated is None else self._literals.listed(stated.children[0])
        tallied = [cell.children[0] for tree in counted for cell in _figures(tree, "class_count")]
        outcomes = [rule.outcome for rule in rules]
        if stated is None and not tallied:
            has_means = any(_figures(tree, "statistic") for tree in counted)
            if has_means or infer_task(outcomes, known) is Task.REGRESSION:
                return Task.REGRESSION, ()
        labels = [*starmap(self._as_label, listed), *map(self._label, tallied)]
        return Task.CLASSIFICATION, distinct_labels(
            labels if listed and has_risk else [*labels, *outcomes]
        )

    def _label(self, value: Branch) -> Label:
        return self._as_label(self._literals.signed(value), value)

    def _as_label(self, written: Any, where: Node) -> Label:
        if not isinstance(written, Label):
            raise self._source.error(where, "a class is text in quotes, a number, TRUE or FALSE")
        return written

    def _input(self, tree: Branch, comments: Comments) -> Input:
        keyword, name, kind, known, *properties = tree.children
        declared = Input(self._literals.name(name), Kind[kind.type], line=keyword.line)
        changes: dict[str, Any] = {}
        if known is not None:
            if declared.kind is not Kind.CATEGORY:
                raise self._source.error(kind, "only a CATEGORY can list its values")
            if known.children and getattr(known.children[-1], "type", None) == "ELLIPSIS":
                changes["has_unlisted"] = bool(known.children.pop())
            changes["categories"] = self._literals.values_for(declared, known)
        for given in properties:
            key, value = self._property(declared, given)
            if key in changes:
                raise self._source.error(given, f"{given.children[0].upper()} is given twice")
            changes[key] = value
        rank = changes.pop("missing_rank", 0)
        if "monotone" in changes:
            changes["monotone"] = Direction(changes["monotone"], rank)
        elif rank:
            raise self._source.error(tree, "MISSING HIGHEST or LOWEST goes with MONOTONE")
        return replace(declared, comments=comments, **changes)

    def _property(self, declared: Input, tree: Branch) -> tuple[str, Any]:
        if tree.data == "keep_blank":
            return "keeps_blank", True
        if tree.data == "unit":
            return "unit", self._literals.literal(tree.children[1])
        if tree.data == "fixed":
            return "is_fixed", True
        if tree.data == "reason":
            return "reason", self._literals.name(tree.children[1])
        if tree.data == "monotone":
            return "monotone", RISING[self._spelt(tree.children[1:], *RISING)]
        if tree.data == "missing_rank":
            if (word := str(tree.children[1]).lower()) not in MISSING_RANKS:
                problem = "expected markers in brackets, or HIGHEST or LOWEST"
                raise self._source.error(tree.children[1], problem)
            return "missing_rank", MISSING_RANKS[word]
        if tree.data == "cost":
            return "cost", self._literals.number(tree.children[1])
        return "missing", tuple(
            marker if isinstance(marker, str) else self._literals.value_for(declared, marker, where)
            for marker, where in self._literals.listed(tree.children[1])
        )

    def _rule(self, tree: Branch, expressions: Expressions) -> Rule:
        if tree.data == "default":
            (pinned, _, outcome, reason, _), name, test = tree.children, ELSE, None
        else:
            pinned, label, _, test, outcome, reason, _ = tree.children
            name = "" if label is None else self._literals.name(label)
            if name == ELSE:
                raise self._source.error(label, "only the last rule can be named ELSE")
        return Rule(
            name,
            *expressions.logic(test, outcome),
            reason=None if reason is None else self._literals.name(reason),
            pinned=pinned is not None,
            comments=self._comments_on[tree],
            line=self._source.lines.line(tree.start_pos),
        )

    def _evidence(self, tree: Branch, places: dict[tuple[bool, object], int]) -> Evidence:
        rows, noun, *figures = tree.children
        self._spelt([noun], "rows", "row")
        statistics = {}
        for figure in _figures(tree, "statistic"):
            *words, value = figure.children
            key = self._spelt(words, "others p =", "mean =", "rmse =")
            statistics[key.split()[0]] = self._literals.number(value)
        counts, shares = [0] * len(places), [statistics.get("others", 0.0)] * len(places)
        for cell in _figures(tree, "class_count"):
            label, count, *words, share = cell.children
            self._spelt(words, "p =")
            if not places:
                raise self._source.error(cell, "a regression has no counts by class")
            place = places[label_key(self._label(label))]
            counts[place], shares[place] = self._literals.count(count), self._literals.number(share)
        marks = [figure[1:] for figure in figures if isinstance(figure, Token)]
        return Evidence(
            self._literals.count(rows),
            tuple(counts),
            tuple(shares),
            statistics.get("mean"),
            statistics.get("rmse"),
            "".join(marks),
        )

    def _spelt(self, words: list[Any], *choices: str) -> str:
        """Words inside counts and odds are not keywords, so that they stay free as names."""
        phrase = " ".join(words).lower()
        if phrase not in choices:
            raise self._source.error(words[0], f"expected {' or '.join(map(repr, choices))}")
        return phrase

    def _format(self) -> int:
        if "format" not in self._single:
            return 1
        number = self._single["format"][0].children[1]
        with self._source.locating(number.line):
            require_known_format(version := self._literals.count(number))
        return version

    def _origin(self) -> Origin | None:
        if "origin" not in self._single:
            return None
        token = self._single["origin"][0].children[1]
        try:
            return read_origin(json.loads(token))
        except KeyError, RecursionError, TypeError, ValueError:
            problem = 'expected JSON on one line, such as {"rulegen": "0.1.0"}'
            raise self._source.error(token, problem) from None


def _inner(statement: Branch) -> list[Any]:
    """The rules of a LET, and any END."""
    children = statement.children if statement.data in _LETS else ()
    return [each for each in children if getattr(each, "data", "") in ("rule", "default", "end")]


def _own_end(statement: Branch) -> int:
    """Where a statement ends or, if it has rules of its own, its heading."""
    if inner := _inner(statement):
        return max(each.end_pos for each in statement.children[: -len(inner)] if each)
    return statement.end_pos


def _results(frame: RuleBase, rules: list[Rule]) -> dict[str, Input | None]:
    """What a test can expect, each with the input whose kind its value takes."""
    results: dict[str, Input | None] = {let.name: frame.declared[let.name] for let in frame.lets}
    kind = next(filter(None, (outcome_kind(r.outcome, frame.declared) for r in rules)), None)
    is_moment = kind is Kind.DATE or kind is Kind.TIMESTAMP
    results[frame.target] = Input(frame.target, kind) if kind and is_moment else None
    return results


def _fit_format_1(rules: list[Rule], has_classes: bool) -> bool:
    computes = any(rule.formula for rule in rules)
    return all(rule.is_plain for rule in rules) and not (has_classes and computes)


def _figures(evidence: Branch | None, kind: str) -> list[Any]:
    children = () if evidence is None else evidence.children
    return [child for child in children if isinstance(child, Branch) and child.data == kind]
