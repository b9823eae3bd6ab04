"""Named values that nothing reads, and conclusions that nothing gives or tests for."""

from collections import defaultdict
from collections.abc import Iterator

from rulegen.analysis.findings import Finding, about
from rulegen.analysis.spelling_checks import listed_values
from rulegen.analysis.statements import Statement, statements
from rulegen.errors import suggestion
from rulegen.formats.dsl import name_text, value_text
from rulegen.model import Kind, Member, RuleBase, Value


def conclusion_findings(rule_base: RuleBase) -> Iterator[Finding]:
    expected = (name for test in rule_base.tests for name, _ in test.expected)
    wanted = rule_base.needed_for([*expected, *(let.name for let in rule_base.used_lets)])
    for let in rule_base.lets:
        if let.name not in wanted:
            message = f"{name_text(let.name)} bears on no outcome, and no TEST expects it"
            yield about(let, rule_base, "unused-value", message)
    for statement, name, value, given in never_given(rule_base):
        message = f"tests {name_text(name)} for {value_text(value)}, which no rule concludes"
        yield about(statement, rule_base, "never-concluded", message + suggestion(value, given))
    yield from _never_tested(rule_base)


def _conclusions(rule_base: RuleBase) -> dict[str, dict[str, None]]:
    """The texts that each named list gives, where it can give no others."""
    return {
        let.name: dict.fromkeys(each for each in let.outcomes if isinstance(each, str))
        for let in rule_base.lets
        if rule_base.declared[let.name].kind is Kind.CATEGORY
        and not (let.formula or any(rule.formula for rule in let.rules))
    }


def never_given(rule_base: RuleBase) -> Iterator[tuple[Statement, str, str, dict[str, None]]]:
    """Each rule that tests a named list for a text that it never gives, with those it does."""
    given = _conclusions(rule_base)
    for statement in statements(rule_base) if given else ():
        listed = listed_values(statement.rule.conditions)
        for name, value in dict.fromkeys((n, v) for n, test in listed for v in test.values):
            if name in given and value not in given[name]:
                yield statement, name, str(value), given[name]


def _never_tested(rule_base: RuleBase) -> Iterator[Finding]:
    """Where a list is only ever tested for certain texts, the others all act alike."""
    given, every = _conclusions(rule_base), statements(rule_base)
    tested: dict[str, set[Value]] = defaultdict(set)
    handed_on = set(rule_base.formula_inputs)
    for test in rule_base.every_test:
        match test:
            case Member(str(name), values, False):
                tested[name].update(values)
            case _:
                handed_on.update(test.inputs)
    for statement in every:
        name, text = statement.owner or "", statement.rule.outcome
        if name not in given or name not in tested or name in handed_on or statement.is_else:
            continue
        if isinstance(text, str) and text not in tested[name]:
            tested[name].add(text)
            message = f"concludes {value_text(text)}, which no rule tests for"
            yield about(statement, rule_base, "unused-conclusion", message, is_note=True)
