"""What a person wrote in a rule file, which no output replaces unasked."""

import logging
import re
from dataclasses import fields
from hashlib import blake2s
from threading import get_ident
lazy from pathlib import Path

from rulegen.atomic import StrPath
from rulegen.errors import RulegenError
from rulegen.formats import READABLE, format_of, parse, read_content
from rulegen.formats.default_reasons import default_reason
from rulegen.formats.registry import FORMATS
from rulegen.formats.stamps import is_untouched
from rulegen.model import RuleBase
from rulegen.model.evidence import first_stale
from rulegen.model.fingerprints import logic_digest
from rulegen.output_checks import has_content, is_same_file, require_own, would_lose

log = logging.getLogger("rulegen")

EDITED = "edited"
"""In ORIGIN's options: `refit` has counted hand-written rules, so stale counts do not show them."""


def has_edited_rules(rule_base: RuleBase) -> bool:
    """Whether any rule may be a person's, not the learner's."""
    origin = rule_base.origin
    return not origin or EDITED in origin.options or first_stale(rule_base) is not None


def declarations_hash(rule_base: RuleBase) -> str:
    """Shows edits that leave the counts fresh: to costs, known values, or an unused name."""
    stated = [
        (field.name, getattr(declared, field.name))
        for declared in rule_base.inputs
        for field in fields(declared)
        if field.compare and field.name != "comments" and getattr(declared, field.name)
    ]
    return blake2s(ascii([*stated, *rule_base.lets_by_name]).encode(), digest_size=3).hexdigest()


def has_edited_declarations(rule_base: RuleBase) -> bool:
    learned = rule_base.origin and rule_base.origin.declarations_hash
    return bool(learned) and learned != declarations_hash(rule_base)


def hand_edits(rule_base: RuleBase) -> dict[str, set[object]]:
    """By kind, what the learner does not write."""
    rules = rule_base.every_rule
    comments = [rule_base.comments, *(each.comments for each in rule_base.inputs)]
    comments += [rule.comments for rule in rules] + [test.comments for test in rule_base.tests]
    comments += [each for let in rule_base.lets for each in (let.comments, let.closing_comments)]
    lines = [line for each in comments for line in (*each.above, each.beside)]
    return {
        "comments": {*filter(None, lines), *rule_base.closing_comments},
        "pins": {logic_digest(rule) for rule in rules if rule.pinned},
        "reasons": {
            r.reason for r in rules if r.reason not in (None, default_reason(r.conditions))
        },
        "rule names": {rule.name for rule in rule_base.rules if not re.match(r"R\d+$", rule.name)},
        "declarations": {declarations_hash(rule_base)}
        if has_edited_declarations(rule_base)
        else set(),
        "tests": {test.name for test in rule_base.tests},
        "hand-written rules": {*map(logic_digest, rules)} if has_edited_rules(rule_base) else set(),
    }


def require_nothing_lost(
    path: StrPath,
    format: str | None = None,
    new: RuleBase | None = None,
    new_text: str | bytes = "",
) -> None:
    """Refuse to write `new`, or rules yet to be learned, over what could not be made again."""
    format = format or format_of(path)
    if not has_content(path):
        return None
    if format in FORMATS and (stamp := FORMATS[format].stamp):
        if not is_untouched(Path(path).read_text("utf-8", "replace"), stamp):
            raise would_lose(path, "is not as rulegen wrote it")
        return None
    if format not in READABLE:
        return require_own(path, format)
    try:
        text = read_content(str(path), format)
        if text == new_text or not text.strip():
            return None
        old = _parsed_quietly(text, format)
    except RulegenError:
        is_rules = format == "dsl"
        fault = "is no rule file, or has a mistake" if is_rules else "is not as rulegen wrote it"
        raise would_lose(path, fault) from None
    unread, has_changed_rules = FORMATS[format].edits(text, old, new_text)
    if unread:
        raise would_lose(path, unread)
    if new and is_same_file(new.source, path):
        return None
    lost = _lost(old, new, is_export=format != "dsl") or ["edited rules"] * has_changed_rules
    if lost:
        advice = "update it with `rulegen refit`, name another file"
        raise would_lose(path, f"has {', '.join(lost)} that would be lost", advice)
    return None


def _parsed_quietly(text: str | bytes, format: str) -> RuleBase:
    """Warnings on a file that is about to be replaced would only mislead."""
    thread = get_ident()

    def is_of_another_thread(_: logging.LogRecord) -> bool:
        return get_ident() != thread

    log.addFilter(is_of_another_thread)
    try:
        return parse(text, format)
    finally:
        log.removeFilter(is_of_another_thread)


def _lost(old: RuleBase, new: RuleBase | None, is_export: bool) -> list[str]:
    # An export follows its rule file, and a program that builds rules replaces its last output.
    if new and (is_export if new.source else not new.origin):
        return []
    kept = hand_edits(new) if new else {}
    return [kind for kind, found in hand_edits(old).items() if found - kept.get(kind, set())]
