"""`rulegen tree`."""

from dataclasses import asdict
from typing import Any

import click

from rulegen.cli import common
from rulegen.options.data import ReadOptions
from rulegen.options.learning import TrainingOptions
from rulegen.options.trees import TreeOptions
from rulegen.output_checks import named_format, require_suffix
from rulegen.phrases import text_table
lazy from rulegen.api.tree import TreeStudy, tree
lazy from rulegen.formats.dsl import condition_text
lazy from rulegen.render.tree_drawing import trace_text, tree_values

# What can be shown, and in which forms, the usual one first.
_FORMS = {
    "tree": ("text", "svg", "dot", "json"),
    "trace": ("text", "json"),
    "curve": ("text", "svg", "json"),
    "regions": ("svg",),
    "version-space": ("text", "json"),
}
_VALIDATING = {"validation", "validation_share", "folds"}
# The curve is of an unpruned tree, regions are of numbers, and a version space needs no tree.
_IDLE = {
    "curve": {"tree_pruning", "confidence"},
    "regions": {"taxonomy"},
    "version-space": {*TreeOptions.names(), *_VALIDATING, "input_costs"} - {"taxonomy"},
}


@common.command()
@click.argument("data")
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option(
    "--show",
    type=click.Choice(list(_FORMS)),
    default="tree",
    help="The tree (the default), each node's gains, accuracy against size, the "
    "decision regions, or the boundaries of candidate elimination.",
)
@click.option(
    "--to",
    type=click.Choice(_FORMS["tree"]),
    help="The form. By default text, or what the extension of -o says.",
)
@click.option("--columns", nargs=2, metavar="X Y", help="The two number columns of the regions.")
@click.option("--positive", metavar="CLASS", help="The class that the version space describes.")
@common.output_option
@common.json_option
@common.option_group(TreeOptions)
@common.option_group(TrainingOptions)
@common.option_group(ReadOptions)
def command(
    data: str,
    target: str,
    show: str,
    to: str | None,
    columns: tuple[str, str] | None,
    positive: str | None,
    output: str | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Learn a decision tree from DATA, and show it or how it was grown.

    \b
    Example:
      rulegen tree weather.csv --target play --preset id3 --show trace
      rulegen tree loans.csv --target decision --preset cart -o tree.svg
    """
    if as_json and to not in (None, "json"):
        raise click.UsageError(f"--json does not go with --to {to}")
    form = _form(show, "json" if as_json else to, output)
    if columns and show != "regions":
        raise click.UsageError("--columns goes with --show regions")
    if positive and show != "version-space":
        raise click.UsageError("--positive goes with --show version-space")
    _refuse_idle(show, options)
    common.refuse_overwriting(output, options.get("validation"))
    common.guard_output(output, form, force)
    study = tree(data, target, **options)
    if show == "regions":
        common.deliver(study.regions_svg(columns or ()), output)
    elif form == "json":
        common.print_json(_json_values(study, show, positive), output)
    else:
        common.deliver(_text(study, show, form, positive), output)


def _refuse_idle(show: str, options: dict[str, Any]) -> None:
    growing = TreeOptions.pick(options)
    given = growing.changed().keys() | TrainingOptions.pick(options).changed().keys()
    common.refuse_options(given & _IDLE.get(show, set()), f"has no effect on --show {show}")
    if not (show == "curve" or growing.needs_validation or growing.needs_folds):
        common.refuse_options(
            given & _VALIDATING,
            "goes with --show curve, or with --tree-pruning reduced_error or cost_complexity",
        )


def _form(show: str, asked: str | None, output: str | None) -> str:
    require_suffix(output or "", _FORMS["tree"])
    form = asked or named_format(output or "") or _FORMS[show][0]
    if form not in _FORMS[show]:
        raise click.UsageError(
            f"--show {show} is written as {' or '.join(_FORMS[show])}, not {form}"
        )
    return form


def _text(study: TreeStudy, show: str, form: str, positive: str | None) -> str:
    if show == "version-space":
        return str(study.version_space(positive))
    if show == "trace":
        return trace_text(study.trace(), str(study.tree.options.criterion))
    if show == "curve" and form == "svg":
        return study.curve_svg()
    if show == "curve":
        lines = [[str(p.leaves), f"{p.training:.4f}", f"{p.validation:.4f}"] for p in study.curve()]
        return text_table(["leaves", "training", "validation"], lines)
    return str(study) if form == "text" else study.svg() if form == "svg" else study.dot()


def _json_values(study: TreeStudy, show: str, positive: str | None) -> Any:
    if show == "trace":
        return [asdict(n) | {"path": list(map(condition_text, n.path))} for n in study.trace()]
    if show == "curve":
        return list(map(asdict, study.curve()))
    if show == "tree":
        return tree_values(study.tree)
    space = study.version_space(positive)
    return {
        "positive": space.label,
        "specific": space.specific and list(map(condition_text, space.specific.conditions)),
        "general": [list(map(condition_text, rule.conditions)) for rule in space.general],
        "converged": space.has_converged,
        "most_informative": space.most_informative(),
    }
