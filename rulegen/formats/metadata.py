"""What exports carry beside their logic, to and from JSON values."""

import json
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.parsing import too_many_digits
from rulegen.model import (
    ELSE,
    Comments,
    Direction,
    Evidence,
    Input,
    Kind,
    Let,
    Origin,
    Points,
    Rule,
    RuleBase,
    Scale,
    StoredTest,
    Task,
    Value,
)
from rulegen.model.evidence import split_by_rows
from rulegen.model.fingerprints import logic_digests
from rulegen.model.rules import MISSING_RANKS, NO_COMMENTS, RISING
from rulegen.model.validation import validate
lazy from rulegen.formats.assembly import assemble, require_known_format

Json = dict[str, Any]


def to_json(rule_base: RuleBase) -> Json:
    """All of a rule base but its conditions, outcomes and expressions. What is empty is left out.

    >>> to_json(RuleBase("y", Task.REGRESSION, (), (), Rule(ELSE, (), 1.5)))["task"]
    'regression'
    """
    stored = _without_empties(
        format=rule_base.format_version,
        origin=rule_base.origin and origin_json(rule_base.origin),
        target=rule_base.target,
        task=str(rule_base.task),
        classes=list(rule_base.classes),
        **_comments_json(rule_base.comments),
        closing_comments=list(rule_base.closing_comments),
        inputs=[_input_json(declared) for declared in rule_base.inputs],
        lets=[_let_json(let, rule_base.declared[let.name].kind) for let in rule_base.lets],
        rules=_rules_json(rule_base.all_rules),
        tests=[_test_json(test) for test in rule_base.tests],
    )
    # FALSE is a class like any other, so it does not count as empty.
    return stored if rule_base.positive is None else stored | {"positive": rule_base.positive}


def origin_json(origin: Origin) -> Json:
    return _without_empties(
        rulegen=origin.version,
        data=origin.data_hash,
        inputs=origin.declarations_hash,
        options=dict(origin.options),
    )


@dataclass(frozen=True)
class LetNotes:
    """What is stored on a named value, with a hash of the logic that each of its rules had."""

    kind: Kind
    comments: Comments
    closing_comments: Comments
    rules: tuple[Rule, ...]
    digests: tuple[str, ...]
    scale: Scale | None

    def restored(self, let: Let) -> Let:
        definition = let.with_rules(_with_notes(let.rules, self.rules, self.digests)).definition
        if isinstance(definition, Points):
            definition = replace(definition, scale=definition.scale or self.scale)
        comments = self.comments if let.comments == Comments() else let.comments
        return Let(let.name, definition, comments, self.closing_comments, let.line)


@dataclass(frozen=True)
class Metadata:
    """A rule base whose rules have no conditions or outcomes yet, and a hash of what each had.

    Its named values and tests stand beside it until there is logic for them.
    """

    frame: RuleBase
    digests: tuple[str, ...]
    lets: Mapping[str, LetNotes]
    tests: tuple[StoredTest, ...]

    def complete(
        self, logic: Sequence[Rule], source: str | None = None, lets: Sequence[Let] = ()
    ) -> RuleBase:
        """The validated rule base, given the rules as parsed, the ELSE last, and the named values.

        A parsed rule gets the stored name, reason, pin, comments and evidence of the rule with
        its name. One named "" gets those of the rule with its logic or, if it was edited where it
        stands, of the rule that stood there.
        """
        rules = _with_notes(logic, self.frame.all_rules, self.digests)
        named = (
            self.lets[let.name].restored(let) if let.name in self.lets else let for let in lets
        )
        frame = replace(self.frame, source=source, lets=tuple(named), tests=self.tests)
        return assemble(frame, rules)


def _with_notes(
    logic: Sequence[Rule], stored: Sequence[Rule], digests: Sequence[str]
) -> list[Rule]:
    if logic and stored and logic[-1].name == stored[-1].name == ELSE:
        return [
            *_with_notes(logic[:-1], stored[:-1], digests[:-1]),
            _restored(logic[-1], stored[-1]),
        ]
    by_name = {rule.name: index for index, rule in enumerate(stored) if rule.name}
    by_digest: dict[str, deque[int]] = defaultdict(deque)
    for index, digest in enumerate(digests):
        by_digest[digest].append(index)
    places: list[int | None] = []
    own = iter(logic_digests([rule for rule in logic if not rule.name]))
    for rule in logic:
        alike = None if rule.name else by_digest[next(own)]
        places.append(alike.popleft() if alike else by_name.get(rule.name))
    if not any(rule.name for rule in logic):
        _pair_gaps(places, len(stored))
    pairs = zip(logic, places, strict=True)
    return [rule if place is None else _restored(rule, stored[place]) for rule, place in pairs]


def _pair_gaps(places: list[int | None], n_stored: int) -> None:
    """Pair each run of unknown rules with the run of lost ones in its place, if just as long."""
    lost = set(range(n_stored)).difference(places)
    start, stored_start = 0, 0
    for end, stored_end in enumerate([*places, n_stored]):
        if stored_end is not None:
            gap = range(stored_start, stored_end)
            if len(gap) == end - start and lost.issuperset(gap):
                places[start:end] = gap
                lost.difference_update(gap)
            start, stored_start = end + 1, stored_end + 1


def _restored(parsed: Rule, kept: Rule) -> Rule:
    reason = kept.reason if parsed.reason is None else parsed.reason
    comments = kept.comments if parsed.comments == NO_COMMENTS else parsed.comments
    logic = parsed.conditions, parsed.outcome
    return Rule(kept.name, *logic, kept.evidence, reason, kept.pinned, comments, parsed.line)


def from_json(stored: object) -> Metadata:
    """Read back what `to_json` wrote. Anything else raises a RuleError.

    >>> from_json({"format": 1, "task": "regression"})
    Traceback (most recent call last):
    rulegen.errors.RuleError: the stored description of the rules is damaged: no 'target'
    """
    try:
        whole = typed(stored, dict)
        require_known_format(typed(whole["format"], int))
        metadata = _read_whole(whole)
    except RuleError:
        raise
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        detail = f"no {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise RuleError(f"the stored description of the rules is damaged: {detail}") from None
    validate(metadata.frame)
    return metadata


def _without_empties(**entries: Any) -> Json:
    return {
        key: value
        for key, value in entries.items()
        if value is not False and value not in (None, [], {})
    }


def _comments_json(comments: Comments) -> Json:
    return {"comments": list(comments.above), "remark": comments.beside}


def value_json(value: Value | None) -> Any:
    """A date or a timestamp goes in a list, to tell it from text."""
    return [value.isoformat()] if isinstance(value, date) else value


def _let_json(let: Let, kind: Kind) -> Json:
    scale = let.points and let.points.scale
    return _without_empties(
        name=let.name,
        kind=str(kind),
        scale=scale and asdict(scale),
        **_comments_json(let.comments),
        end=_without_empties(**_comments_json(let.closing_comments)),
        rules=_rules_json(let.rules),
    )


def _test_json(test: StoredTest) -> Json:
    return _without_empties(
        name=test.name,
        given={name: value_json(value) for name, value in test.given},
        expected={name: value_json(value) for name, value in test.expected},
        **_comments_json(test.comments),
    )


def _input_json(declared: Input) -> Json:
    way, rank = declared.monotone.words if declared.monotone else (None, None)
    return _without_empties(
        name=declared.name,
        kind=str(declared.kind),
        missing=list(map(value_json, declared.missing)),
        unit=declared.unit or None,
        keeps_blank=declared.keeps_blank,
        categories=list(declared.categories),
        has_unlisted=declared.has_unlisted,
        cost=declared.cost,
        monotone=way,
        missing_rank=rank,
        reason=declared.reason,
        fixed=declared.is_fixed,
        **_comments_json(declared.comments),
    )


def _rules_json(rules: Sequence[Rule]) -> list[Json]:
    return [*map(_rule_json, rules, logic_digests(rules), strict=True)]


def _rule_json(rule: Rule, digest: str) -> Json:
    return _without_empties(
        name=rule.name,
        logic=digest,
        reason=rule.reason,
        pinned=rule.pinned,
        **_comments_json(rule.comments),
        **(_evidence_json(rule.evidence) if rule.evidence else {}),
    )


def _evidence_json(found: Evidence) -> Json:
    listed, others = split_by_rows(found)
    return {
        "rows": found.rows,
        "classes": None if others is None else listed,
        "counts": [found.counts[index] for index in listed],
        "p": [found.probabilities[index] for index in listed],
        "others": others,
        "mean": found.mean,
        "rmse": found.rmse,
        "fingerprint": found.fingerprint or None,
    }


def typed[T](value: object, wanted: type[T]) -> T:
    if wanted is float and type(value) is int:
        value = float(value)
    if type(value) is not wanted:
        raise TypeError(f"expected {wanted.__name__}, found {type(value).__name__}")
    return value


def _optional[T](entry: Json, key: str, wanted: type[T]) -> T | None:
    return None if entry.get(key) is None else typed(entry[key], wanted)


def _listed[T](entry: Json, key: str, wanted: type[T]) -> tuple[T, ...]:
    return tuple(typed(item, wanted) for item in _optional(entry, key, list) or ())


def _read_whole(whole: Json) -> Metadata:
    target = typed(whole["target"], str)
    classes = tuple(_optional(whole, "classes", list) or ())
    entries = _listed(whole, "rules", dict)
    *rules, default = [_read_rule(entry, len(classes)) for entry in entries]
    if default.name != ELSE:
        raise ValueError("its last rule is not the ELSE")
    frame = RuleBase(
        target,
        Task(whole["task"]),
        tuple(map(_read_input, _listed(whole, "inputs", dict))),
        tuple(rules),
        default,
        classes,
        read_origin(_optional(whole, "origin", dict)),
        _read_comments(whole),
        _listed(whole, "closing_comments", str),
        positive=whole.get("positive"),
    )
    lets = {typed(entry["name"], str): _read_let(entry) for entry in _listed(whole, "lets", dict)}
    tests = tuple(map(_read_test, _listed(whole, "tests", dict)))
    return Metadata(frame, _digests(entries), lets, tests)


def _digests(entries: Sequence[Json]) -> tuple[str, ...]:
    return tuple(_optional(entry, "logic", str) or "" for entry in entries)


def _read_let(entry: Json) -> LetNotes:
    rules, scale = _listed(entry, "rules", dict), _optional(entry, "scale", dict)
    return LetNotes(
        Kind(entry["kind"]),
        _read_comments(entry),
        _read_comments(_optional(entry, "end", dict) or {}),
        tuple(_read_rule(rule, 0) for rule in rules),
        _digests(rules),
        Scale(**{key: typed(value, float) for key, value in scale.items()}) if scale else None,
    )


def _read_test(entry: Json) -> StoredTest:
    given, expected = (
        tuple(
            (typed(name, str), None if value is None else read_value(value))
            for name, value in (_optional(entry, key, dict) or {}).items()
        )
        for key in ("given", "expected")
    )
    return StoredTest(typed(entry["name"], str), given, expected, _read_comments(entry))


def read_origin(entry: Json | None) -> Origin | None:
    if entry is None:
        return None
    options: Mapping[str, Any] = _optional(entry, "options", dict) or {}
    options = json.loads(json.dumps(options, allow_nan=False))  # Python has literals beyond JSON's.
    return Origin(
        typed(entry["rulegen"], str),
        options,
        *(_optional(entry, key, str) for key in ("data", "inputs")),
    )


def _read_comments(entry: Json) -> Comments:
    if "comments" not in entry and "remark" not in entry:
        return NO_COMMENTS
    return Comments(_listed(entry, "comments", str), _optional(entry, "remark", str))


def _read_input(entry: Json) -> Input:
    way, rank = _optional(entry, "monotone", str), _optional(entry, "missing_rank", str)
    return Input(
        typed(entry["name"], str),
        Kind(entry["kind"]),
        tuple(map(read_value, _optional(entry, "missing", list) or ())),
        bool(_optional(entry, "keeps_blank", bool)),
        _listed(entry, "categories", str),
        _optional(entry, "cost", float),
        _read_comments(entry),
        has_unlisted=bool(_optional(entry, "has_unlisted", bool)),
        unit=_optional(entry, "unit", str) or "",
        monotone=Direction(RISING[way], MISSING_RANKS[rank] if rank else 0) if way else None,
        reason=_optional(entry, "reason", str),
        is_fixed=bool(_optional(entry, "fixed", bool)),
    )


def read_value(value: Any) -> Value:
    if isinstance(value, list):
        (text,) = value
        return (datetime if len(text) > len("2026-01-31") else date).fromisoformat(text)
    if type(value) is int and value != float(value):
        raise RuleError(too_many_digits(value))
    return value if isinstance(value, str | bool) else typed(value, float)


def _read_rule(entry: Json, n_classes: int) -> Rule:
    return Rule(
        typed(entry["name"], str),
        (),
        None,
        _read_evidence(entry, n_classes) if "rows" in entry else None,
        _optional(entry, "reason", str),
        bool(_optional(entry, "pinned", bool)),
        _read_comments(entry),
    )


def _read_evidence(entry: Json, n_classes: int) -> Evidence:
    others = _optional(entry, "others", float)
    listed = range(n_classes) if others is None else _listed(entry, "classes", int)
    counts, shares = [0] * n_classes, [others or 0.0] * n_classes
    cells = zip(listed, _listed(entry, "counts", int), _listed(entry, "p", float), strict=True)
    for index, count, share in cells:
        counts[index], shares[index] = count, share
    return Evidence(
        typed(entry["rows"], int),
        tuple(counts),
        tuple(shares),
        _optional(entry, "mean", float),
        _optional(entry, "rmse", float),
        _optional(entry, "fingerprint", str) or "",
    )
