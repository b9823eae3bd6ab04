"""A rule base from the text of a .rules file."""

import json
import re
from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise, starmap
from typing import Any

from lark import Token, Tree

from rulegen.formats.assembly import assemble, distinct_labels, infer_task, require_known_format
from rulegen.formats.comments import CommentQueue
from rulegen.formats.dsl.expressions import Expressions
from rulegen.formats.dsl.literals import Literals
from rulegen.formats.dsl.syntax import GRAMMAR
from rulegen.formats.metadata import read_origin
from rulegen.formats.parsing import Branch, Node, Source, UnknownInputError, first_token
from rulegen.model import ELSE, Comments, Evidence, Input, Kind, Label, Origin, Rule, RuleBase, Task
from rulegen.model.validation import label_key

_FORMAT_LINE = re.compile(r"^[ \t]*FORMAT[ \t]+([0-9]{1,9})\b", re.IGNORECASE | re.MULTILINE)
_MOST_UNKNOWN = 100
_ONCE = {"target": "PREDICT", "default": "ELSE", "format": "FORMAT", "origin": "ORIGIN"}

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
        ends: list[int] = []
        statements: list[Any] = GRAMMAR.parse(source, tokens, ends=ends).children
        self._comments = CommentQueue(tokens, source.text)
        self._single: dict[str, Statement] = {}
        self._inputs: list[Statement] = []
        self._rules: list[Statement] = []
        # Having lark place every node would make the whole reading half as slow again.
        starts = [*(_opener(each).start_pos for each in statements), len(source.text)]
        for statement, (start, following) in zip(statements, pairwise(starts), strict=True):
            self._file(statement, start, ends[bisect_right(ends, following) - 1])

    def _file(self, tree: Branch, start: int, end: int) -> None:
        """Sort one statement by its kind. Comments on FORMAT and ORIGIN pass to what follows."""
        comments = Comments()
        if tree.data not in ("format", "origin"):
            comments = self._comments.take(start, end)
        if tree.data in self._single:
            raise self._source.error(tree, f"there can be only one {_ONCE[tree.data]}")
        if tree.data in _ONCE:
            self._single[tree.data] = (tree, comments)
        elif tree.data == "input":
            self._inputs.append((tree, comments))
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
        expressions = Expressions(self._source, {each.name: each for each in reversed(inputs)})
        rules = self._read_rules(expressions)
        if "default" not in self._single:
            raise self._source.error_at_end("the rules must end with ELSE and an outcome")
        rules.append(self._default(*self._single["default"], expressions))
        counted = [tree.children[-1] for tree, _ in (*self._rules, self._single["default"])]
        with self._source.locating(_opener(target).line):
            task, classes = self._task(stated, rules, counted)
            places = {label_key(label): index for index, label in enumerate(classes)}
            frame = RuleBase(
                self._literals.name(name),
                task,
                inputs,
                (),
                rules[-1],
                classes,
                self._origin(),
                head_comments,
                self._comments.rest(),
                self._source.name,
                None if positive is None else self._label(positive.children[1]),
            )
            rules = [
                rule if tree is None else replace(rule, evidence=self._evidence(tree, places))
                for rule, tree in zip(rules, counted, strict=True)
            ]
            return assemble(frame, rules)

    def _read_rules(self, expressions: Expressions) -> list[Rule]:
        """Goes on past a rule with an undeclared input, so that `check` can list them."""
        rules: list[Rule] = []
        unknown: list[UnknownInputError] = []
        for statement in self._rules:
            try:
                rules.append(self._rule(*statement, expressions))
            except UnknownInputError as error:
                unknown.append(error)
                if len(unknown) == _MOST_UNKNOWN:
                    break
        if unknown:
            unknown[0].later = tuple(unknown[1:])
            raise unknown[0]
        return rules

    def _task(
        self, stated: Any, rules: list[Rule], counted: list[Any]
    ) -> tuple[Task, tuple[Label, ...]]:
        """The task and the classes: those listed, then any that only counts or rules name."""
        if isinstance(stated, Token):
            return Task.REGRESSION, ()
        listed = [] if stated is None else self._literals.listed(stated.children[0])
        tallied = [cell.children[0] for tree in counted for cell in _figures(tree, "class_count")]
        outcomes = [rule.outcome for rule in rules]
        if stated is None and not tallied:
            has_means = any(_figures(tree, "statistic") for tree in counted)
            if has_means or infer_task(outcomes) is Task.REGRESSION:
                return Task.REGRESSION, ()
        labels = [*starmap(self._as_label, listed), *map(self._label, tallied)]
        return Task.CLASSIFICATION, distinct_labels([*labels, *outcomes])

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
        return replace(declared, comments=comments, **changes)

    def _property(self, declared: Input, tree: Branch) -> tuple[str, Any]:
        if tree.data == "keep_blank":
            return "keeps_blank", True
        if tree.data == "cost":
            return "cost", self._literals.number(tree.children[1])
        return "missing", tuple(
            marker if isinstance(marker, str) else self._literals.value_for(declared, marker, where)
            for marker, where in self._literals.listed(tree.children[1])
        )

    def _rule(self, tree: Branch, comments: Comments, expressions: Expressions) -> Rule:
        pinned, label, _, test, outcome, reason, _ = tree.children
        name = "" if label is None else self._literals.name(label)
        if name == ELSE:
            raise self._source.error(label, "only the last rule can be named ELSE")
        conditions = tuple(expressions.conditions(test))
        rule = Rule(name, conditions, expressions.outcome(outcome), line=_opener(tree).line)
        return self._annotated(rule, pinned, reason, comments)

    def _default(self, tree: Branch, comments: Comments, expressions: Expressions) -> Rule:
        pinned, _, outcome, reason, _ = tree.children
        rule = Rule(ELSE, (), expressions.outcome(outcome), line=_opener(tree).line)
        return self._annotated(rule, pinned, reason, comments)

    def _annotated(
        self, rule: Rule, pinned: Token | None, reason: Token | None, comments: Comments
    ) -> Rule:
        because = None if reason is None else self._literals.name(reason)
        return replace(rule, pinned=pinned is not None, reason=because, comments=comments)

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
        """Words inside counts are not keywords, so that they stay free as names."""
        phrase = " ".join(words).lower()
        if phrase not in choices:
            raise self._source.error(words[0], f"expected {' or '.join(map(repr, choices))}")
        return phrase

    def _origin(self) -> Origin | None:
        if "format" in self._single:
            number = self._single["format"][0].children[1]
            with self._source.locating(number.line):
                require_known_format(self._literals.count(number))
        if "origin" not in self._single:
            return None
        token = self._single["origin"][0].children[1]
        try:
            return read_origin(json.loads(token))
        except KeyError, RecursionError, TypeError, ValueError:
            problem = 'expected JSON on one line, such as {"rulegen": "0.1.0"}'
            raise self._source.error(token, problem) from None


def _opener(statement: Branch) -> Any:
    """The first token of a statement, which the grammar always keeps."""
    return first_token(statement)


def _figures(evidence: Branch | None, kind: str) -> list[Any]:
    children = () if evidence is None else evidence.children
    return [child for child in children if isinstance(child, Tree) and child.data == kind]
