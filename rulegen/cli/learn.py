"""`rulegen learn`."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, get_args

import click

from rulegen.cli import common
from rulegen.errors import OptionError
from rulegen.options.data import ReadOptions
from rulegen.options.database import SampleOptions
from rulegen.options.learning import LearnOptions
from rulegen.options.sql import DialectName
from rulegen.options.trees import TreeOptions
lazy from rulegen.analysis.action_rates import rate_lines
lazy from rulegen.api.learn import quiet_study
lazy from rulegen.cli.flags import with_flags
lazy from rulegen.database.addresses import database_file
lazy from rulegen.formats import emit, save
lazy from rulegen.learning.advice import ignored_text
lazy from rulegen.learning.estimates import score_text
lazy from rulegen.learning.results import Study
lazy from rulegen.learning.tradeoff import Tradeoff
lazy from rulegen.phrases import counted, text_table

log = logging.getLogger("rulegen")

_EVERYDAY = (
    *("--target", "--output", "--force", "--json", "--config", "--quiet"),
    *("--table", "--ignore", "--categorical", "--missing", "--task", "--group", "--time"),
    *("--max-rules", "--max-conditions", "--min-rows", "--tradeoff", "--size", "--prefer"),
    *("--style", "--balanced", "--cost-matrix", "--objective", "--positive", "--linear", "--let"),
    *("--monotone", "--actions"),
)


@common.command(_EVERYDAY)
@click.argument("data")
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The column to predict.")
@common.output_option
@click.option(
    "--dialect",
    type=click.Choice(get_args(DialectName), case_sensitive=False),
    help="The engine that a .sql output is for (sqlite unless given).",
)
@click.option("--tradeoff", is_flag=True, help="Show the validated score at each size.")
@click.option("--plot", type=click.Path(dir_okay=False), help="Draw that trade-off in an SVG file.")
@click.option("--show-dropped", is_flag=True, help="Show what a classic pruner dropped, and why.")
@common.json_option
@common.option_group(LearnOptions)
@common.option_group(TreeOptions)
@common.option_group(ReadOptions)
@common.option_group(SampleOptions)
def command(
    data: str,
    target: str,
    output: str | None,
    force: bool,
    dialect: str | None,
    tradeoff: bool,
    plot: str | None,
    show_dropped: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn rules that predict a column of DATA: a table, a database's URL, or - for stdin.

    The rules go to stdout, or to a file in the format of its suffix, and a summary to stderr.

    \b
    Example:
      rulegen learn loans.csv --target decision -o loans.rules
      rulegen learn loans.csv --target decision --max-rules 5 --cost-matrix decline:approve=4
      rulegen learn postgresql://ann@host/bank --table loans --target decision
    """
    if show_dropped and options.get("pruner") not in ("classic", "pessimistic"):
        raise OptionError("--show-dropped needs --pruner classic or --pruner pessimistic")
    for path in (output, plot):
        common.refuse_overwriting(path, database_file(data))
        common.refuse_overwriting(path, options.get("validation"))
    if dialect and not common.used_in_writing(output):
        raise OptionError("--dialect is for writing SQL; name a .sql file with -o")
    common.guard_output(output, "rules", force)
    common.guard_output(plot, "svg", force)
    found = quiet_study(data, target, options, explain=True)
    for note in found.notes:
        log.warning(note)
    if (tradeoff or plot) and found.tradeoff is None:
        raise OptionError("a trade-off needs the list pruner, and enough rows to validate on")
    if plot and found.tradeoff:
        common.deliver(found.tradeoff.svg(), plot)
    if output not in (None, "-"):
        save(found.rules, str(output), force=force, dialect=dialect)
    elif not as_json:
        common.deliver(emit(found.rules, "dsl"))
    if show_dropped:
        click.echo("\n".join(map(str, found.dropped)) or "Nothing was dropped.", err=True)
    if tradeoff and found.tradeoff:
        click.echo(_tradeoff_table(found.tradeoff), err=True)
    if as_json:
        common.print_json(_as_json(found) | {"text": emit(found.rules, "dsl")})
    for line in _summary(found):
        log.info(line)


def _summary(found: Study) -> Iterator[str]:
    rules = found.rules
    rows = sum(rule.evidence.rows for rule in rules.all_rules if rule.evidence)
    size = counted(rules.size, "condition") + (" and terms" * any(r.terms for r in rules.all_rules))
    yield f"Learned {counted(rules.n_rules, 'rule')} with {size} from {counted(rows, 'row')}."
    if found.method:
        yield found.method
    yield from found.estimate_lines()
    yield from rate_lines(rules)
    if found.hint:
        yield found.hint
    if found.ignored:
        yield ignored_text(found.ignored)
    if found.unlabelled:
        yield f"Left out {counted(found.unlabelled, 'row')} with no target."


def _tradeoff_table(tradeoff: Tradeoff) -> str:
    rows = [
        [f"{p.size:,}", f"{p.rules:,}", score_text(tradeoff.measure, p.score), "chosen" * p.chosen]
        for p in tradeoff.points
    ]
    table = text_table(["size", "rules", tradeoff.measure, ""], rows)
    return (
        f"{table}\nClose scores differ by chance, so the choice also weighs neighbouring sizes.\n"
        "Pick another with --size N."
    )


def _as_json(found: Study) -> dict[str, Any]:
    return {
        "rules": found.rules.n_rules,
        "size": found.rules.size,
        "method": found.method and with_flags(found.method),
        "estimates": [asdict(each) for each in found.estimates],
        "unconstrained": found.unconstrained and asdict(found.unconstrained),
        "tradeoff": found.tradeoff and asdict(found.tradeoff),
        "dropped": [str(each) for each in found.dropped],
        "notes": [with_flags(note) for note in found.notes],
        "ignored": found.ignored,
        "unlabelled": found.unlabelled,
    }
