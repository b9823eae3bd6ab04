"""Names, reasons and counts find their rules again in files whose logic has no names."""

import json
from dataclasses import replace

import pytest
from hypothesis import given

from rulegen.formats import parse
from rulegen.formats.metadata import from_json, to_json
from rulegen.model import Rule
from tests.strategies import rule_bases

HEAD = "PREDICT y INPUT x NUMBER"
STORED = parse(f"{HEAD} a: IF x > 1 THEN 1 b: IF x > 2 THEN 1 c: IF x > 3 THEN 1 ELSE 0")


def logic_of(rule_base):
    return [Rule("", rule.conditions, rule.outcome) for rule in rule_base.all_rules]


@given(rule_bases())
def test_the_logic_and_its_metadata_make_the_whole(rule_base):
    stored = json.loads(json.dumps(to_json(rule_base)))
    assert from_json(stored).complete(logic_of(rule_base)) == rule_base


@pytest.mark.parametrize(
    ("cuts", "names"),
    [
        ((3, 1, 2), "c a b"),
        ((1, 9, 3), "a b c"),
        ((1, 3), "a c"),
        ((9, 1, 2, 3), "R1 a b c"),
        ((1, 8, 9, 3), "a R2 R3 c"),
    ],
)
def test_rules_that_were_moved_edited_dropped_or_added(cuts, names):
    edited = parse(f"{HEAD} {' '.join(f'IF x > {cut} THEN 1' for cut in cuts)} ELSE 0")
    found = from_json(to_json(STORED)).complete(logic_of(edited))
    assert [rule.name for rule in found.rules] == names.split()
    assert [replace(rule, name="") for rule in found.all_rules] == logic_of(edited)
