"""What Python and SQL files carry beside their logic, to and from JSON values."""

import json
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.assembly import assemble, require_known_format
from rulegen.model import ELSE, Comments, Evidence, Input, Kind, Origin, Rule, RuleBase, Task, Value
from rulegen.model.evidence import split_by_rows
from rulegen.model.fingerprints import logic_digest
from rulegen.model.validation import validate

Json = dict[str, Any]


def to_json(rule_base: RuleBase) -> Json:
    """All of a rule base but its conditions and outcomes. What is empty is left out.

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
        rules=[_rule_json(rule) for rule in rule_base.all_rules],
    )
    # FALSE is a class like any other, so it does not count as empty.
    return stored if rule_base.positive is None else stored | {"positive": rule_base.positive}


def origin_json(origin: Origin) -> Json:
    options = dict(origin.options)
    return _without_empties(rulegen=origin.version, data=origin.data_hash, options=options)


@dataclass(frozen=True)
class Metadata:
    """A rule base whose rules have no conditions or outcomes yet, and a hash of what each had."""

    frame: RuleBase
    digests: tuple[str, ...]

    def complete(self, logic: Sequence[Rule], source: str | None = None) -> RuleBase:
        """The validated rule base, given the rules as parsed, the ELSE last.

        A parsed rule gets the stored name, reason, pin, comments and evidence of the rule with
        its name. One named "" gets those of the rule with its logic or, if it was edited where it
        stands, of the rule that stood there.
        """
        stored = self.frame.rules
        found = [None if index is None else stored[index] for index in self._match(logic[:-1])]
        rules = [
            rule if kept is None else _restored(rule, kept)
            for rule, kept in zip(logic, [*found, self.frame.default], strict=True)
        ]
        return assemble(replace(self.frame, source=source), rules)

    def _match(self, logic: Sequence[Rule]) -> list[int | None]:
        by_name = {rule.name: index for index, rule in enumerate(self.frame.rules)}
        by_digest: dict[str, deque[int]] = defaultdict(deque)
        for index, digest in enumerate(self.digests[:-1]):
            by_digest[digest].append(index)
        places: list[int | None] = []
        for rule in logic:
            twins = None if rule.name else by_digest[logic_digest(rule)]
            places.append(twins.popleft() if twins else by_name.get(rule.name))
        if not any(rule.name for rule in logic):
            _pair_gaps(places, len(by_name))
        return places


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
    return replace(
        kept,
        conditions=parsed.conditions,
        outcome=parsed.outcome,
        reason=kept.reason if parsed.reason is None else parsed.reason,
        comments=kept.comments if parsed.comments == Comments() else parsed.comments,
        line=parsed.line,
    )


def from_json(stored: object) -> Metadata:
    """Read back what `to_json` wrote. Anything else raises a RuleError.

    >>> from_json({"format": 1, "task": "regression"})
    Traceback (most recent call last):
    rulegen.errors.RuleError: the stored description of the rules is damaged: no 'target'
    """
    try:
        whole = _typed(stored, dict)
        require_known_format(_typed(whole["format"], int))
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


def _input_json(declared: Input) -> Json:
    markers = [[each.isoformat()] if isinstance(each, date) else each for each in declared.missing]
    return _without_empties(
        name=declared.name,
        kind=str(declared.kind),
        missing=markers,
        keeps_blank=declared.keeps_blank,
        categories=list(declared.categories),
        has_unlisted=declared.has_unlisted,
        cost=declared.cost,
        **_comments_json(declared.comments),
    )


def _rule_json(rule: Rule) -> Json:
    return _without_empties(
        name=rule.name,
        logic=logic_digest(rule),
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


def _typed[T](value: object, wanted: type[T]) -> T:
    if wanted is float and type(value) is int:
        value = float(value)
    if type(value) is not wanted:
        raise TypeError(f"expected {wanted.__name__}, found {type(value).__name__}")
    return value


def _optional[T](entry: Json, key: str, wanted: type[T]) -> T | None:
    return None if entry.get(key) is None else _typed(entry[key], wanted)


def _listed[T](entry: Json, key: str, wanted: type[T]) -> tuple[T, ...]:
    return tuple(_typed(item, wanted) for item in _optional(entry, key, list) or ())


def _read_whole(whole: Json) -> Metadata:
    target = _typed(whole["target"], str)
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
    return Metadata(frame, tuple(_optional(entry, "logic", str) or "" for entry in entries))


def read_origin(entry: Json | None) -> Origin | None:
    if entry is None:
        return None
    options: Mapping[str, Any] = _optional(entry, "options", dict) or {}
    options = json.loads(json.dumps(options, allow_nan=False))  # Python has literals beyond JSON's.
    return Origin(_typed(entry["rulegen"], str), options, _optional(entry, "data", str))


def _read_comments(entry: Json) -> Comments:
    return Comments(_listed(entry, "comments", str), _optional(entry, "remark", str))


def _read_input(entry: Json) -> Input:
    kind = Kind(entry["kind"])
    return Input(
        _typed(entry["name"], str),
        kind,
        tuple(_read_marker(marker, kind) for marker in _optional(entry, "missing", list) or ()),
        bool(_optional(entry, "keeps_blank", bool)),
        _listed(entry, "categories", str),
        _optional(entry, "cost", float),
        _read_comments(entry),
        has_unlisted=bool(_optional(entry, "has_unlisted", bool)),
    )


def _read_marker(marker: Any, kind: Kind) -> Value:
    if isinstance(marker, list):
        return (datetime if kind is Kind.TIMESTAMP else date).fromisoformat(*marker)
    return marker if isinstance(marker, str | bool) else _typed(marker, float)


def _read_rule(entry: Json, n_classes: int) -> Rule:
    return Rule(
        _typed(entry["name"], str),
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
        _typed(entry["rows"], int),
        tuple(counts),
        tuple(shares),
        _optional(entry, "mean", float),
        _optional(entry, "rmse", float),
        _optional(entry, "fingerprint", str) or "",
    )
