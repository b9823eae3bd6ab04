"""Named values as columns for the learner, and as LETs again in what it learns."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from itertools import takewhile

from rulegen.data.source import name_key
from rulegen.data.table import Examples, Table
from rulegen.errors import OptionError, RuleError
from rulegen.formats.dsl.printer import name_text
from rulegen.model import Kind, RuleBase
from rulegen.model.evidence import with_evidence
from rulegen.scoring.evaluator import with_named_values
lazy from rulegen.formats.dsl.reader import parse_dsl


def with_definitions(program: RuleBase, definitions: Mapping[str, str]) -> RuleBase:
    """The program with a LET for each name and expression, above any scorecard."""
    scorecard = program.points_name
    for name, expression in definitions.items():
        known = [f"INPUT {name_text(n)} {each.kind.name}" for n, each in program.declared.items()]
        typed = f"LET {name_text(name.strip().strip('`'))} = {str(expression).strip()}"
        frame = f"\nELSE 0 PREDICT {name_text(program.target)} {' '.join(known)}"
        try:
            read = parse_dsl(typed + frame, "let")
        except RuleError as error:
            raise OptionError(str(error)) from None
        if len(read.lets) > 1 or read.rules or read.tests or len(read.inputs) > len(known):
            raise OptionError(f"let takes one value, and {name.strip()!r} has more statements")
        above = tuple(takewhile(lambda let: let.name != scorecard, program.lets))
        added = replace(read.lets[0], line=None)
        program = replace(program, lets=(*above, added, *program.lets[len(above) :]))
    return program


def on_offer(program: RuleBase, ignore: Iterable[str], asked: Container[str]) -> RuleBase:
    """The program with just the named values that new rules may read.

    One that is computed from an ignored column would bring it back, so it must be `asked` for. A
    scorecard's rules can read only what stands above it.
    """
    ignored, lets = set(map(name_key, ignore)), []
    for let in takewhile(lambda let: let.name != program.points_name, program.lets):
        sources = [let.name] if let.name in asked else program.needed_for([let.name])
        if ignored.isdisjoint(map(name_key, sources)):
            lets.append(let)
    return replace(program, lets=tuple(lets))


def without_unused(rule_base: RuleBase, before: RuleBase) -> RuleBase:
    """Less the inputs and named values that were added to `before` and found no use."""
    kept = {*before.declared, *(each.name for each in rule_base.used_inputs)}
    kept.update(let.name for let in rule_base.used_lets)
    inputs = tuple(each for each in rule_base.inputs if each.name in kept)
    return replace(
        rule_base, inputs=inputs, lets=tuple(e for e in rule_base.lets if e.name in kept)
    )


def with_columns(examples: Examples, program: RuleBase) -> Examples:
    """The examples with a column for each named value whose inputs they have."""
    columns, table = dict(examples.table.columns), examples.every_column
    at_hand, lets = set(table.columns), []
    for let in program.lets:
        if at_hand.issuperset(let.inputs):
            at_hand.add(let.name)
            lets.append(let)
    computed = with_named_values(replace(program, lets=tuple(lets)), table, everything=True)
    for let in lets:
        column = computed.columns[let.name]
        is_ordered = column.kind not in (Kind.CATEGORY, Kind.BOOLEAN)
        columns[let.name] = replace(column, ordered=is_ordered)
    return replace(examples, table=Table(columns, examples.n_rows))


def with_lets(learned: RuleBase, program: RuleBase) -> RuleBase:
    """Learned rules with a LET in place of each INPUT that is a named value."""
    needed = program.needed_for(learned.inputs_by_name)
    declared = {**program.inputs_by_name, **learned.inputs_by_name}
    inputs = tuple(declared[name] for name in program.inputs_by_name if name in needed)
    lets = tuple(let for let in program.lets if let.name in needed)
    whole = replace(learned, inputs=inputs, lets=(*lets, *learned.lets))
    counts = [rule.evidence for rule in whole.all_rules if rule.evidence]
    return with_evidence(whole, counts) if counts else whole
