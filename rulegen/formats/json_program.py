"""A whole rule base as JSON, and back: the metadata, with the logic put in."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.assembly import assemble
from rulegen.formats.json_logic import condition_json, operand_json, read_conditions, read_operand
from rulegen.formats.metadata import Json, LetNotes, from_json, to_json, typed
from rulegen.formats.parsing import Source
from rulegen.formats.printer import WIDTH
from rulegen.model import Formula, Let, Points, Rule, RuleBase, RuleList
from rulegen.model.linear import as_formula
from rulegen.model.validation import unguarded_inputs

_CHECKSUM = "written_as"
_MAY_BE_DROPPED = (_CHECKSUM, "classes", "others")  # Counts are written in the shorter of two ways.


def program_json(rule_base: RuleBase) -> Json:
    """All of a rule base, as JSON values."""
    whole = to_json(rule_base)
    _add_logic(whole["rules"], rule_base.all_rules)
    for entry, let in zip(whole.get("lets", ()), rule_base.lets, strict=True):
        _add_logic(entry.get("rules", ()), let.rules)
        if let.formula:
            entry["expression"] = operand_json(let.formula.operand)
        elif let.points:
            entry |= {"start": let.points.start, "rules": entry.pop("rules", [])}
    return whole


def _add_logic(entries: Sequence[Json], rules: Sequence[Rule]) -> None:
    for entry, rule in zip(entries, rules, strict=True):
        then = operand_json(rule.formula.operand) if rule.formula else rule.label
        notes = {key: entry.pop(key) for key in list(entry) if key != "name"}
        del notes["logic"]
        entry.update(when=[*map(condition_json, rule.conditions)], then=then, **notes)


def emit_json(rule_base: RuleBase) -> str:
    whole = program_json(rule_base)
    text = _laid_out(whole | {_CHECKSUM: _checksum(whole)}, "", WIDTH)
    return text.encode(errors="backslashreplace").decode() + "\n"


def _checksum(whole: Json) -> str:
    return f"{zlib.crc32(json.dumps(whole, sort_keys=True).encode()):08x}"


def json_edits(text: str, rule_base: RuleBase) -> tuple[bool, bool]:
    """All of a file is read back. Its checksum tells whether it was changed."""
    stored = json.loads(Source(text).text).get(_CHECKSUM)
    return False, stored != _checksum(program_json(rule_base))


def _laid_out(value: Any, margin: str, used: int) -> str:
    """Indented, but for what fits on the rest of its line."""
    flat, inner = json.dumps(value, ensure_ascii=False), margin + "  "
    if used + len(flat) < WIDTH or not value or not isinstance(value, dict | list):
        return flat
    if isinstance(value, dict):
        lines = [(f"{inner}{json.dumps(k, ensure_ascii=False)}: ", v) for k, v in value.items()]
    else:
        lines = [(inner, item) for item in value]
    body = ",\n".join(start + _laid_out(item, inner, len(start)) for start, item in lines)
    return f"{flat[0]}\n{body}\n{margin}{flat[-1]}"


def parse_json(text: str, source: str | None = None) -> RuleBase:
    located = Source(text, source)
    try:
        whole = json.loads(located.text)
    except json.JSONDecodeError as error:
        raise located.error_at(error.lineno, error.colno, f"not valid JSON: {error.msg}") from None
    except RecursionError, ValueError:
        raise located.error_at(1, 1, "this JSON nests too deeply, or has a huge number") from None
    try:
        return _read_program(whole, source)
    except RuleError as error:
        raise RuleError(f"{source or '<text>'}: {error}") from None


def _read_program(whole: Any, source: str | None) -> RuleBase:
    if not isinstance(whole, dict) or not {"format", "rules"} <= whole.keys():
        raise RuleError('this JSON holds no rules: it lacks "format" or "rules"')
    notes, lets = from_json(whole), []
    for at, entry in enumerate(whole.get("lets") or ()):
        with _located(f"lets[{at}]"):
            lets.append(_read_let(entry, notes.lets[entry["name"]], f"lets[{at}].rules"))
    rules = _read_rules(whole["rules"], notes.frame.all_rules, "rules")
    frame = replace(notes.frame, source=source, lets=tuple(lets), tests=notes.tests)
    with _located("the rules"):
        rule_base = assemble(frame, rules)
    for path in _unread(whole, program_json(rule_base), ""):
        raise RuleError(f"{path.lstrip('.')} means nothing here; is it misspelt?")
    return rule_base


@contextmanager
def _located(path: str) -> Iterator[None]:
    try:
        yield
    except RuleError:
        raise
    except RecursionError:
        raise RuleError(f"{path}: this nests too deeply") from None
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise RuleError(f"{path}: {'no ' * isinstance(error, KeyError)}{error}") from None


def _read_let(entry: Json, notes: LetNotes, path: str) -> Let:
    definition: Formula | RuleList | Points
    if "expression" in entry:
        definition = Formula(read_operand(entry["expression"]))
    elif "start" in entry:
        rules = _read_rules(entry["rules"], notes.rules, path)
        definition = Points(typed(entry["start"], int), rules, notes.scale)
    else:
        definition = RuleList(_read_rules(entry["rules"], notes.rules, path))
    return Let(entry["name"], definition, notes.comments, notes.closing_comments)


def _read_rules(entries: Sequence[Json], notes: Sequence[Rule], path: str) -> tuple[Rule, ...]:
    rules = []
    for at, (entry, rule) in enumerate(zip(entries, notes, strict=True)):
        with _located(f"{path}[{at}]"):
            rules.append(
                _with_outcome(
                    replace(rule, conditions=read_conditions(entry["when"])), entry["then"]
                )
            )
    return tuple(rules)


def _with_outcome(rule: Rule, then: Any) -> Rule:
    if not isinstance(then, dict | list):
        return replace(rule, outcome=then)
    operand = read_operand(then)
    linear = replace(rule, outcome=as_formula(operand, as_written=True))
    is_linear = linear.outcome and not unguarded_inputs(linear)
    return linear if is_linear else replace(rule, outcome=Formula(operand))


def _unread(given: Any, kept: Any, path: str) -> Iterator[str]:
    """The keys that say something and had no effect. Misspelt, one could change answers unseen."""
    if isinstance(given, dict) and isinstance(kept, dict):
        for key, value in given.items():
            if key in kept:
                yield from _unread(value, kept[key], f"{path}.{key}")
            elif value and key not in _MAY_BE_DROPPED:
                yield f"{path}.{key}"
    elif isinstance(given, list) and isinstance(kept, list):
        for at, pair in enumerate(zip(given, kept, strict=False)):
            yield from _unread(pair[0], pair[1], f"{path}[{at}]")
